"""The shape that every sampler has."""

from collections.abc import Callable
from typing import Protocol

from bayeslm.spec.draws import Draws

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


class Unsuitable(Exception):
    """Raised by a sampler whose run shows that it would mix badly. Another can take over."""


class Sampler(Protocol):
    name: str
    reason: str
    """Why it suits the model, in a sentence."""
    independent: bool
    """Whether its draws are independent by construction."""

    def run(self, draws: int, progress: Progress) -> Draws:
        """Sample until each chain has `draws` draws, and return them all."""
