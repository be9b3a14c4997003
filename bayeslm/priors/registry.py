"""Priors by name, for saved fits."""

from bayeslm.priors.base import Prior
from bayeslm.priors.bounded_flat import BoundedFlat
from bayeslm.priors.flat import Flat
from bayeslm.priors.horseshoe import Horseshoe
from bayeslm.priors.inverse_gamma import InverseGamma
from bayeslm.priors.jeffreys import Jeffreys
from bayeslm.priors.laplace import Laplace
from bayeslm.priors.normal import Normal
from bayeslm.priors.student_t import StudentT

PRIORS: dict[str, type[Prior]] = {
    prior.__name__: prior
    for prior in (BoundedFlat, Flat, Horseshoe, InverseGamma, Jeffreys, Laplace, Normal, StudentT)
}
