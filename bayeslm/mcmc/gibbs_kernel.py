"""One sweep of the Gibbs sampler for scale mixtures of Normals, compiled by numba.

`gibbs` describes the plain sweep, and `gibbs_layout` the notation. Drawing all of η takes a large
factorisation when there are many coefficients, and renews each local variance ψⱼ only once. A large
or sparse model's sweep therefore starts with several cheap passes, each of which does this:

1. Update each pair (ψⱼ, ηⱼ) given the others.
2. Update h given η.
3. Choose the active block, which is the coefficients of greatest variance ratio.
4. Update h with the active block integrated out and the other coefficients non-centred, and then
   draw the active block jointly.

The active block is chosen from ψ alone, which step 4 does not change, so choosing it keeps the step
exact. Under a sparse posterior the other coefficients hardly interact, and the draw of all of η is
skipped. `gibbs_scales.in_range` makes that decision and says why it is exact.
"""

import numpy as np

from bayeslm.mcmc.gibbs_layout import State, Target, Workspace
from bayeslm.mcmc.gibbs_scales import (
    COLLAPSED,
    CONDITIONAL,
    PARTIALLY_COLLAPSED,
    draw_scales,
    in_range,
    regularised,
    set_scales,
)
from bayeslm.mcmc.native import (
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
        draw_scales(target, state, state.active, rng, CONDITIONAL, tune)
        if target.active_size:
            _choose_active(target, state, tune)
        if in_range(target, state, PARTIALLY_COLLAPSED):
            _set_active_apart(target, state)
            draw_scales(target, state, state.active, rng, PARTIALLY_COLLAPSED, tune)
            _draw_active(target, state, rng)
    if not target.passes:
        for j in range(len(state.eta)):
            _draw_variance(target, state, rng, j)
        draw_scales(target, state, state.whole, rng, CONDITIONAL, tune)
    if not in_range(target, state, COLLAPSED):
        return
    if draw_scales(target, state, state.whole, rng, COLLAPSED, tune):
        _draw_all(target, state, rng)


@inlined
def _draw_variance(target: Target, state: State, rng: np.random.Generator, j: int) -> None:
    """Draw ψⱼ given ηⱼ. Under a slab this is a Metropolis proposal, as in `variances.redraw`."""
    b = target.block_of[j]
    draw = target.variance_draws[b, 0]
    if draw:
        drawn = call(draw, (state.eta[j] / state.scales[b], target.shapes[b], rng))
        slab = target.slab_precisions[b] * state.scales[b] ** 2
        if slab == 0 or rng.random() ** 2 * (1 + slab * state.raw_psi[j]) < 1 + slab * drawn:
            state.raw_psi[j] = state.psi[j] = drawn


@compiled
def _draw_singly(target: Target, state: State, rng: np.random.Generator) -> None:
    """Update each pair (ψⱼ, ηⱼ) given the others, at a cost of O(rows) each.

    With ηⱼ integrated out, ψⱼ has the likelihood √κ·exp(−κz²/2), where z is the z-score of ηⱼ and
    κ = 1/(1 + variance ratio) is its shrinkage factor. Where that likelihood is weak, Metropolis
    proposals from the prior renew ψⱼ at once. A coefficient that may be noise or a signal needs
    many to cross between the two.
    """
    sigma = np.exp(state.h[0])
    for b, scale in enumerate(state.scales):
        ratio, slab = (scale / sigma) ** 2, target.slab_precisions[b] * scale**2
        draw = target.variance_draws[b, 1]  # From the prior.
        for j in range(target.edges[b], target.edges[b + 1]):
            old, length = state.eta[j], target.squared_norms[j]
            unit = ratio * length  # The variance ratio at ψⱼ = 1.
            if unit > 1:
                _draw_variance(target, state, rng, j)
            score = dot(target.At[j], state.residual) + length * old
            if draw and unit <= 1:
                z2 = score**2 / (length * sigma**2 + 1e-300)
                if z2 > 9:
                    _draw_variance(target, state, rng, j)
                kappa = 1 / (1 + unit * regularised(state.raw_psi[j], slab))
                for _ in range(_tries(z2)):
                    drawn = call(draw, (None, target.shapes[b], rng))
                    proposed = 1 / (1 + unit * regularised(drawn, slab))
                    if rng.random() ** 2 * kappa < proposed * np.exp(z2 * (kappa - proposed)):
                        state.raw_psi[j], kappa = drawn, proposed
            state.psi[j] = psi = regularised(state.raw_psi[j], slab)
            share = ratio * psi / (1 + unit * psi)
            state.eta[j] = share * score + sigma * np.sqrt(share) * rng.standard_normal()
            add_scaled(state.residual, old - state.eta[j], target.At[j])


@inlined
def _tries(z2: float) -> int:
    """Return how many proposals from the prior suit a squared z-score. A clear signal gets none."""
    return 1 if z2 < 3.4 else 0 if z2 > 30 else int(min(np.exp(z2 / 2 - 1), 30.0))


@compiled
def _choose_active(target: Target, state: State, tune: bool) -> None:
    """Find the coefficients of greatest variance ratio, and total the variances of the rest.

    The ranking uses the scales that the warm-up left, because it must not depend on h.
    """
    columns, ranked, k = state.active.columns, state.active.vector, target.active_size
    for b, scale in enumerate(state.scales):
        state.inactive_variances[b] = 0.0
        if tune:
            state.typical_variances[b] = scale**2
    for j, b in enumerate(target.block_of):
        ratio = state.typical_variances[b] * state.raw_psi[j] * target.squared_norms[j]
        place, inactive = min(j, k), j
        if place < k or ratio > ranked[k - 1]:
            inactive, place = (columns[k - 1], k - 1) if place == k else (-1, place)
            while place and ratio > ranked[place - 1]:
                columns[place], ranked[place] = columns[place - 1], ranked[place - 1]
                place -= 1
            columns[place], ranked[place] = j, ratio
        if inactive >= 0:
            variance = state.raw_psi[inactive] * target.squared_norms[inactive]
            state.inactive_variances[target.block_of[inactive]] += variance


@inlined
def _set_active_apart(target: Target, state: State) -> None:
    """Take the active block out of η and the residual. Replace the rest by η/t, and fit them."""
    active, middle = state.active, target.block_of[len(state.eta) // 2]
    for a, j in enumerate(active.columns):
        add_scaled(state.residual, state.eta[j], target.At[j])
        state.eta[j] = 0.0
        for c in range(a, target.active_size):
            active.gram[a, c] = dot(target.At[j], target.At[active.columns[c]])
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
def _draw_active(target: Target, state: State, rng: np.random.Generator) -> None:
    """Undo `_set_active_apart` at the new h, and draw the active block's coefficients."""
    for j, b in enumerate(target.block_of):
        state.eta[j] *= state.scales[b]
    _draw_from(state.active, state, rng)
    set_scaled(state.residual, 1.0, state.active.z)
    for j in state.active.columns:
        add_scaled(state.residual, -state.eta[j], target.At[j])


@inlined
def _draw_from(work: Workspace, state: State, rng: np.random.Generator) -> None:
    """Draw a workspace's coefficients from the Cholesky factor that `draw_scales` left in it."""
    drawn, sigma = work.vector[:-1], np.exp(state.h[0])
    for a in range(len(drawn)):
        drawn[a] = work.upper[a, -1] + sigma * rng.standard_normal()
    back_substitute(work.upper, drawn)
    for a, j in enumerate(work.columns):
        state.eta[j] = drawn[a]


@inlined
def _draw_all(target: Target, state: State, rng: np.random.Generator) -> None:
    """Draw η given ψ and h."""
    if len(target.gram):
        _draw_from(state.whole, state, rng)
        return
    # Draw from the prior, and move the draw to agree with the data (Bhattacharya et al. 2016).
    eta, sigma, residual = state.eta, np.exp(state.h[0]), state.whole.vector
    for i in range(len(residual)):
        residual[i] = target.z[i] - sigma * rng.standard_normal()
    for j, b in enumerate(target.block_of):
        eta[j] = state.scales[b] * np.sqrt(state.psi[j]) * rng.standard_normal()
        add_scaled(residual, -eta[j], target.At[j])
    forward_substitute(state.whole.upper, residual)
    back_substitute(state.whole.upper, residual)
    for j, b in enumerate(target.block_of):
        eta[j] += (state.scales[b] / sigma) ** 2 * state.psi[j] * dot(target.At[j], residual)
