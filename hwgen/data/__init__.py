"""Reads data sets and pictures, and fits them to a network's input."""

from hwgen.data.download import find_dataset
from hwgen.data.images import fit_images, read_picture
from hwgen.data.loading import load_split
from hwgen.data.split import Split

__all__ = ["Split", "find_dataset", "fit_images", "load_split", "read_picture"]
