"""One sweep of the Gibbs sampler for scale mixtures of Normals, compiled by numba.

A small model's sweep draws the local variances ψ given η; then h with η integrated out; then all of
η at once. Where that costs a large factorisation, ψ is instead renewed by cheap passes over single
coefficients. After each, h and the few coefficients of greatest load, the leaders, are drawn
together. Under a sparse posterior the others hardly interact, and the factorisation is left out.
"""

import numpy as np

from bayeslm.inference.samplers.gibbs_layout import Factor, State, Target
from bayeslm.inference.samplers.gibbs_scales import (
    ALL,
    GIVEN,
    LEADERS,
    acting,
    draw_scales,
    in_range,
    set_scales,
)
from bayeslm.inference.samplers.native import (
    add_scaled,
    back_substitute,
    call,
    compiled,
    dot,
    entry,
    forward_substitute,
    inlined,
    set_scaled,
)


@entry
def advance(
    target: Target,
    state: State,
    rng: np.random.Generator,
    sweeps: int,
    tune: bool,
    etas: np.ndarray,
    hs: np.ndarray,
) -> None:
    """Fill `etas` and `hs` with draws that are `sweeps` sweeps apart."""
    set_scales(target, state)
    for draw in range(len(hs)):
        for _ in range(sweeps):
            _sweep(target, state, rng, tune)
        set_scaled(etas[draw], 1.0, state.eta)
        set_scaled(hs[draw], 1.0, state.h)


@inlined
def _sweep(target: Target, state: State, rng: np.random.Generator, tune: bool) -> None:
    set_scaled(state.residual, 1.0, target.z)
    for j, eta in enumerate(state.eta):
        add_scaled(state.residual, -eta, target.At[j])
    for _ in range(target.passes):
        _draw_singly(target, state, rng)
        draw_scales(target, state, state.lead, rng, GIVEN, tune)
        if target.leaders:
            _choose_leaders(target, state, tune)
        if in_range(target, state, LEADERS):
            _set_leaders_apart(target, state)
            draw_scales(target, state, state.lead, rng, LEADERS, tune)
            _draw_leaders(target, state, rng)
    if not target.passes:
        for j in range(len(state.eta)):
            _draw_variance(target, state, rng, j)
        draw_scales(target, state, state.whole, rng, GIVEN, tune)
    if in_range(target, state, ALL) and draw_scales(target, state, state.whole, rng, ALL, tune):
        _draw_all(target, state, rng)


@inlined
def _draw_variance(target: Target, state: State, rng: np.random.Generator, j: int) -> None:
    """ψⱼ given ηⱼ. Under a cap the draw is a Metropolis proposal, as in `variances.redraw`."""
    b = target.owners[j]
    if target.mixers[b, 0]:
        drawn = call(target.mixers[b, 0], (state.eta[j] / state.scales[b], target.shapes[b], rng))
        cap = target.caps[b] * state.scales[b] ** 2
        if cap == 0 or rng.random() ** 2 * (1 + cap * state.uncapped[j]) < 1 + cap * drawn:
            state.uncapped[j] = state.psi[j] = drawn


@compiled
def _draw_singly(target: Target, state: State, rng: np.random.Generator) -> None:
    """Draw each pair (ψⱼ, ηⱼ) given the others, at O(rows) each.

    With ηⱼ integrated out, ψⱼ has the likelihood √κ·exp(−κz²/2), for the shrinkage factor
    κ = 1/(1 + load) and the z-score of ηⱼ. Where that is weak, proposals from the prior renew ψⱼ at
    once. A coefficient that may be noise or a signal needs many to cross between the two.
    """
    sigma = np.exp(state.h[0])
    for b, scale in enumerate(state.scales):
        ratio, cap, mixer = (scale / sigma) ** 2, target.caps[b] * scale**2, target.mixers[b, 1]
        for j in range(target.edges[b], target.edges[b + 1]):
            old, length = state.eta[j], target.lengths[j]
            unit = ratio * length
            if unit > 1:
                _draw_variance(target, state, rng, j)
            pull = dot(target.At[j], state.residual) + length * old
            if mixer and unit <= 1:
                z2 = pull**2 / (length * sigma**2 + 1e-300)
                if z2 > 9:
                    _draw_variance(target, state, rng, j)
                kappa = 1 / (1 + unit * acting(state.uncapped[j], cap))
                for _ in range(_tries(z2)):
                    drawn = call(mixer, (None, target.shapes[b], rng))
                    proposed = 1 / (1 + unit * acting(drawn, cap))
                    if rng.random() ** 2 * kappa < proposed * np.exp(z2 * (kappa - proposed)):
                        state.uncapped[j], kappa = drawn, proposed
            state.psi[j] = psi = acting(state.uncapped[j], cap)
            share = ratio * psi / (1 + unit * psi)
            state.eta[j] = share * pull + sigma * np.sqrt(share) * rng.standard_normal()
            add_scaled(state.residual, old - state.eta[j], target.At[j])


@inlined
def _tries(z2: float) -> int:
    """How many proposals from the prior suit a squared z-score. A clear signal would take none."""
    return 1 if z2 < 3.4 else 0 if z2 > 30 else int(min(np.exp(z2 / 2 - 1), 30.0))


@compiled
def _choose_leaders(target: Target, state: State, tune: bool) -> None:
    """Rank the coefficients by their load at the usual scales. The choice must not depend on h."""
    columns, ranked, k = state.lead.columns, state.lead.vector, target.leaders
    for b, scale in enumerate(state.scales):
        state.loads[b] = 0.0
        if tune:
            state.usual[b] = scale**2
    for j, b in enumerate(target.owners):
        load, place, loser = state.usual[b] * state.uncapped[j] * target.lengths[j], min(j, k), j
        if place < k or load > ranked[k - 1]:
            loser, place = (columns[k - 1], k - 1) if place == k else (-1, place)
            while place and load > ranked[place - 1]:
                columns[place], ranked[place] = columns[place - 1], ranked[place - 1]
                place -= 1
            columns[place], ranked[place] = j, load
        if loser >= 0:
            state.loads[target.owners[loser]] += state.uncapped[loser] * target.lengths[loser]


@inlined
def _set_leaders_apart(target: Target, state: State) -> None:
    """Take the leaders out of η and the residual, and turn the others into η/t and their fits."""
    lead, middle = state.lead, target.owners[len(state.eta) // 2]
    for a, j in enumerate(lead.columns):
        add_scaled(state.residual, state.eta[j], target.At[j])
        state.eta[j] = 0.0
        for c in range(a, target.leaders):
            lead.gram[a, c] = dot(target.At[j], target.At[lead.columns[c]])
    rest = state.fits[middle]  # Found by subtraction, which saves a pass.
    set_scaled(rest, 1.0, target.z)
    add_scaled(rest, -1.0, state.residual)
    for b, scale in enumerate(state.scales):
        block = state.eta[target.edges[b] : target.edges[b + 1]]
        set_scaled(block, 1 / scale, block)
        if b != middle:
            set_scaled(state.fits[b], 0.0, target.z)
            for j in range(target.edges[b], target.edges[b + 1]):
                add_scaled(state.fits[b], state.eta[j], target.At[j])
            add_scaled(rest, -scale, state.fits[b])
    set_scaled(rest, 1 / state.scales[middle], rest)


@inlined
def _draw_leaders(target: Target, state: State, rng: np.random.Generator) -> None:
    """Undo `_set_leaders_apart` at the new h, with new leaders' coefficients."""
    for j, b in enumerate(target.owners):
        state.eta[j] *= state.scales[b]
    _draw_from(state.lead, state, rng)
    set_scaled(state.residual, 1.0, state.lead.z)
    for j in state.lead.columns:
        add_scaled(state.residual, -state.eta[j], target.At[j])


@inlined
def _draw_from(factor: Factor, state: State, rng: np.random.Generator) -> None:
    """Draw a factor's coefficients, at the h for which `draw_scales` left it."""
    drawn, sigma = factor.vector[:-1], np.exp(state.h[0])
    for a in range(len(drawn)):
        drawn[a] = factor.upper[a, -1] + sigma * rng.standard_normal()
    back_substitute(factor.upper, drawn)
    for a, j in enumerate(factor.columns):
        state.eta[j] = drawn[a]


@inlined
def _draw_all(target: Target, state: State, rng: np.random.Generator) -> None:
    """Draw η given ψ and h."""
    if len(target.gram):
        _draw_from(state.whole, state, rng)
        return
    # A draw from the prior, moved to agree with the data (Bhattacharya et al. 2016).
    eta, sigma, gap = state.eta, np.exp(state.h[0]), state.whole.vector
    for i in range(len(gap)):
        gap[i] = target.z[i] - sigma * rng.standard_normal()
    for j, b in enumerate(target.owners):
        eta[j] = state.scales[b] * np.sqrt(state.psi[j]) * rng.standard_normal()
        add_scaled(gap, -eta[j], target.At[j])
    forward_substitute(state.whole.upper, gap)
    back_substitute(state.whole.upper, gap)
    for j, b in enumerate(target.owners):
        eta[j] += (state.scales[b] / sigma) ** 2 * state.psi[j] * dot(target.At[j], gap)
