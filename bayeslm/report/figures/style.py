"""The look that all figures share, and their way into a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

WIDTH = 5.6
"""Inches. At this width 10-point text stays legible when a phone shrinks the figure."""
INK, BLUE, ORANGE, GREY = "#1f2933", "#1f6fb2", "#d1600a", "#98a2ad"
PALETTE = (BLUE, ORANGE, "#2a9d6f", "#8a5cc2", "#b8336a", "#8c6d1f")

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


@cache
def _settings() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)],
        "font.size": 10,
        "axes.titlesize": 10,
        "text.parse_math": False,  # A column called "$ per m$" is not TeX.
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.formatter.limits": (-4, 6),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
        "svg.fonttype": "none",  # The browser draws the text, in any script that it knows.
        "svg.hashsalt": "bayeslm",
    }


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the package's style. Also a decorator."""
    with mpl.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="arviz")
        warnings.filterwarnings("ignore", "(?s).*plot_ppc_")
        yield


def axes(height: float, columns: int = 1) -> tuple[Figure, Any]:
    """A figure of the standard width, and its axes."""
    return pyplot.subplots(1, columns, figsize=(WIDTH, height))


def arviz_layout(height: float) -> dict[str, Any]:
    """The keywords that give an ArviZ plot the standard width."""
    size = {"figsize": (WIDTH, height), "figsize_units": "inches"}
    return {"backend": "matplotlib", "figure_kwargs": size}


def log_axis(ax: Any, which: str) -> None:
    """A logarithmic "x" or "y" axis with plain numbers, since the usual labels are TeX."""
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    low, high = axis.get_data_interval()
    if high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def label(name: str, most: int = 26) -> str:
    """`name` on one line, with its middle cut out if it is long."""
    name = "".join(c if c.isprintable() else " " for c in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


@styled()
def to_svg(figure: Figure) -> str:
    """An `<svg>` element. The figure is closed."""
    out = io.StringIO()
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(out, format="svg", dpi=130, metadata=blank)
    pyplot.close(figure)
    return re.sub(r"\s*\n\s*", " ", out.getvalue()[out.getvalue().index("<svg") :])
