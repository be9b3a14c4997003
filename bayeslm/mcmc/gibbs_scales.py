"""The Gibbs sampler's updates of h, which holds log σ and the log of each learned scale.

Each entry is updated by slice sampling (Neal 2003), from one of three conditional distributions:

- The conditional update is given all of η. It is cheap, but moves little when coefficients are
  many.
- The partially collapsed update integrates out the active block. The other coefficients are
  non-centred: they keep η/t, which `state.eta` holds meanwhile.
- The collapsed update integrates out all of η (Rajaratnam et al. 2019).

Coefficients that were integrated out must be drawn again before anything uses them. The last
evaluation of the density leaves the Cholesky factor that this draw needs.
"""

import numpy as np

from bayeslm.mcmc.gibbs_layout import State, Target, Workspace
from bayeslm.mcmc.native import (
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

# These are NumPy integers, because numba would compile a function anew for each Python integer.
CONDITIONAL, PARTIALLY_COLLAPSED, COLLAPSED = np.arange(3)


@compiled
def draw_scales(
    target: Target, state: State, work: Workspace, rng: np.random.Generator, update: int, tune: bool
) -> bool:
    """Update each unknown in h, which must be `in_range` of this update.

    Return False, and keep h, if rounding error has spoiled the factorisation in the rows'
    dimension. The sweep then relies on its single-coefficient passes.
    """
    if not target.has_slab:
        _prepare(target, state, update)
    log_density = _log_density(target, state, work, update)
    if update == COLLAPSED and len(target.gram) == 0 and np.isnan(log_density):
        return False
    for i in range(len(state.h)):
        if target.kernels[i] and (target.collapse[i] or update == CONDITIONAL):
            for _ in range(1 if target.collapse[i] else 3):
                log_density = _slice(target, state, work, rng, i, update, log_density, tune)
    return True


@inlined
def in_range(target: Target, state: State, update: int) -> bool:
    """Whether the total variance ratio outside the active block makes an update worth its cost.

    To choose an update by the state would in general bias the chain. It is exact here because each
    update samples its distribution truncated to its own range, and so never leaves that range. The
    two ranges overlap, so the chain can pass between them.
    """
    if update == CONDITIONAL or not target.collapse_above:
        return update != PARTIALLY_COLLAPSED
    ratio = 0.0
    for b in range(len(state.inactive_variances)):
        ratio += state.inactive_variances[b] * state.scales[b] ** 2
    ratio *= np.exp(-2 * state.h[0])
    if update == PARTIALLY_COLLAPSED:
        return ratio < target.partial_below
    return ratio >= target.collapse_above


@inlined
def set_scales(target: Target, state: State) -> None:
    """Bring `state.scales` up to date with h."""
    for b in range(len(state.scales)):
        state.scales[b] = np.exp(dot(target.powers[b], state.h))


@inlined
def regularised(psi: float, slab: float) -> float:
    """Return the local variance under a slab of sd c, where `slab` is t²/c²."""
    return psi / (1 + slab * psi) if slab else psi


@inlined
def _slice(
    target: Target,
    state: State,
    work: Workspace,
    rng: np.random.Generator,
    i: int,
    update: int,
    log_density: float,
    tune: bool,
) -> float:
    """Update h[i] by slice sampling with shrinkage (Neal 2003); return the new log density."""
    widths = state.widths[update]
    here, level = state.h[i], log_density - rng.standard_exponential()
    low = here - widths[i] * rng.random()
    high = low + widths[i]
    for attempt in range(100):
        state.h[i] = low + (high - low) * rng.random() if attempt < 99 else here
        log_density = _log_density(target, state, work, update)
        if log_density >= level:
            break
        if state.h[i] < here:
            low = state.h[i]
        else:
            high = state.h[i]
    if tune:  # A step is about one sd, so the width settles near eight.
        widths[i] = min(0.9 * widths[i] + 0.8 * abs(state.h[i] - here), 20.0)
    return log_density


@compiled
def _log_density(target: Target, state: State, work: Workspace, update: int) -> float:
    """log p(h | ψ, y and the η that are not integrated out)."""
    set_scales(target, state)
    if not in_range(target, state, update):
        return -np.inf
    h, by_rows = state.h, update == COLLAPSED and len(target.gram) == 0
    total = -target.dof * h[0]
    if target.has_slab:
        logs = _apply_slabs(target, state)
        _prepare(target, state, update)
        total -= 0.0 if by_rows else 0.5 * logs
    for i in range(len(h)):
        if target.kernels[i]:
            prior = target.hyper[i]
            z = (np.exp(prior[3] * h[i]) - prior[0]) / prior[1]
            total += call(target.kernels[i], (z, prior[2])) + prior[3] * h[i]
    if by_rows:
        return total + _factor_rows(target, state)
    if update == CONDITIONAL:
        for b, scale in enumerate(state.scales):
            count = target.edges[b + 1] - target.edges[b]
            total -= count * np.log(scale) + 0.5 * state.squares[b] / scale**2
        return total - 0.5 * state.squares[-1] * np.exp(-2 * h[0])
    if update == PARTIALLY_COLLAPSED:
        total -= 0.5 * _subtract_inactive(target, state, work)
    return total + _factor_columns(target, state, work)


@inlined
def _apply_slabs(target: Target, state: State) -> float:
    """Regularise ψ at this h, and return Σ log ψ over the blocks that have a slab."""
    total = 0.0
    for j, b in enumerate(target.block_of):
        if target.slab_precisions[b]:
            slab = target.slab_precisions[b] * state.scales[b] ** 2
            state.psi[j] = regularised(state.raw_psi[j], slab)
            total += np.log(state.psi[j])
    return total


@compiled
def _prepare(target: Target, state: State, update: int) -> None:
    """Compute what `_log_density` needs of ψ and η. Only a slab makes that depend on h."""
    if update != COLLAPSED:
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
def _subtract_inactive(target: Target, state: State, active: Workspace) -> float:
    """Subtract the inactive coefficients' fit at this h from z. Return their Σ (η/t)²/ψ."""
    squares = 0.0
    set_scaled(active.z, 1.0, target.z)
    for b, scale in enumerate(state.scales):
        add_scaled(active.z, -scale, state.fits[b])
        squares += state.squares[b]
    for a, j in enumerate(active.columns):
        active.gram[a, -1] = dot(target.At[j], active.z)
    active.gram[-1, -1] = dot(active.z, active.z)
    return squares


@inlined
def _factor_columns(target: Target, state: State, work: Workspace) -> float:
    """Return the log marginal likelihood of a workspace's columns, working in their dimension.

    It factorises UᵀU = [A z]ᵀ[A z] + diag(σ²/Var η, rss), whose last pivot squared is the penalised
    RSS.
    """
    upper, ridge, k = work.upper, work.vector, len(work.columns)
    sigma = np.exp(state.h[0])
    for a, j in enumerate(work.columns):
        ridge[a] = (sigma / state.scales[target.block_of[j]]) ** 2 / state.psi[j]
    ridge[k] = target.rss
    for a in range(k + 1):
        set_scaled(upper[a, a:], 1.0, work.gram[a, a:])
        upper[a, a] += ridge[a]
    accurate = cholesky(upper)
    for a in range(k + 1):
        accurate &= upper[a, a] ** 2 > 1e-8 * work.gram[a, a]
    if not accurate:  # The Gram matrix has lost half the digits; rotations lose none.
        for a in range(k + 1):
            set_scaled(upper[a, a:], 0.0, work.gram[a, a:])
            upper[a, a] = np.sqrt(ridge[a])
        for i in range(len(work.z)):
            for a, j in enumerate(work.columns):
                ridge[a] = target.At[j, i]
            ridge[k] = work.z[i]
            absorb(upper, ridge)
    total = -0.5 * (upper[k, k] / sigma) ** 2
    for a, j in enumerate(work.columns):
        total -= np.log(upper[a, a] * state.scales[target.block_of[j]] / sigma)
    return total


@inlined
def _factor_rows(target: Target, state: State) -> float:
    """Return the log marginal likelihood, working in the rows' dimension.

    It factorises UᵀU = I + A·Var η·Aᵀ/σ², the covariance of z/σ. It is NaN if rounding has swamped
    the I.
    """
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
