"""Small data sets to try things on, each with its source and its licence."""

from dataclasses import dataclass
from importlib.resources import files

import pandas as pd

from bayeslm.datasets.simulated import GENERATORS
from bayeslm.errors import unknown

_SHIPPED = (
    "Not copied: read from scikit-learn, which ships it and is under the BSD 3-Clause licence."
)
_PUBLIC = "Public domain, as stated by statsmodels, from which this copy was taken."
_SIMULATED = "Simulated by bayeslm.datasets.simulated. It describes no real people."
_OWN = "MIT, as the package is."


@dataclass(frozen=True)
class Description:
    """What a data set holds, and whose it is.

    Attributes
    ----------
    kind : {"regression", "binary", "counts", "groups", "cells"}
    response : str
        The column that is usually modelled.
    about, source, licence : str
    """

    kind: str
    response: str
    about: str
    source: str
    licence: str

    def __str__(self) -> str:
        return f"{self.about}\nSource: {self.source}\nLicence: {self.licence}"


_CATALOGUE = {
    "diabetes": Description(
        "regression",
        "y",
        "Ten baseline measurements of 442 patients, in their own units, and y, the disease's "
        "progression a year later. s1 to s6 are blood serum measurements.",
        "Efron, Hastie, Johnstone and Tibshirani (2004), Least Angle Regression.",
        _SHIPPED,
    ),
    "engel": Description(
        "regression",
        "foodexp",
        "Annual income and food expenditure of 235 Belgian working-class households, in francs.",
        "Engel (1857), as used by Koenker and Bassett (1982).",
        _PUBLIC,
    ),
    "stackloss": Description(
        "regression",
        "stackloss",
        "21 days at a plant that oxidises ammonia: the loss of ammonia in tenths of a percent, "
        "the air flow, the cooling water's temperature and the acid's concentration.",
        "Brownlee (1965), Statistical Theory and Methodology in Science and Engineering.",
        _PUBLIC,
    ),
    "anes96": Description(
        "binary",
        "vote",
        "The expected vote of 944 Americans in 1996, 0 for Clinton and 1 for Dole. selfLR, ClinLR "
        "and DoleLR place the voter and the candidates from 1 (left) to 7 (right). PID runs from 0 "
        "(strong Democrat) to 6 (strong Republican), educ and income are ordered bands, and TVnews "
        "counts viewings a week.",
        "The American National Election Studies, 1996.",
        _PUBLIC,
    ),
    "iris": Description(
        "groups",
        "species",
        "Sepal and petal sizes in centimetres of 50 irises from each of three species. The petals "
        "separate setosa from the others perfectly.",
        "Fisher (1936), The Use of Multiple Measurements in Taxonomic Problems.",
        _SHIPPED,
    ),
    "randhie": Description(
        "counts",
        "mdvis",
        "Outpatient visits to a doctor: every twentieth of the 20,190 rows. lncoins, idp, lpi and "
        "fmde describe the insurance plan, physlm a physical limitation, disea chronic disease, "
        "and hlthg, hlthf and hlthp good, fair and poor health against excellent.",
        "The RAND Health Insurance Experiment, as used by Cameron and Trivedi (2005).",
        _PUBLIC,
    ),
    "grunfeld": Description(
        "groups",
        "invest",
        "Gross investment, market value and capital stock of 11 US firms in each year from 1935 "
        "to 1954, at 1947 prices.",
        "Grunfeld's thesis, as recovered by Kleiber and Zeileis, The Grunfeld Data at 50.",
        _PUBLIC,
    ),
    "trial": Description(
        "regression",
        "change",
        "A simulated trial of a placebo and two doses, in 360 patients of 12 clinics. change is in "
        "systolic blood pressure from baseline, in mmHg, and dizzy marks a side effect. At age 57 "
        "the doses truly lower the pressure by 3 and by 9, and they do more in older patients.",
        _SIMULATED,
        _OWN,
    ),
    "poll": Description(
        "binary",
        "support",
        "A simulated poll of 1,500 people from the population in census. Graduates were four times "
        "as likely to answer, so the poll's plain average overstates the support.",
        _SIMULATED,
        _OWN,
    ),
    "census": Description(
        "cells",
        "true_support",
        "The simulated population behind poll: N adults in each cell of ten invented states, four "
        "age bands and two levels of education, with the cell's true share of supporters.",
        _SIMULATED,
        _OWN,
    ),
}


def names() -> list[str]:
    """List the data sets.

    Returns
    -------
    list of str
        The names that `load` and `describe` take.

    Examples
    --------
    >>> import bayeslm as blm
    >>> blm.datasets.names()[:2]
    ['diabetes', 'engel']
    """
    return list(_CATALOGUE)


def describe(name: str) -> Description:
    """Describe a data set.

    Parameters
    ----------
    name : str
        One of `names()`.

    Returns
    -------
    Description
        What its columns hold, its source and its licence.

    Examples
    --------
    >>> import bayeslm as blm
    >>> blm.datasets.describe("engel").source
    'Engel (1857), as used by Koenker and Bassett (1982).'
    """
    if name not in names():
        raise unknown("data set", name, names())
    return _CATALOGUE[name]


def load(name: str) -> pd.DataFrame:
    """Load a data set. It needs no network.

    Parameters
    ----------
    name : str
        "diabetes", "engel", "stackloss", "anes96", "iris", "randhie" or "grunfeld", or one of the
        simulated "trial", "poll" and "census".

    Returns
    -------
    pandas.DataFrame
        A new frame, which you may change.

    Examples
    --------
    >>> import bayeslm as blm
    >>> blm.datasets.load("diabetes").shape
    (442, 11)
    """
    describe(name)
    if name in GENERATORS:
        return GENERATORS[name]()
    if name == "diabetes":
        from sklearn.datasets import load_diabetes

        return load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "y"})
    if name == "iris":
        from sklearn.datasets import load_iris

        iris = load_iris()
        columns = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
        return pd.DataFrame(iris.data, columns=columns).assign(
            species=iris.target_names[iris.target]
        )
    with (files(__name__) / f"{name}.csv").open("rb") as table:
        return pd.read_csv(table)
