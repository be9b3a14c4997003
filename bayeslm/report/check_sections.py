"""The report's sections on whether the model and its draws can be trusted."""

from typing import TYPE_CHECKING

from bayeslm.checks.criticism import DRAWS, EXTREME, MOST_ROWS
from bayeslm.report.blocks import Block, Section, Text, grid, picture
from bayeslm.results.display import count

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_FEATURES = {"observed": "Data", "lower": "Simulated 2.5%", "upper": "97.5%", "p": "Share above"}


def model_checks(fit: Fit) -> Section:
    response, residuals = fit.check_predictive(), fit.check_residuals()
    sampled = f", on a random {MOST_ROWS:,} rows" * (fit.model.declaration.problem.n > MOST_ROWS)
    problem, family = fit.model.declaration.problem, fit.outline.family
    counted = family.discrete and not problem.yes_or_no
    caption = "The distribution of the response, real and simulated."
    if family.binary:
        caption = "Calibration: rows grouped by predicted probability should lie near the line."
    elif family.discrete:
        caption = "A rootogram: how often each count occurs, on a square-root scale."
    blocks: list[Block] = [
        Text(
            "If the model is right, data simulated from it look like the real data. These checks "
            f"use {min(DRAWS, len(fit.predictive.beta))} simulations{sampled}, and flag a feature "
            f"that fewer than {EXTREME:.1%} of them reach. A test that is repeated along several "
            "predictors is adjusted for their number."
        ),
        response.verdict,
        picture(fit.plot_ppc(), caption),
        grid(response.table, _FEATURES, "Features of the response."),
        *([fit.check_dispersion().verdict] if counted else []),
        residuals.verdict,
        picture(
            fit.plot_residuals(),
            "Left: the residuals should form an even band around zero. Right: sorted, they should "
            "stay near the grey band, which holds 95% of simulations.",
        ),
        picture(
            fit.plot_binned_residuals(),
            "Residuals averaged in bins of rows, along whatever shows the strongest pattern. The "
            "grey bars hold 95% of simulations, so a dot may now and then miss its bar by chance.",
        ),
        grid(
            residuals.table.sort_values("p", kind="stable"),
            _FEATURES,
            "Features of the standardised residuals. Those most above the simulations come first.",
            first=8,
        ),
    ]
    return Section("checks", "Model checks", blocks)


def sampling_diagnostics(fit: Fit) -> Section:
    diagnosis, sampler = fit.diagnose(), fit.sampler
    table = diagnosis.table
    order = ""
    if len(table) > 30:
        table, order = table.sort_values("ess_bulk"), " The smallest effective sizes come first."
    headers = {"r_hat": "R-hat", "ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS", "mcse": "MCSE"}
    blocks: list[Block] = [
        Text(
            f"{count(sampler.chains, 'chain')} of {count(sampler.draws, 'draw')}. {sampler.reason}"
        ),
        diagnosis.verdict,
        picture(
            fit.plot_trace(),
            "The draws of the parameters with the smallest effective sample sizes, a colour for "
            "each chain. They should overlap, with no drift.",
        ),
    ]
    if sampler.chains > 1 and sampler.draws >= 100:
        caption = (
            "Rank plots of the same parameters: each chain's departure from an even share of the "
            "ranks, in draws thinned to be nearly independent. A p below 0.01 suggests that the "
            "chains differ."
        )
        blocks.append(picture(fit.plot_rank(), caption))
    caption = (
        "ArviZ's diagnostics. ESS is the number of independent draws that these are worth, and "
        f"MCSE the error that sampling leaves in the mean.{order}"
    )
    return Section("diagnostics", "Sampling diagnostics", [*blocks, grid(table, headers, caption)])


def prior_checks(fit: Fit) -> Section:
    check, sensitivity = fit.model.check_prior(fit.sampler.seed), fit.sensitivity()
    table = sensitivity.table.sort_values("prior", ascending=False)
    blocks: list[Block] = [
        check.verdict,
        picture(fit.plot_prior_ppc(), "Each dot is a data set simulated from the prior alone."),
        sensitivity.verdict,
        grid(
            table,
            {"prior": "Prior", "likelihood": "Data"},
            "Power-scaling sensitivity: how far each result moves when the prior or the data "
            "count for slightly more or less. From 0.05 up it matters.",
            first=6,
        ),
    ]
    return Section("prior", "The prior's influence", blocks)
