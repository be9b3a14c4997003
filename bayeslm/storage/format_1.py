"""The migration of a saved fit's JSON from format 1, which release 0.1.0 wrote, to format 2.

The arrays are laid out alike in both. Two pieces of the formula language had another meaning in
format 1, so the formula is rewritten to say in today's language what it meant then.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy

from bayeslm.errors import warn
from bayeslm.formula.expression import R_SPELLINGS, syntax_tree
from bayeslm.formula.parser import GroupTerm, as_written, parse, token_spans
from bayeslm.storage.encoding import Json


def migrated(old: Json) -> Json:
    """Return the format-2 record of the same fit."""
    record = deepcopy(old)
    encoder = record["encoder"]
    written = encoder.pop("parsed")
    encoder["dot"] = written["available"]
    encoder["gaps"] = {"columns": [], "sds": [], "relation": []}
    for group in encoder["groups"]:
        group.update(levels=group.pop("parts"), column=None)
    encoder["formula"] = _with_old_bars(_with_old_operators(written["text"]), encoder["groups"])
    if encoder["formula"] != written["text"]:
        warn(
            f"bayeslm 0.1.0, which saved this fit, read '{written['text']}' as "
            f"'{encoder['formula']}'. The fit keeps that meaning. If you did not intend it, fit "
            "your formula again."
        )
    changed = dict(_changed_calls(written["text"]))
    renamed = {term: _replaced(term, changed) for term in encoder["terms"]}
    encoder["terms"] = {renamed[term]: columns for term, columns in encoder["terms"].items()}
    if "model" in record:
        _migrate_model(record["model"], renamed)
    if "mode" in record:
        _migrate_mode(record["mode"])
    return record


def _migrate_model(model: Json, renamed: dict[str, str]) -> None:
    given = model["given"]
    if given["term_priors"] is not None:
        items = given["term_priors"]["items"]
        given["term_priors"] = {renamed.get(term, term): prior for term, prior in items}
    for block, role in zip(model["blocks"], model.pop("roles"), strict=True):
        block.update(role)


def _migrate_mode(mode: Json) -> None:
    mode["group_parameters"] = mode.pop("held_groups")
    for other in mode["others"]:
        _migrate_mode(other)


class _Bracketed(ast.NodeTransformer):
    """Puts brackets around each use of |, & and ~, so that it reads alike under any precedence."""

    def visit(self, node: ast.AST) -> ast.AST:
        node = self.generic_visit(node)
        if isinstance(node, ast.Name) and node.id in R_SPELLINGS:
            return ast.Name(f"`{node.id}`")
        if isinstance(getattr(node, "op", None), ast.BitOr | ast.BitAnd | ast.Invert):
            return ast.Name(f"({ast.unparse(node)})")
        return node


def _changed_calls(formula: str) -> Iterator[tuple[str, str]]:
    """Yield each calculation that is now read differently, and the text that means what it did."""
    for kind, start, stop in token_spans(formula):
        if kind != "call":
            continue
        call = formula[start:stop]
        then = syntax_tree(call, as_r=False)
        with suppress(SyntaxError):
            if ast.dump(then) == ast.dump(syntax_tree(call)):
                continue
        explicit = ast.unparse(_Bracketed().visit(then))
        yield call, f"{{{explicit}}}" if call.startswith("{") else explicit


def _with_old_operators(formula: str) -> str:
    """In format 1, |, & and ~ bound more tightly than comparisons, as they do in Python."""
    changed = dict(_changed_calls(formula))
    for _, start, stop in reversed(list(token_spans(formula))):
        if formula[start:stop] in changed:
            formula = formula[:start] + changed[formula[start:stop]] + formula[stop:]
    return formula


def _replaced(term: str, changed: dict[str, str]) -> str:
    """A term's name is its parts as the formula writes them, joined by colons."""
    term = f":{term}:"
    for call, explicit in changed.items():
        term = term.replace(f":{call}:", f":{explicit}:")
    return term[1:-1]


def _with_old_bars(formula: str, groups: list[Json]) -> str:
    """In format 1, || separated terms, and left the columns of a factor or a basis correlated.

    Where each term is one column nothing has changed, and `groups` gains those columns' numbers.
    """
    ahead, pieces, copied = iter(groups), [], 0
    for start, stop in _group_brackets(formula):
        terms = parse(f"`(response)` ~ {formula[start:stop]}", ()).groups
        if not terms[0].independent:
            for _ in terms:
                next(ahead)
            continue
        brackets = [bracket for term in terms for bracket in _one_bracket_each(term)]
        saved = [next(ahead) for _ in brackets]
        if any("[" in effect for group in saved for effect in group["effects"]):
            pieces += [formula[copied:start], " + ".join(brackets)]
            copied = stop
        else:
            for number, group in enumerate(saved):
                group["column"] = number % (len(saved) // len(terms))
    return "".join(pieces) + formula[copied:]


def _group_brackets(formula: str) -> Iterator[tuple[int, int]]:
    """Yield where each bracket that holds a bar starts and stops."""
    opened, barred = [], False
    for _, start, stop in token_spans(formula):
        sign = formula[start:stop]
        barred = barred or sign == "|"
        if sign == "(":
            opened.append(start)
        elif sign == ")":
            start = opened.pop()
            if barred and not opened:
                barred = False
                yield start, stop


def _one_bracket_each(term: GroupTerm) -> list[str]:
    """Write (f + x || g) as (1 | g), (0 + f | g) and (0 + x | g)."""

    def quoted(name: str) -> str:
        return name if name.isidentifier() else f"`{name}`"

    effects = ["1"] if term.effects.intercept else []
    for atoms in term.effects.terms:
        parts = (quoted(atom) if isinstance(atom, str) else as_written((atom,)) for atom in atoms)
        effects.append(f"0 + {':'.join(parts)}")
    return [f"({effect} | {':'.join(map(quoted, term.factors))})" for effect in effects]
