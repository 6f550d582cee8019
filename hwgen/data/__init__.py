"""Reads data sets, pictures and recordings, and fits them to a network's input."""

from hwgen.data.discovery import holds_recordings
from hwgen.data.download import find_dataset
from hwgen.data.images import fit_images, read_picture
from hwgen.data.loading import Data, Sample, load_sample, load_split, own_shape
from hwgen.data.recordings import as_recordings, load_recordings, own_sensor, read_recording
from hwgen.data.split import Split

__all__ = [
    "Data",
    "Sample",
    "Split",
    "as_recordings",
    "find_dataset",
    "fit_images",
    "holds_recordings",
    "load_recordings",
    "load_sample",
    "load_split",
    "own_sensor",
    "own_shape",
    "read_picture",
    "read_recording",
]
