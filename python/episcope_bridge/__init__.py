"""Brings Python environments and policies to Episcope."""

from .environments import make
from .exporting import export
from .recording import record

__all__ = ["export", "make", "record"]
