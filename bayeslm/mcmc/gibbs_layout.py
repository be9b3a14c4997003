"""A Gaussian model and a chain's state, as the arrays that the Gibbs kernel works on.

The notation is that of `Collapsed`. In block b, ηⱼ ~ N(0, ψⱼ·t²), where t = exp(powers[b]·h) is the
block's scale and ψⱼ is a local variance. A slab of sd c regularises the variance v = ψⱼ·t² to
1/(1/v + 1/c²) (Piironen and Vehtari 2017).

A coefficient's variance ratio is ψⱼ·t²·‖Aⱼ‖²/σ²: its prior variance over the variance of its
least-squares estimate. Where that is small the prior holds the coefficient near zero, and it hardly
interacts with others.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayeslm.mcmc import native
from bayeslm.mcmc.collapsed import Collapsed


class Target(NamedTuple):
    """The posterior, and the plan of a sweep."""

    At: np.ndarray
    z: np.ndarray
    gram: np.ndarray  # of [A z]; empty when the sampler works in the rows' dimension
    squared_norms: np.ndarray  # of the columns of A
    rss: float
    dof: float
    edges: np.ndarray  # block b is edges[b] : edges[b + 1]
    block_of: np.ndarray  # each coefficient's block
    powers: np.ndarray
    variance_draws: np.ndarray  # addresses of each block's two draws of ψ, or 0
    shapes: np.ndarray
    slab_precisions: np.ndarray  # each block's 1/c², or 0 if it has no slab
    has_slab: bool
    kernels: np.ndarray  # each entry of h: its prior's `log_kernel`, or 0 if it is fixed
    hyper: np.ndarray  # each entry of h: its prior's loc, scale, shape and power
    collapse: np.ndarray  # each entry of h: whether η is integrated out to draw it
    passes: int  # of single-coefficient updates in each sweep
    active_size: int  # how many coefficients the active block has
    collapse_above: float  # the inactive variance ratio above which all of η is drawn
    partial_below: float  # the one below which the active block is drawn


class Workspace(NamedTuple):
    """Arrays for integrating out some coefficients, given z less the fit of the others."""

    columns: np.ndarray
    z: np.ndarray
    gram: np.ndarray
    upper: np.ndarray
    vector: np.ndarray


class State(NamedTuple):
    """One chain's position and its work space."""

    eta: np.ndarray
    psi: np.ndarray  # the local variances, regularised by any slab
    raw_psi: np.ndarray  # the same before the slab
    h: np.ndarray
    widths: np.ndarray  # of the slice sampler, for each update of h
    typical_variances: np.ndarray  # each block's t², as the warm-up left it
    scales: np.ndarray  # each block's t, at the last h that was tried
    squares: np.ndarray  # Σ η²/ψ in each block, then the RSS
    residual: np.ndarray
    whole: Workspace
    scaled: np.ndarray  # √ψ·Aᵀ
    outer: np.ndarray  # A·diag(ψ)·Aᵀ of each block
    active: Workspace
    inactive_variances: np.ndarray  # Σ ψⱼ·‖Aⱼ‖² in each block, outside the active block
    fits: np.ndarray  # A·η/t of each block, outside the active block


def _is_wide(model: Collapsed) -> bool:
    return 0 < len(model.A) < 0.7 * model.A.shape[1]


def _is_tall(model: Collapsed) -> bool:
    return model.dof >= 8 * model.A.shape[1]


def plan(model: Collapsed) -> tuple[int, int]:
    """Return the number of passes in a sweep, and the size of the active block.

    At that size, drawing the block costs about as much as a pass.
    """
    rows, p = model.A.shape
    has_spike = not model.problem.has_mode  # which makes ψ slow to follow η
    if _is_wide(model) or (p > 32 and (has_spike or not _is_tall(model))):
        return 5, min(int(1.2 * np.sqrt(p)), rows // 2)
    return (5 if has_spike else 0), 0


def target_of(model: Collapsed) -> Target:
    """Lay a model out for the kernel."""
    A, z = model.A, model.z
    if _is_wide(model):
        # Pivoting confines a very large column to one row, where a Cholesky factor can bear it.
        Q, upper, order = linalg.qr(A, mode="economic", pivoting=True, check_finite=False)
        A, z, gram = upper[:, np.argsort(order)], z @ Q, np.zeros((0, 0))
    else:
        table = np.column_stack([A, z])
        gram = np.ascontiguousarray(table.T @ table)
    blocks, count = model.problem.penalised, model.powers.shape[1]
    kernels, hyper = np.zeros(count, np.intp), np.zeros((count, 4))
    for i, unknown in model.unknowns.items():
        kernels[i] = native.address(unknown.prior.log_kernel, native.LOG_KERNEL)
        hyper[i] = *unknown.prior.standard, unknown.power
    sizes = [len(block.columns) for block in blocks]
    starts = np.cumsum([0, *sizes])
    slab_precisions = np.array(
        [b.cap_precision[0] * model.size[j] ** 2 for b, j in zip(blocks, starts, strict=False)],
        float,
    )
    passes, active_size = plan(model)
    variance_draws = np.zeros((len(blocks), 2), np.intp)
    for draw, block in zip(variance_draws, blocks, strict=True):
        if (prior := block.prior).draw_variance:
            draw[0] = native.address(prior.draw_variance, native.DRAW_VARIANCE)
            draw[1] = passes and native.address(prior.standard_variances, native.PRIOR_VARIANCE)
    return Target(
        At=np.ascontiguousarray(A.T),
        z=np.ascontiguousarray(z),
        gram=gram,
        squared_norms=np.sum(A**2, axis=0),
        rss=float(model.rss),
        dof=float(model.dof),
        edges=starts,
        block_of=np.repeat(np.arange(len(blocks)), sizes),
        powers=model.powers,
        variance_draws=variance_draws,
        shapes=np.array([block.prior.standard[2] for block in blocks], float),
        slab_precisions=slab_precisions,
        has_slab=bool(slab_precisions.any()),
        kernels=kernels,
        hyper=hyper,
        # With many rows for each coefficient, σ hardly depends on η: the cheap update will do.
        collapse=np.r_[not _is_tall(model), np.ones(count - 1, bool)],
        passes=passes,
        active_size=active_size,
        collapse_above=3.0 * active_size,
        partial_below=5.0 * active_size,
    )


def empty_state(target: Target) -> State:
    """A state at η = 0 and h = 0, with its work space."""
    p, rows = target.At.shape
    blocks, count = target.powers.shape
    wide, k = len(target.gram) == 0, target.active_size

    def factor(columns: int, gram: np.ndarray, side: int) -> Workspace:
        return Workspace(
            np.arange(columns), target.z.copy(), gram, np.zeros((side, side)), np.zeros(side)
        )

    return State(
        eta=np.zeros(p),
        psi=np.ones(p),
        raw_psi=np.ones(p),
        h=np.zeros(count),
        widths=np.ones((3, count)),
        typical_variances=np.ones(blocks),
        scales=np.ones(blocks),
        squares=np.zeros(blocks + 1),
        residual=np.zeros(rows),
        whole=factor(p, target.gram, rows if wide else len(target.gram)),
        scaled=np.zeros((p * wide, rows)),
        outer=np.zeros((blocks * wide, rows, rows)),
        active=factor(k, np.zeros((k + 1, k + 1)), k + 1),
        inactive_variances=np.zeros(blocks),
        fits=np.zeros((blocks, rows)),
    )
