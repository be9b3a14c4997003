"""Pólya-Gamma draws, given which a logistic likelihood is Normal in η."""

import math

import numpy as np

_SPLIT = 0.64


def draw(eta: float, rng: np.random.Generator) -> float:
    """ω ~ PG(1, η), by the exact rejection method of Polson, Scott and Windle (2013).

    4ω is proposed from an inverse Gaussian below `_SPLIT` and an exponential above it. Its density
    is an alternating series, whose partial sums settle the acceptance. numba compiles this.
    """
    z, t = abs(eta) / 2, _SPLIT
    if not math.isfinite(z):
        return math.nan
    rate, above = math.pi**2 / 8 + z * z / 2, 0.0
    if z < 20:  # Beyond it, the exponential part's share is under 1e-40.
        below = math.exp(-z) * math.erfc((1 - t * z) / math.sqrt(2 * t))
        below += math.exp(z) * math.erfc((1 + t * z) / math.sqrt(2 * t))
        above = 1 / (1 + below * 2 * rate / math.pi * math.exp(rate * t))
    while True:
        x = math.inf
        if rng.random() < above:
            x = t + rng.standard_exponential() / rate
        elif z * t > 1:
            while x > t:
                x = rng.wald(1 / z, 1.0)
        else:
            while x > t or rng.standard_exponential() < z * z * x / 2:
                e = rng.standard_exponential()
                x = t / (1 + t * e) ** 2 if t * e * e < 2 * rng.standard_exponential() else math.inf
        decay = math.pi**2 * x / 2 if x > t else 2 / x
        level, total, n = rng.random(), 1.0, 0
        while n == 0 or (level > total) == (n % 2 == 1):
            n += 1
            total += (-1) ** n * (2 * n + 1) * math.exp(-n * (n + 1) * decay)
        if n % 2:
            return x / 4
