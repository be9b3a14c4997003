"""The joint test (Geweke 2004), and a step of each sampler in the form that it takes.

Parameters are drawn from the prior, and a response is simulated from each draw. The parameters are
then a draw from the posterior of that response, and a correct step leaves them so. Every function
of the parameters and the response therefore has the same mean after the step as before it.

A step is a function `step(problem, theta, h, rng)` that returns the new θ and h. Both are laid out
as in `VectorisedModel`.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

import bayeslm as blm
from bayeslm.mcmc import augmented, gibbs, gibbs_kernel
from bayeslm.mcmc.base import silent
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.direct import Direct
from bayeslm.mcmc.group_kernel import GroupKernel
from bayeslm.mcmc.hamiltonian_kernel import CENTRED, NON_CENTRED, Kernel, State
from bayeslm.mcmc.metric import GaussianApproximation
from bayeslm.mcmc.variances import redraw
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.parameters import Positive, columns_of
from bayeslm.spec.simulate import draw_prior

LIMIT = 4.5
"""The largest |t| that a correct step may give."""


def problem_of(model, hyperprior_sd):
    """The model's problem with a half-Normal prior on each learned scale, to keep the data tame."""
    problem, prior = model.declaration.problem, Positive(blm.Normal(scale=hyperprior_sd))
    blocks = (
        replace(b, scale=prior) if isinstance(b.scale, Positive) else b for b in problem.blocks
    )
    return replace(problem, blocks=tuple(blocks))


def joint_scores(problem, step, replications):
    """|t| of the mean change that `step` makes in each of many functions."""
    rng, vectorised = np.random.default_rng(0), VectorisedModel(problem)
    thetas, hs = _prior_points(problem, replications, rng)
    responses = problem.family.simulate(rng, vectorised.given(vectorised.eta(thetas), hs))
    moved = []
    for theta, h, y in zip(thetas, hs, responses, strict=True):
        given_y = replace(problem, y=y)
        if problem.family.least_squares:
            given_y = given_y.refactorised()
        moved.append(step(given_y, theta.copy(), h.copy(), rng))
    after = _features(vectorised, responses, *map(np.array, zip(*moved, strict=True)))
    changes = after - _features(vectorised, responses, thetas, hs)
    return np.abs(stats.ttest_1samp(changes, 0).statistic)


def _prior_points(problem, count, rng):
    drawn = draw_prior(problem, count, rng)
    theta = [problem.parameters(drawn.beta[0])]
    h = [np.log(np.column_stack([drawn.sigma[0], drawn.shape[0], drawn.scales[0]]))]
    if problem.groups:
        theta.append(drawn.effects[0])
        reported = drawn.groups[0]
        for group in problem.groups:
            assert group.width <= 2, "Past two effects, h holds partial correlations."
            sds, correlation, reported = np.split(reported, [group.width, group.size], axis=1)
            h += [np.log(sds), np.arctanh(correlation)]
    return np.hstack(theta), np.hstack(h)


def _features(vectorised, y, theta, h):
    """Replications × functions. Each is bounded or grows slowly, so that it has a variance."""
    problem, given = vectorised.problem, vectorised.given(vectorised.eta(theta), h)
    slopes, free = np.arcsinh(theta[:, 1:3]), h[:, vectorised.free]
    found = [np.arcsinh(problem.family.log_likelihood(y, given).sum(axis=1))]
    found += [slopes, slopes**2, free, free**2]
    kinds_of_coefficient = [theta[:, 1 : problem.size]]
    if problem.groups:  # The first term has an intercept and a slope, which are correlated.
        effects = theta[:, problem.size :][:, : 2 * problem.groups[0].count]
        kinds_of_coefficient.append(effects)
        product = np.tanh(np.sum(effects[:, ::2] * effects[:, 1::2], axis=1))
        found.append(product * h[:, vectorised.group_spans[0].stop - 1])
    for values in kinds_of_coefficient:
        size = np.log(np.abs(values).mean(axis=1, keepdims=True))
        found += [size, size * free]
    if problem.family.least_squares:
        found.append(np.mean(((y - given.eta) / given.noise) ** 2, axis=1))
    if 0 not in problem.flat_columns:  # Under a flat prior the intercept has no distribution.
        fit = np.arcsinh(given.eta)
        found += [np.arcsinh(theta[:, 0]) ** 2, np.mean(fit**2, axis=1)]
        if problem.family.binary:
            found.append(np.mean((2 * y - given.trials) * fit, axis=1))
    return np.column_stack(found)


def direct_step(problem, theta, h, rng):
    sampler = Direct(Collapsed.of(problem), 1, np.random.SeedSequence(rng.integers(2**62)))
    assert sampler.accurate
    return _point_of(problem, sampler.run(1, silent))


def gibbs_step(problem, theta, h, rng):
    """Three sweeps."""
    model = Collapsed.of(problem)
    target = gibbs.target_of(model)
    state = gibbs.empty_state(target)
    _place(state, model, theta, h, rng)
    eta, hs = np.empty((1, len(state.eta))), np.empty((1, len(state.h)))
    gibbs_kernel.advance(target, state, rng, 3, False, eta, hs)
    return _point_of(problem, model.draws(eta[None], hs[None], rng))


def augmented_step(problem, theta, h, rng, draw=None):
    """Three sweeps. `draw` replaces the Pólya-Gamma draw."""
    latent = problem.family.latent(problem.y, problem.row_weights, problem.trials_or_one)
    layout = augmented.Layout(problem, latent._replace(draw=draw or latent.draw))
    chain = augmented.Chain(layout, rng)
    _place(chain.state, layout.model, theta, h, rng)
    chain.fit = chain.state.eta @ layout.At
    for _ in range(3):
        theta, log_scales = np.split(chain.sweep(False), [problem.size])
    return theta, np.r_[h[:2], log_scales]


def _place(state, model, theta, h, rng):
    """Put a Gibbs chain at θ and h, with its local variances drawn given them."""
    problem, start = model.problem, 0
    state.eta[:] = (theta - problem.loc)[columns_of(problem.penalised)] / model.size
    state.h[:], state.widths[:] = np.delete(h, 1), 3.0
    for block, scale in zip(problem.penalised, np.exp(model.powers @ state.h), strict=True):
        at = slice(start, start := start + len(block.columns))
        # Under a slab `redraw` is a Metropolis step, which has to be repeated to forget its start.
        for _ in range(40 if np.isfinite(block.prior.cap) else 1):
            state.raw_psi[at] = redraw(
                block, theta[block.columns], scale * model.size[at], state.raw_psi[at], rng
            )


def _point_of(problem, draws):
    h = np.log([draws.sigma.item(), 1.0, *draws.scales[0, 0]])
    return problem.parameters(draws.beta[0, 0]), h


def hamiltonian_step(problem, sweeps, update=None):
    """Return a step of `sweeps` sweeps, which updates every scale by one `update` if that is given.

    Its Gaussian approximation is arbitrary, because the updates must be exact however poor it is.
    """
    kind, size = GroupKernel if problem.groups else Kernel, problem.size + problem.effects
    rng = np.random.default_rng(1)
    curvature = kind(VectorisedModel(problem), rng).curvature(
        np.ones(len(problem.y)), np.ones(size)
    )
    approximation = GaussianApproximation(
        curvature, *rng.normal(0, 0.2, (2, size)), lambda h: np.exp(-h[:, :1])
    )

    def step(problem, theta, h, rng):
        kernel = kind(VectorisedModel(problem), rng)
        kernel.approximation = approximation
        if update is not None:
            moves = [
                (i, CENTRED if i < 2 and update == NON_CENTRED else update)
                for i in kernel.model.free
            ]
            kernel.moves = [
                (i, w) for i, w in moves if w != CENTRED or i not in kernel.marginalised
            ]
        state = State(theta[None], h[None], np.ones((1, size)), np.full((3, len(h)), 0.6))
        with np.errstate(all="ignore"):
            for _ in range(sweeps):
                kernel.move_scales(state, 0.0)
                mass = kernel.mass(state, state.h)
                kernel.move_coefficients(state, mass, np.full((1, 1), 0.4), 3)
        return state.theta[0], state.h[0]

    return step
