"""A user's arguments to `means`, `contrasts`, `slopes` and `plot_effect`, checked once."""

from collections.abc import Mapping, Sequence

from bayeslm.effects.averaging import Averager
from bayeslm.effects.estimands import Question
from bayeslm.effects.population import Population, require_predictor
from bayeslm.errors import BayeslmError, listing, warn
from bayeslm.formula.design import Design
from bayeslm.results.arguments import At, By, Column, Data, Values, require_choice
from bayeslm.results.prediction import Predictor, without_grouping
from bayeslm.results.predictive import GROUPS, Groups
from bayeslm.tables.columns import require_columns

_MOST_NUMERIC_SUBGROUPS = 50


def ask(
    predictor: Predictor,
    design: Design | None,
    name: str | None,
    *,
    at: At | None = None,
    by: By | None = None,
    data: Data | None = None,
    weights: Column | None = None,
    balanced: bool = False,
    groups: Groups = "fitted",
    link_scale: bool = False,
    also: Sequence[str] = (),
) -> Question:
    """Return the question about the predictor `name`. `also` are further columns to keep."""
    encoder = predictor.encoder
    require_choice("choice of groups", groups, GROUPS)
    settings, subgroups = settings_of(name, at), columns_in(by)
    for column in [*([] if name is None else [name]), *settings]:
        require_predictor(encoder, column)
        if column in subgroups:
            raise BayeslmError(
                f"'{column}' is set in every row, so it cannot split the rows. Leave it out of by=."
            )
    only_groups = set(encoder.variables) - set(without_grouping(encoder).variables)
    if groups != "fitted" and (idle := only_groups & {name, *settings}):
        raise BayeslmError(f"Setting {listing(idle)} has an effect only with groups='fitted'.")
    if balanced and weights is not None:
        raise BayeslmError("A balanced grid has equal weights. Give balanced=True or weights=.")

    if data is not None:
        optional = [*settings, *(only_groups if groups != "fitted" else ())]
        optional += [name] if name in (*encoder.levels, *only_groups) else []
        population = Population.of_data(encoder, data, weights, [*subgroups, *also], optional)
    else:
        population = _training(design, weights, subgroups)
    values = {column: population.read(column, asked) for column, asked in settings.items()}
    if name is not None and name not in population.frame:
        first = (values.get(name) or population.levels(name) or [])[0]
        population = population.setting({name: first})
    if balanced:
        population = population.balanced(subgroups)
    return Question(Averager(predictor, groups, link_scale), population, subgroups, values)


def settings_of(name: str | None, at: At | None) -> dict[str, Values]:
    """Return `at` as the values for each predictor."""
    if at is None or isinstance(at, Mapping):
        return dict(at or {})
    if name is None:
        raise BayeslmError("Say whose values these are, as in at={'age': [40, 60]}.")
    return {name: at}


def columns_in(by: By | None) -> list[str]:
    if by is None:
        return []
    names = list(by) if isinstance(by, list | tuple) else [by]
    if not all(isinstance(name, str) for name in names):
        raise BayeslmError("by= takes the name of a column, or a list of names.")
    return list(dict.fromkeys(map(str, names)))


def require_subgroups(question: Question) -> None:
    """Refuse to split the rows by a measurement, which would give nearly a subgroup for each."""
    encoder = question.population.encoder
    for name in question.by:
        column = question.population.column(name)
        labels = name in (*encoder.levels, *encoder.parsed.grouping_columns)
        measured = name in encoder.variables and not labels
        if measured and (distinct := column.nunique()) > _MOST_NUMERIC_SUBGROUPS:
            raise BayeslmError(
                f"'{name}' has {distinct:,} different values, too many to split the rows by. Set "
                f"it to a few values instead, with at={{'{name}': [...]}}."
            )


def _training(design: Design | None, weights: Column | None, by: Sequence[str]) -> Population:
    if design is None:
        raise BayeslmError(
            "An effect is an average over rows, and the fit was saved without its data. Give the "
            "rows with data=, or with --data on the command line."
        )
    for column in [*by, *([weights] if isinstance(weights, str) else [])]:
        try:
            require_columns([column], design.frame.columns)
        except BayeslmError as error:
            advice = "A fit keeps only the columns that its model uses; for another, pass data=."
            raise BayeslmError(f"{error} {advice}") from None
    if design.whole:
        warn(
            f"The data were read in blocks, so this averages over the random {len(design.frame):,} "
            "rows that the fit keeps. To average over other rows, pass data=."
        )
    return Population.of_training(design, weights)
