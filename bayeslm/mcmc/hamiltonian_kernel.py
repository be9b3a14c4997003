"""One sweep of `hmc`: Metropolis steps for the hyperparameters h, and a trajectory for θ.

Every prior is Normal given its local variances ψ, so θ's conditional posterior has no kink. A sweep
is Metropolis-within-Gibbs, and each of its parts leaves the posterior invariant:

1. Draw ψ given θ and h.
2. Update each unknown entry of h by random-walk Metropolis, in one or more of the three ways below.
   Interweaving them lets a scale mix whether the data are strong or weak (Yu and Meng 2011).
3. Move θ along a leapfrog trajectory, and accept the end by its change in energy (Neal 2011). The
   mass matrix depends on ψ and h, which stay fixed meanwhile, and never on θ.

The three updates of h differ in what they hold fixed:

- A centred update holds θ. It suits a scale whose coefficients the data determine well.
- A non-centred update holds θ's distance from the prior's centre, in prior sds. It suits weak data.
- A transport update holds θ's standardised residual from a Gaussian approximation of its
  conditional posterior (Kleppe 2019). It suits the cases between.

The last two move θ with h by an invertible map, whose Jacobian enters the acceptance ratio. A poor
approximation therefore lowers the acceptance rate, and does not bias the draws.

All chains move together, as the rows of each array. `VectorisedModel` defines θ and h.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslm.mcmc.levels import separated_levels
from bayeslm.mcmc.metric import Curvature, GaussianApproximation, Mass
from bayeslm.mcmc.variances import redraw
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.parameters import Positive

CENTRED, NON_CENTRED, TRANSPORT = range(3)
"""The three updates of an entry of h, which the module's docstring defines."""


@dataclass
class State:
    theta: np.ndarray
    h: np.ndarray
    psi: np.ndarray
    """Local variances. They stay at 1 under a Normal prior."""
    step_sizes: np.ndarray
    """The sizes of the Metropolis steps, as updates × entries of h."""
    log_likelihood: np.ndarray | None = None
    """The log likelihood, while it is known."""


def _selector(columns: np.ndarray) -> slice | np.ndarray:
    """Return the columns as a slice if they are adjacent, which NumPy applies much faster."""
    return slice(columns[0], columns[-1] + 1) if np.all(np.diff(columns) == 1) else columns


class Kernel:
    """The updates of a sweep, for a model without group effects.

    `trajectory_model` gives the gradients, perhaps in single precision. The leapfrog is reversible
    and keeps volume whatever their error, and the energy that accepts it is computed in double
    precision.
    """

    def __init__(self, model: VectorisedModel, rng: np.random.Generator):
        self.model, self.trajectory_model, self.rng, self.problem = model, model, rng, model.problem
        self.blocks = [(block, _selector(block.columns)) for block in model.problem.penalised]
        self.has_mixtures = any(block.prior.draw_variance for block, _ in self.blocks)
        self.loc = self.problem.loc
        self.approximation: GaussianApproximation | None = None
        self.exact_mass = False
        self.sigma_on_shape = 0.0
        """The slope of log σ on the log shape. A proposal for the shape moves σ along that line."""
        # Without a slab the priors' densities are known, so centred updates integrate ψ out.
        known = self.has_mixtures and all(np.isinf(block.prior.cap) for block, _ in self.blocks)
        self.marginalised = [i for i in model.unknowns if i > 1 and known]
        self.levels = separated_levels(self.problem)
        self.moves = [(i, CENTRED) for i in model.free if i not in self.marginalised]
        self.moves += [(i, NON_CENTRED) for i in model.free if i > 1]

    def precision(self, state: State, h: np.ndarray) -> np.ndarray:
        """Return each coefficient's prior precision given ψ and h. It is 0 under a flat prior."""
        precision = np.zeros(state.theta.shape)
        for (block, at), spread in zip(self.blocks, self.model.prior_scales(h), strict=True):
            precision[:, at] = block.precision(spread, state.psi[:, at])
        return precision

    def precision_operator(self, state: State, h: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function that multiplies by the prior's precision matrix."""
        return self.precision(state, h).__mul__

    def log_prior(self, state: State, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """log p(θ | ψ, h) + log p(h)."""
        total = self.model.log_hyperprior(h)
        for (block, at), spread in zip(self.blocks, self.model.prior_scales(h), strict=True):
            precision = block.precision(spread, state.psi[:, at])
            squares = precision * (theta[:, at] - self.loc[at]) ** 2
            total = total + 0.5 * (np.log(precision) - squares).sum(axis=1)
        return total

    def rescaled(self, state: State, h: np.ndarray) -> np.ndarray:
        """Return the θ that is as many prior sds from the centre under `h` as it is now."""
        before, after = (self.precision(state, at) for at in (state.h, h))
        return self.loc + (state.theta - self.loc) * np.where(after > 0, np.sqrt(before / after), 1)

    def mass(self, state: State, h: np.ndarray) -> Mass:
        """Return the mass matrix, which approximates θ's posterior precision given ψ and h."""
        assert self.approximation is not None
        curvature = self.approximation.curvature
        form = curvature.exact_mass if self.exact_mass else curvature.mass
        return form(self.precision(state, h), self.approximation.weight(h))

    def move_coefficients(
        self, state: State, mass: Mass, step: np.ndarray, steps: int
    ) -> np.ndarray:
        """One leapfrog trajectory for each chain (Neal 2011). Returns the errors in energy."""
        rough, loc = self.trajectory_model, self.loc
        precision_times = self.precision_operator(state, state.h)
        theta = state.theta.copy()
        if state.log_likelihood is None:
            state.log_likelihood = self.model.log_likelihood_at(theta, state.h)

        def gradient() -> np.ndarray:
            return rough.score_at(theta, state.h) - precision_times(theta - loc)

        def energy(momentum: np.ndarray, velocity: np.ndarray) -> np.ndarray:
            prior = precision_times(theta - loc) * (theta - loc)
            return 0.5 * (momentum * velocity + prior).sum(axis=1)

        noise = self.rng.standard_normal(theta.shape)
        velocity = mass.power(-1.0, dtype=rough.dtype if mass.single_suffices else np.float64)
        momentum, step_size = mass.power(0.5)(noise), step / mass.g
        before = energy(noise, noise) - state.log_likelihood
        momentum += 0.5 * step_size * gradient()
        for left in range(steps - 1, -1, -1):
            theta += step_size * velocity(momentum)
            momentum += (step_size if left else 0.5 * step_size) * gradient()
        log_likelihood = self.model.log_likelihood_at(theta, state.h)
        error = energy(momentum, mass.power(-1.0)(momentum)) - log_likelihood - before
        error[np.isnan(error)] = np.inf
        accepted = error < self.rng.standard_exponential(len(error))
        state.theta[accepted] = theta[accepted]
        state.log_likelihood[accepted] = log_likelihood[accepted]
        return error

    def move_variances(self, state: State) -> None:
        """Draw the local variances ψ given θ and h."""
        if not self.has_mixtures:
            return
        for (block, at), spread in zip(self.blocks, self.model.prior_scales(state.h), strict=True):
            state.psi[:, at] = redraw(block, state.theta[:, at], spread, state.psi[:, at], self.rng)

    def move_scales(self, state: State, tuning: float) -> None:
        """Update the separated levels, ψ and each unknown in h. `tuning` is the adaptation rate."""
        for levels in self.levels:
            levels.move(state.theta, state.psi, state.h, self.rng)
            state.log_likelihood = None
        if self.model.free and state.log_likelihood is None:
            state.log_likelihood = self.model.log_likelihood_at(state.theta, state.h)
        for i in self.marginalised:
            self._metropolis(state, i, CENTRED, tuning)
        self.move_variances(state)
        for i, update in self.moves:
            self._metropolis(state, i, update, tuning)

    def _metropolis(self, state: State, i: int, update: int, tuning: float) -> None:
        """Make a few Metropolis steps in h[i] by one kind of update."""
        assert state.log_likelihood is not None

        def non_centred(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return self.rescaled(state, h), self.model.log_hyperprior(h)

        def centred(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if i not in self.marginalised:
                return state.theta, self.log_prior(state, state.theta, h)
            prior = self.problem.log_prior(state.theta, np.exp(h[:, 0]), np.exp(h[:, 2:].T))
            return state.theta, prior + self.model.log_hyperprior(h)

        # Each maps h to the new θ, and to the log prior plus the log Jacobian there.
        follow: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
        if update == NON_CENTRED:  # The Jacobian cancels the change in θ's prior density.
            follow, current = non_centred, self.model.log_hyperprior(state.h)
        else:
            follow = self._transport(state) if update == TRANSPORT else centred
            current = follow(state.h)[1]
        needs_likelihood = update != CENTRED or i < 2
        for _ in range(2 if needs_likelihood else 3):
            theta, proposed = follow(h := self.propose(state, i, update))
            log_likelihood = state.log_likelihood
            if needs_likelihood:
                log_likelihood = self.model.log_likelihood_at(theta, h)
            log_ratio = proposed - current + log_likelihood - state.log_likelihood
            accepted = self.accept(state, h, log_ratio, i, update, tuning)
            for old, new in (
                (state.theta, theta),
                (state.log_likelihood, log_likelihood),
                (current, proposed),
            ):
                old[accepted] = new[accepted]

    def _transport(self, state: State) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Return the map from h to θ = m(h) + L(h)⁻ᵀξ, with the log prior plus log Jacobian there.

        m and L·Lᵀ are θ's conditional mean and precision under the Gaussian approximation, and ξ is
        the present standardised residual. Were the approximation exact, h would move as if θ were
        integrated out.
        """
        approximation = self.approximation
        assert approximation is not None

        def conditional(h: np.ndarray) -> tuple[Mass, np.ndarray]:
            """Return L, and the approximate log posterior's gradient at the centre, over g."""
            mass = self.mass(state, h)
            distance = np.broadcast_to(approximation.centre - self.loc, mass.g.shape)
            prior = self.precision_operator(state, h)(distance)
            return mass, (approximation.weight(h) * approximation.score - prior) / mass.g

        start, gradient = conditional(state.h)
        xi = start.power(0.5, -0.5)((state.theta - approximation.centre) * start.g, -gradient)

        def follow(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mass, theta = start, state.theta
            if h is not state.h:
                mass, gradient = conditional(h)
                theta = approximation.centre + mass.power(-0.5, -1.0)(xi, gradient) / mass.g
            return theta, self.log_prior(state, theta, h) - mass.log_determinant

        return follow

    def propose(self, state: State, i: int, update: int) -> np.ndarray:
        """Return h with a symmetric step in h[i].

        A step of nearly fixed length mixes better than a Normal one (Yang and Rodríguez 2013).
        """
        h, jump = state.h.copy(), self.rng.standard_normal(len(state.h))
        h[:, i] += (step := state.step_sizes[update, i] * (np.sign(jump) + 0.3 * jump))
        if i == 1:
            h[:, 0] += self.sigma_on_shape * step
        return h

    def accept(
        self, state: State, h: np.ndarray, log_ratio: np.ndarray, i: int, update: int, tuning: float
    ) -> np.ndarray:
        """Accept or reject each chain's proposal, and adapt the step size to accept a third."""
        accepted = -log_ratio < self.rng.standard_exponential(len(h))
        state.h[accepted] = h[accepted]
        if tuning:
            state.step_sizes[update, i] *= np.exp(tuning * (accepted.mean() - 0.33))
        return accepted

    def curvature(self, information: np.ndarray, precision: np.ndarray) -> Curvature:
        """Decompose the posterior's curvature at these rows' information and prior precisions."""
        weights = self.problem.row_weights * information
        moving = np.arange(len(precision)) >= self.problem.size
        for block, at in self.blocks:
            fixed = not (isinstance(block.scale, Positive) or block.prior.sigma_power)
            moving[at] = bool(block.prior.draw_variance) or not fixed
        weights = weights + 1e-12 * weights.mean()
        return Curvature(self.problem, weights, precision, moving)
