"""The largest inputs accepted. Each is checked before the memory is asked for."""

from bayeslm.errors import BayeslmError

FILE_BYTES = 2_000_000_000
COLUMNS = 200_000
CELLS = 500_000_000
HELD_VALUES = 50_000_000
LEVELS = 5_000
INTERACTION_ORDER = 10
BASIS_SIZE = 100


def require(count: float, most: int, subject: str, unit: str, advice: str) -> None:
    """Refuse a `count` above `most`."""
    if count > most:
        raise BayeslmError(f"{subject} {count:,.0f} {unit}, and the limit is {most:,}. {advice}")
