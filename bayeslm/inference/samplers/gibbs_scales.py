"""The Gibbs sampler's draws of h, which holds log σ and the log of each learned scale.

Given η, h moves little where coefficients are many, so it is also drawn with some or all of them
integrated out (Rajaratnam et al. 2019). That leaves a factor from which they can be drawn next.
"""

import numpy as np

from bayeslm.inference.samplers.gibbs_layout import Factor, State, Target
from bayeslm.inference.samplers.native import (
    absorb,
    add_scaled,
    call,
    cholesky,
    compiled,
    dot,
    forward_substitute,
    gram,
    inlined,
    set_scaled,
)

# Not Python's integers, for each of which numba would compile a function anew.
GIVEN, LEADERS, ALL = np.arange(3)
"""Which η are integrated out. Under `LEADERS` the others keep η/t, which `state.eta` then holds."""


@compiled
def draw_scales(
    target: Target, state: State, factor: Factor, rng: np.random.Generator, way: int, tune: bool
) -> bool:
    """Update each unknown in h, which must be `in_range` of this way. `factor` is the way's own.

    Where rounding spoils the rows' factor, h is kept and False returned. The passes do without it.
    """
    if not target.capped:
        _prepare(target, state, way)
    height = _log_density(target, state, factor, way)
    if way == ALL and len(target.gram) == 0 and np.isnan(height):
        return False
    for i in range(len(state.h)):
        if target.kernels[i] and (target.collapse[i] or way == GIVEN):
            for _ in range(1 if target.collapse[i] else 3):
                height = _slice(target, state, factor, rng, i, way, height, tune)
    return True


@inlined
def in_range(target: Target, state: State, way: int) -> bool:
    """Whether the load outside the leaders makes this way worth its cost.

    Choosing by the state is exact only because a way never moves h out of its own range. The two
    ranges overlap, so there is no barrier between them.
    """
    if way == GIVEN or not target.light:
        return way != LEADERS
    load = 0.0
    for b in range(len(state.loads)):
        load += state.loads[b] * state.scales[b] ** 2
    load *= np.exp(-2 * state.h[0])
    return load < target.heavy if way == LEADERS else load >= target.light


@inlined
def set_scales(target: Target, state: State) -> None:
    """Bring `state.scales` up to date with h."""
    for b in range(len(state.scales)):
        state.scales[b] = np.exp(dot(target.powers[b], state.h))


@inlined
def acting(psi: float, cap: float) -> float:
    """ψ as it acts, where `cap` is t²/c²."""
    return psi / (1 + cap * psi) if cap else psi


@inlined
def _slice(
    target: Target,
    state: State,
    factor: Factor,
    rng: np.random.Generator,
    i: int,
    way: int,
    height: float,
    tune: bool,
) -> float:
    """Update h[i] by slice sampling with shrinkage (Neal 2003); return the new log density."""
    widths = state.widths[way]
    here, level = state.h[i], height - rng.standard_exponential()
    low = here - widths[i] * rng.random()
    high = low + widths[i]
    for attempt in range(100):
        state.h[i] = low + (high - low) * rng.random() if attempt < 99 else here
        height = _log_density(target, state, factor, way)
        if height >= level:
            break
        if state.h[i] < here:
            low = state.h[i]
        else:
            high = state.h[i]
    if tune:  # A step is about one sd, so the width settles near eight.
        widths[i] = min(0.9 * widths[i] + 0.8 * abs(state.h[i] - here), 20.0)
    return height


@compiled
def _log_density(target: Target, state: State, factor: Factor, way: int) -> float:
    """log p(h | ψ, y and the η that are not integrated out)."""
    set_scales(target, state)
    if not in_range(target, state, way):
        return -np.inf
    h, by_rows = state.h, way == ALL and len(target.gram) == 0
    total = -target.dof * h[0]
    if target.capped:
        logs = _apply_caps(target, state)
        _prepare(target, state, way)
        total -= 0.0 if by_rows else 0.5 * logs
    for i in range(len(h)):
        if target.kernels[i]:
            prior = target.hyper[i]
            z = (np.exp(prior[3] * h[i]) - prior[0]) / prior[1]
            total += call(target.kernels[i], (z, prior[2])) + prior[3] * h[i]
    if by_rows:
        return total + _factor_rows(target, state)
    if way == GIVEN:
        for b, scale in enumerate(state.scales):
            count = target.edges[b + 1] - target.edges[b]
            total -= count * np.log(scale) + 0.5 * state.squares[b] / scale**2
        return total - 0.5 * state.squares[-1] * np.exp(-2 * h[0])
    if way == LEADERS:
        total -= 0.5 * _subtract_others(target, state, factor)
    return total + _factor_columns(target, state, factor)


@inlined
def _apply_caps(target: Target, state: State) -> float:
    """Set ψ as it acts at this h, and return Σ log ψ over the capped blocks."""
    total = 0.0
    for j, b in enumerate(target.owners):
        if target.caps[b]:
            state.psi[j] = acting(state.uncapped[j], target.caps[b] * state.scales[b] ** 2)
            total += np.log(state.psi[j])
    return total


@compiled
def _prepare(target: Target, state: State, way: int) -> None:
    """Compute what `_log_density` needs of ψ and η. Only a cap makes that depend on h."""
    if way != ALL:
        for b in range(len(state.scales)):
            squares = 0.0
            for j in range(target.edges[b], target.edges[b + 1]):
                squares += state.eta[j] ** 2 / state.psi[j]
            state.squares[b] = squares
        state.squares[-1] = dot(state.residual, state.residual) + target.rss
    elif len(target.gram) == 0:
        for j in range(len(state.psi)):
            set_scaled(state.scaled[j], np.sqrt(state.psi[j]), target.At[j])
        for b in range(len(state.scales)):
            gram(state.scaled[target.edges[b] : target.edges[b + 1]], state.outer[b])


@inlined
def _subtract_others(target: Target, state: State, lead: Factor) -> float:
    """Leave the leaders what the others do not fit at this h. Return the others' Σ (η/t)²/ψ."""
    squares = 0.0
    set_scaled(lead.z, 1.0, target.z)
    for b, scale in enumerate(state.scales):
        add_scaled(lead.z, -scale, state.fits[b])
        squares += state.squares[b]
    for a, j in enumerate(lead.columns):
        lead.gram[a, -1] = dot(target.At[j], lead.z)
    lead.gram[-1, -1] = dot(lead.z, lead.z)
    return squares


@inlined
def _factor_columns(target: Target, state: State, factor: Factor) -> float:
    """UᵀU = [A z]ᵀ[A z] + diag(σ²/Var η, rss). Its last pivot is the penalised RSS."""
    upper, ridge, k = factor.upper, factor.vector, len(factor.columns)
    sigma = np.exp(state.h[0])
    for a, j in enumerate(factor.columns):
        ridge[a] = (sigma / state.scales[target.owners[j]]) ** 2 / state.psi[j]
    ridge[k] = target.rss
    for a in range(k + 1):
        set_scaled(upper[a, a:], 1.0, factor.gram[a, a:])
        upper[a, a] += ridge[a]
    accurate = cholesky(upper)
    for a in range(k + 1):
        accurate &= upper[a, a] ** 2 > 1e-8 * factor.gram[a, a]
    if not accurate:  # The Gram matrix has lost half the digits; rotations lose none.
        for a in range(k + 1):
            set_scaled(upper[a, a:], 0.0, factor.gram[a, a:])
            upper[a, a] = np.sqrt(ridge[a])
        for i in range(len(factor.z)):
            for a, j in enumerate(factor.columns):
                ridge[a] = target.At[j, i]
            ridge[k] = factor.z[i]
            absorb(upper, ridge)
    total = -0.5 * (upper[k, k] / sigma) ** 2
    for a, j in enumerate(factor.columns):
        total -= np.log(upper[a, a] * state.scales[target.owners[j]] / sigma)
    return total


@inlined
def _factor_rows(target: Target, state: State) -> float:
    """UᵀU = I + A·Var η·Aᵀ/σ², the covariance of z/σ. NaN where rounding has swamped the I."""
    upper, whitened, sigma = state.whole.upper, state.whole.vector, np.exp(state.h[0])
    for b, scale in enumerate(state.scales):
        ratio = (scale / sigma) ** 2
        for j in range(len(upper)):
            if b:
                add_scaled(upper[j, j:], ratio, state.outer[b, j, j:])
            else:
                set_scaled(upper[j, j:], ratio, state.outer[b, j, j:])
                upper[j, j] += 1.0
    for j in range(len(upper)):
        whitened[j] = upper[j, j]
    if not cholesky(upper):
        return np.nan
    total = 0.0
    for j in range(len(upper)):
        if upper[j, j] ** 2 < 1e-10 * whitened[j]:
            return np.nan
        whitened[j] = target.z[j]
        total -= np.log(upper[j, j])
    forward_substitute(upper, whitened)
    return total - 0.5 * (dot(whitened, whitened) + target.rss) / sigma**2
