"""Families and links by name."""

import re

from bayeslm.errors import BayeslmError, unknown
from bayeslm.families.base import Family
from bayeslm.families.binomial import Bernoulli, Binomial
from bayeslm.families.gamma import Gamma
from bayeslm.families.gaussian import Gaussian
from bayeslm.families.links import LINKS, Link
from bayeslm.families.negative_binomial import NegativeBinomial
from bayeslm.families.poisson import Poisson
from bayeslm.families.student_t import StudentT

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, Bernoulli, Binomial, Poisson, NegativeBinomial, Gamma, StudentT)
}

# Other libraries' names, without case or separators: the family, and any link that they imply.
_SYNONYMS: dict[str, tuple[str, str | None]] = {
    **{name.replace("_", ""): (name, None) for name in FAMILIES},
    **dict.fromkeys(["logistic", "logit"], ("bernoulli", "logit")),
    "probit": ("bernoulli", "probit"),
    **dict.fromkeys(["negbinomial", "negbinom", "negbin", "nbinom2"], ("negative_binomial", None)),
    **dict.fromkeys(["student", "t"], ("student_t", None)),
    "normal": ("gaussian", None),
}
_CLASSES = "Only two classes can be modelled, with family='bernoulli', as in I(y == 'a') ~ x."
_COUNTS = "For counts that vary more than a Poisson's, use family='negative_binomial'."
_ABSENT = {
    **dict.fromkeys(["multinomial", "categorical", "ordinal", "cumulative"], _CLASSES),
    **dict.fromkeys(["quasipoisson", "zeroinflatedpoisson", "hurdlepoisson"], _COUNTS),
    **dict.fromkeys(
        ["quasibinomial", "betabinomial"],
        "For extra variation, use family='binomial' with a group effect for each row, (1 | row).",
    ),
    "lognormal": "The same model is log(y) ~ x with family='gaussian'.",
}


def family_named(name: str, link: str | Link | None) -> Family:
    """The family that `Model`'s keywords ask for."""
    key = re.sub(r"[\s_.-]", "", name.lower()) if isinstance(name, str) else ""
    if key in _ABSENT:
        raise BayeslmError(f"bayeslm has no {name} family. {_ABSENT[key]}")
    if key not in _SYNONYMS:
        raise unknown("family", name, FAMILIES)
    asked, (name, implied) = name, _SYNONYMS[key]
    if implied and link not in (None, implied):
        raise BayeslmError(
            f"family='{asked}' has the {implied} link. For another, write family='{name}'."
        )
    link = link or implied
    family = FAMILIES[name]
    if isinstance(link, Link):
        return family(link)
    if callable(link):
        raise BayeslmError("A link of your own is given by its inverse: bayeslm.Link(inverse).")
    if link is not None and link not in family.links:
        raise unknown(f"link for the {name} family called", link, family.links)
    return family(LINKS[link or family.links[0]])
