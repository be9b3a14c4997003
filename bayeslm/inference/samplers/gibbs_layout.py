"""A Gaussian model and a chain's state, as the arrays that the Gibbs kernel works on.

In the notation of `Collapsed`, ηⱼ ~ N(0, ψⱼ·t²) with t = exp(powers[b]·h) in block b. A
coefficient's load is ψⱼ·t²·‖Aⱼ‖²/σ²: its prior variance, in squared standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayeslm.inference.samplers import native
from bayeslm.inference.samplers.collapsed import Collapsed


class Target(NamedTuple):
    """The posterior, and the plan of a sweep."""

    At: np.ndarray
    z: np.ndarray
    gram: np.ndarray  # of [A z]; empty when the sampler works in the rows' dimension
    lengths: np.ndarray  # squared, of the columns of A
    rss: float
    dof: float
    edges: np.ndarray  # block b is edges[b] : edges[b + 1]
    owners: np.ndarray  # each coefficient's block
    powers: np.ndarray
    mixers: np.ndarray  # each block's `draw_variance` and `standard_variances`, or 0
    shapes: np.ndarray
    caps: np.ndarray  # each block's 1/c², if its variances v act as 1/(1/v + 1/c²); else 0
    capped: bool
    kernels: np.ndarray  # each entry of h: its prior's `log_kernel`, or 0 if it is fixed
    hyper: np.ndarray  # each entry of h: its prior's loc, scale, shape and power
    collapse: np.ndarray  # each entry of h: whether η is integrated out to draw it
    passes: int  # of single-coefficient updates in each sweep
    leaders: int  # how many coefficients are drawn together after each pass
    light: float  # a total load of the other coefficients under which passes are enough
    heavy: float  # one over which drawing the leaders is not worth its cost


class Factor(NamedTuple):
    """Work space to integrate some coefficients out, given z less the fit of the others."""

    columns: np.ndarray
    z: np.ndarray
    gram: np.ndarray
    upper: np.ndarray
    vector: np.ndarray


class State(NamedTuple):
    """One chain's position and its work space."""

    eta: np.ndarray
    psi: np.ndarray  # as they act, after any cap
    uncapped: np.ndarray
    h: np.ndarray
    widths: np.ndarray  # of the slice sampler, for each way to draw h
    usual: np.ndarray  # each block's t², as the warm-up left it
    scales: np.ndarray  # each block's t, at the last h that was tried
    squares: np.ndarray  # Σ η²/ψ in each block, then the RSS
    residual: np.ndarray
    whole: Factor
    scaled: np.ndarray  # √ψ·Aᵀ
    outer: np.ndarray  # A·diag(ψ)·Aᵀ of each block
    lead: Factor
    loads: np.ndarray  # Σ ψⱼ·‖Aⱼ‖² in each block, without the leaders
    fits: np.ndarray  # A·η/t of each block, without the leaders


def _is_wide(model: Collapsed) -> bool:
    return 0 < len(model.A) < 0.7 * model.A.shape[1]


def _is_tall(model: Collapsed) -> bool:
    return model.dof >= 8 * model.A.shape[1]


def plan(model: Collapsed) -> tuple[int, int]:
    """How many passes a sweep has, and how many leaders: so many cost about as much as a pass."""
    rows, p = model.A.shape
    spiked = not model.problem.has_mode  # which makes ψ slow to follow η
    if _is_wide(model) or (p > 32 and (spiked or not _is_tall(model))):
        return 5, min(int(1.2 * np.sqrt(p)), rows // 2)
    return 5 * spiked, 0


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
    caps = np.array(
        [b.cap_precision[0] * model.size[j] ** 2 for b, j in zip(blocks, starts, strict=False)],
        float,
    )
    passes, leaders = plan(model)
    mixers = np.zeros((len(blocks), 2), np.intp)
    for mixer, block in zip(mixers, blocks, strict=True):
        if (prior := block.prior).draw_variance:
            mixer[0] = native.address(prior.draw_variance, native.DRAW_VARIANCE)
            mixer[1] = passes and native.address(prior.standard_variances, native.PRIOR_VARIANCE)
    return Target(
        At=np.ascontiguousarray(A.T),
        z=np.ascontiguousarray(z),
        gram=gram,
        lengths=np.sum(A**2, axis=0),
        rss=float(model.rss),
        dof=float(model.dof),
        edges=starts,
        owners=np.repeat(np.arange(len(blocks)), sizes),
        powers=model.powers,
        mixers=mixers,
        shapes=np.array([block.prior.standard[2] for block in blocks], float),
        caps=caps,
        capped=bool(caps.any()),
        kernels=kernels,
        hyper=hyper,
        # With many rows for each coefficient, σ hardly depends on η: the cheap update will do.
        collapse=np.r_[not _is_tall(model), np.ones(count - 1, bool)],
        passes=passes,
        leaders=leaders,
        light=3.0 * leaders,
        heavy=5.0 * leaders,
    )


def empty_state(target: Target) -> State:
    """A state at η = 0 and h = 0, with its work space."""
    p, rows = target.At.shape
    blocks, count = target.powers.shape
    wide, k = len(target.gram) == 0, target.leaders

    def factor(columns: int, gram: np.ndarray, side: int) -> Factor:
        return Factor(
            np.arange(columns), target.z.copy(), gram, np.zeros((side, side)), np.zeros(side)
        )

    return State(
        eta=np.zeros(p),
        psi=np.ones(p),
        uncapped=np.ones(p),
        h=np.zeros(count),
        widths=np.ones((3, count)),
        usual=np.ones(blocks),
        scales=np.ones(blocks),
        squares=np.zeros(blocks + 1),
        residual=np.zeros(rows),
        whole=factor(p, target.gram, rows if wide else len(target.gram)),
        scaled=np.zeros((p * wide, rows)),
        outer=np.zeros((blocks * wide, rows, rows)),
        lead=factor(k, np.zeros((k + 1, k + 1)), k + 1),
        loads=np.zeros(blocks),
        fits=np.zeros((blocks, rows)),
    )
