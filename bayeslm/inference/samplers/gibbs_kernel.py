"""One sweep of the Gibbs sampler for scale mixtures of Normals, compiled by numba.

In the notation of `Collapsed`, ηⱼ ~ N(0, ψⱼ·t²) with t = exp(powers[b]·h) in block b. A sweep draws
the local variances ψ given η; then h given ψ with η integrated out, where the two would otherwise
mix slowly (Rajaratnam et al. 2019); then all of η at once. Where that costs a large factorisation,
cheap passes over single coefficients come first, which refresh ψ many times for its price.
"""

from typing import NamedTuple

import numpy as np

from bayeslm.inference.samplers.native import (
    absorb,
    add_scaled,
    back_substitute,
    call,
    cholesky,
    compiled,
    dot,
    entry,
    forward_substitute,
    gram,
    set_scaled,
)


class Target(NamedTuple):
    """The posterior, as arrays."""

    At: np.ndarray
    z: np.ndarray
    gram: np.ndarray  # of [A z]; empty when the sampler works in the rows' dimension
    rss: float
    dof: float
    edges: np.ndarray  # block b is edges[b] : edges[b + 1]
    powers: np.ndarray
    mixers: np.ndarray  # each block's `draw_variance`, or 0
    shapes: np.ndarray
    caps: np.ndarray  # each block's 1/c², if its variances v act as 1/(1/v + 1/c²); else 0
    capped: bool
    kernels: np.ndarray  # each entry of h: its prior's `log_kernel`, or 0 if it is fixed
    hyper: np.ndarray  # each entry of h: its prior's loc, scale, shape and power
    collapse: np.ndarray  # each entry of h: whether η is integrated out to draw it
    passes: int  # of single-coefficient updates in each sweep
    lengths: np.ndarray  # squared, of the columns of A


class State(NamedTuple):
    """One chain's position and its work space."""

    eta: np.ndarray
    psi: np.ndarray  # as they act, after any cap
    uncapped: np.ndarray
    h: np.ndarray
    widths: np.ndarray  # of the slice sampler, given η and with η integrated out
    squares: np.ndarray  # Σ η²/ψ in each block, then the RSS
    upper: np.ndarray
    vector: np.ndarray
    residual: np.ndarray
    scaled: np.ndarray  # √ψ·Aᵀ
    outer: np.ndarray  # A·diag(ψ)·Aᵀ of each block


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
    for draw in range(len(hs)):
        for _ in range(sweeps):
            _find_residual(target, state)
            for step in range(target.passes + 2):
                if step <= target.passes:
                    _draw_variances(target, state, rng)
                _draw_scales(target, state, rng, step > target.passes, tune)
                if step < target.passes:
                    _draw_singly(target, state, rng)
            _draw_coefficients(target, state, rng)
        set_scaled(etas[draw], 1.0, state.eta)
        set_scaled(hs[draw], 1.0, state.h)


@compiled
def _draw_scales(
    target: Target, state: State, rng: np.random.Generator, collapsed: bool, tune: bool
) -> None:
    if not target.capped:
        _prepare(target, state, collapsed)
    height = _log_density(target, state, collapsed)
    for i in range(len(state.h)):
        if target.kernels[i] and (target.collapse[i] or not collapsed):
            for _ in range(1 if target.collapse[i] else 3):
                height = _slice(target, state, rng, i, collapsed, height, tune)


@compiled
def _find_residual(target: Target, state: State) -> None:
    set_scaled(state.residual, 1.0, target.z)
    for j in range(len(state.eta)):
        add_scaled(state.residual, -state.eta[j], target.At[j])


@compiled
def _draw_singly(target: Target, state: State, rng: np.random.Generator) -> None:
    """Draw each ηⱼ given the others, at O(rows) each."""
    sigma = np.exp(state.h[0])
    for b in range(len(target.mixers)):
        ratio = (sigma / _scale(target, state, b)) ** 2
        for j in range(target.edges[b], target.edges[b + 1]):
            old, precision = state.eta[j], target.lengths[j] + ratio / state.psi[j]
            mean = (dot(target.At[j], state.residual) + target.lengths[j] * old) / precision
            state.eta[j] = mean + sigma / np.sqrt(precision) * rng.standard_normal()
            add_scaled(state.residual, old - state.eta[j], target.At[j])


@compiled
def _scale(target: Target, state: State, block: int) -> float:
    return np.exp(dot(target.powers[block], state.h))


@compiled
def _draw_variances(target: Target, state: State, rng: np.random.Generator) -> None:
    for b in range(len(target.mixers)):
        if target.mixers[b]:
            scale = _scale(target, state, b)
            cap = target.caps[b] * scale**2
            for j in range(target.edges[b], target.edges[b + 1]):
                drawn = call(target.mixers[b], (state.eta[j] / scale, target.shapes[b], rng))
                # Under a cap the draw is a Metropolis proposal, as in `variances.redraw`.
                if cap == 0 or rng.random() ** 2 * (1 + cap * state.uncapped[j]) < 1 + cap * drawn:
                    state.uncapped[j] = state.psi[j] = drawn


@compiled
def _apply_caps(target: Target, state: State) -> float:
    """Set ψ as it acts at this h, and return Σ log ψ over the capped blocks."""
    total = 0.0
    for b in range(len(target.mixers)):
        if target.caps[b]:
            cap = target.caps[b] * _scale(target, state, b) ** 2
            for j in range(target.edges[b], target.edges[b + 1]):
                state.psi[j] = state.uncapped[j] / (1 + cap * state.uncapped[j])
                total += np.log(state.psi[j])
    return total


@compiled
def _prepare(target: Target, state: State, collapsed: bool) -> None:
    """Compute what `_log_density` needs of ψ and η. Only a cap makes that depend on h."""
    if not collapsed:
        for b in range(len(target.mixers)):
            state.squares[b] = 0.0
            for j in range(target.edges[b], target.edges[b + 1]):
                state.squares[b] += state.eta[j] ** 2 / state.psi[j]
        state.squares[-1] = dot(state.residual, state.residual) + target.rss
    elif len(target.gram) == 0:
        for j in range(len(state.psi)):
            set_scaled(state.scaled[j], np.sqrt(state.psi[j]), target.At[j])
        for b in range(len(target.mixers)):
            gram(state.scaled[target.edges[b] : target.edges[b + 1]], state.outer[b])


@compiled
def _log_density(target: Target, state: State, collapsed: bool) -> float:
    """log p(h | ψ, y) if `collapsed`, which leaves a factor in `state`; else log p(h | η, ψ, y)."""
    h = state.h
    total = -target.dof * h[0]
    if target.capped:
        logs = _apply_caps(target, state)
        _prepare(target, state, collapsed)
        total -= 0.0 if collapsed and len(target.gram) == 0 else 0.5 * logs
    for i in range(len(h)):
        if target.kernels[i]:
            prior = target.hyper[i]
            z = (np.exp(prior[3] * h[i]) - prior[0]) / prior[1]
            total += call(target.kernels[i], (z, prior[2])) + prior[3] * h[i]
    if collapsed and len(target.gram) == 0:
        return total + _factor_rows(target, state)
    for b in range(len(target.mixers)):
        scale = _scale(target, state, b)
        total -= (target.edges[b + 1] - target.edges[b]) * np.log(scale)
        if not collapsed:
            total -= 0.5 * state.squares[b] / scale**2
    if collapsed:
        return total + _factor_columns(target, state)
    return total - 0.5 * state.squares[-1] * np.exp(-2 * h[0])


@compiled
def _factor_columns(target: Target, state: State) -> float:
    """UᵀU = [A z]ᵀ[A z] + diag(σ²/Var η, rss). Its last pivot is the penalised RSS."""
    upper, ridge, p = state.upper, state.vector, len(state.eta)
    sigma = np.exp(state.h[0])
    for b in range(len(target.mixers)):
        ratio = (sigma / _scale(target, state, b)) ** 2
        for j in range(target.edges[b], target.edges[b + 1]):
            ridge[j] = ratio / state.psi[j]
    ridge[p] = target.rss
    for j in range(p + 1):
        set_scaled(upper[j, j:], 1.0, target.gram[j, j:])
        upper[j, j] += ridge[j]
    accurate = cholesky(upper)
    for j in range(p + 1):
        accurate &= upper[j, j] ** 2 > 1e-8 * target.gram[j, j]
    if not accurate:  # The Gram matrix has lost half the digits; rotations lose none.
        for j in range(p + 1):
            set_scaled(upper[j, j:], 0.0, target.gram[j, j:])
            upper[j, j] = np.sqrt(ridge[j])
        for i in range(len(target.z)):
            for j in range(p):
                ridge[j] = target.At[j, i]
            ridge[p] = target.z[i]
            absorb(upper, ridge)
    total = -0.5 * (upper[p, p] / sigma) ** 2
    for j in range(p):
        total -= np.log(upper[j, j] / sigma)
    return total


@compiled
def _factor_rows(target: Target, state: State) -> float:
    """UᵀU = I + A·Var η·Aᵀ/σ², the covariance of z/σ."""
    upper, whitened, sigma = state.upper, state.vector, np.exp(state.h[0])
    for b in range(len(target.mixers)):
        ratio = (_scale(target, state, b) / sigma) ** 2
        for j in range(len(upper)):
            if b:
                add_scaled(upper[j, j:], ratio, state.outer[b, j, j:])
            else:
                set_scaled(upper[j, j:], ratio, state.outer[b, j, j:])
                upper[j, j] += 1.0
    if not cholesky(upper):
        return np.nan
    total = 0.0
    for j in range(len(upper)):
        whitened[j] = target.z[j]
        total -= np.log(upper[j, j])
    forward_substitute(upper, whitened)
    return total - 0.5 * (dot(whitened, whitened) + target.rss) / sigma**2


@compiled
def _slice(
    target: Target,
    state: State,
    rng: np.random.Generator,
    i: int,
    collapsed: bool,
    height: float,
    tune: bool,
) -> float:
    """Update h[i] by slice sampling with shrinkage (Neal 2003); return the new log density."""
    widths = state.widths[int(collapsed)]
    here, level = state.h[i], height - rng.standard_exponential()
    low = here - widths[i] * rng.random()
    high = low + widths[i]
    for attempt in range(100):
        state.h[i] = low + (high - low) * rng.random() if attempt < 99 else here
        height = _log_density(target, state, collapsed)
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
def _draw_coefficients(target: Target, state: State, rng: np.random.Generator) -> None:
    """Draw η given ψ and h, from the factor that the last `_log_density` left."""
    eta, sigma = state.eta, np.exp(state.h[0])
    if len(target.gram):
        for j in range(len(eta)):
            eta[j] = state.upper[j, -1] + sigma * rng.standard_normal()
        back_substitute(state.upper, eta)
        return
    # A draw from the prior, moved to agree with the data (Bhattacharya et al. 2016).
    gap = state.vector
    for i in range(len(gap)):
        gap[i] = target.z[i] - sigma * rng.standard_normal()
    for b in range(len(target.mixers)):
        scale = _scale(target, state, b)
        for j in range(target.edges[b], target.edges[b + 1]):
            eta[j] = scale * np.sqrt(state.psi[j]) * rng.standard_normal()
            add_scaled(gap, -eta[j], target.At[j])
    forward_substitute(state.upper, gap)
    back_substitute(state.upper, gap)
    for b in range(len(target.mixers)):
        ratio = (_scale(target, state, b) / sigma) ** 2
        for j in range(target.edges[b], target.edges[b + 1]):
            eta[j] += ratio * state.psi[j] * dot(target.At[j], gap)
