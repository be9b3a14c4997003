"""Figures. Each function returns a matplotlib `Figure`."""

from importlib import import_module
from types import ModuleType


def figures(module: str) -> ModuleType:
    """Import one module of figures, so that matplotlib loads only when a figure is asked for."""
    return import_module(f"{__name__}.{module}")
