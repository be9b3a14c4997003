"""Parameters' names in a reader's words, for prose, axes and published tables."""

import ast
import re
from collections.abc import Mapping
from itertools import combinations

from bayeslm.formula.encoder import Encoder
from bayeslm.formula.expression import function_name
from bayeslm.formula.parser import Atom, Formula, as_written, columns_of
from bayeslm.formula.transforms import FACTORS


def reader_names(encoder: Encoder) -> dict[str, str]:
    """Map names such as `g[T.b]:x` and `sd(1|g)` to "g b vs a × x" and "sd between g groups"."""
    names = {}
    for term in encoder.parsed.terms:
        for column in encoder.terms[as_written(term)]:
            names[encoder.names[column]] = _column(encoder, term, encoder.names[column])
    for group, coding in zip(encoder.parsed.groups, encoder.groups, strict=True):
        effects = {
            effect: group_effect(encoder, group.effects, effect) for effect in coding.effects
        }
        for effect, words in effects.items():
            names[f"{effect}|{coding.factor}"] = f"{words} by {coding.factor}"
            names[f"sd({effect}|{coding.factor})"] = f"sd of {words} by {coding.factor}"
        for first, second in combinations(effects, 2):
            pair = f"correlation of {effects[first]} and {effects[second]} by {coding.factor}"
            names[f"cor({first},{second}|{coding.factor})"] = pair
    return {name: words for name, words in names.items() if name != words}


def group_effect(encoder: Encoder, bracket: Formula, effect: str) -> str:
    """Name one effect in a bracket such as (x | g)."""
    return "baseline" if effect == "1" else f"{_column(encoder, bracket.atoms, effect)} effect"


def reworded(text: str, names: Mapping[str, str]) -> str:
    """Return `text` with each of `names` in it replaced by its words."""
    present = sorted((name for name in names if name in text), key=len, reverse=True)
    if not present:
        return text
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, present))})(?!\w)"
    return re.sub(pattern, lambda match: names[match[0]], text)


def _column(encoder: Encoder, atoms: tuple[Atom, ...], name: str) -> str:
    """Word a column of the design, which is a product of some of `atoms`."""
    by_text = {str(atom): atom for atom in atoms}
    if name in by_text:
        return _part(encoder, by_text[name], None)
    choices = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True)))
    parts = re.findall(rf"({choices})(\[.*?\])?(?::(?={choices})|$)", name, re.DOTALL)
    return " × ".join(_part(encoder, by_text[text], field[1:-1]) for text, field in parts) or name


def _part(encoder: Encoder, atom: Atom, field: str | None) -> str:
    """Word one atom. `field` is what its column's name has in square brackets."""
    if not field:
        written = as_written((atom,))
        return re.sub(r"^I\((.*)\)$|^\{(.*)\}$", r"\1\2", written)
    column = ", ".join(columns_of([atom]))
    if f"levels of {atom}" not in encoder.state:
        return f"{column}, curve part {field}"
    if not (isinstance(atom, str) or atom.factor_column):
        tree = atom.tree
        if isinstance(tree, ast.Call) and function_name(tree) in FACTORS:
            tree = tree.args[0]
        column = ast.unparse(tree)
    if field.startswith("T."):
        reference = encoder.references.get(column) or encoder.references.get(str(atom))
        return f"{column} {field[2:]}" + (f" vs {reference}" if reference else "")
    if field in map(str, encoder.levels.get(column, [field])):
        return f"{column} {field}"
    return f"{column}, contrast {field.partition('.')[2] or field}"
