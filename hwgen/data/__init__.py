"""Reads data sets and pictures, and fits them to a network's input."""

from hwgen.data.loading import load_split
from hwgen.data.split import Split

__all__ = ["Split", "load_split"]
