"""Data sets as a network takes them: its pictures, or its recordings."""

from pathlib import Path

from hwgen.data import Split, load_recordings, load_split
from hwgen.data.split import SplitName
from hwgen.network import Codes, Network
from hwgen.preprocess import encode


def split_for(
    network: Network, data: str | Path, split: SplitName, limit: int | None = None
) -> Split:
    names = network.class_names
    if binning := network.binning:
        return load_recordings(data, split, binning.sensor, limit=limit, class_names=names)
    return load_split(data, split, network.input_shape, limit=limit, class_names=names)


def codes_of(network: Network, split: Split, *, overwrite: bool = False) -> Codes:
    """With `overwrite`, the codes may take the pictures' memory."""
    if network.binning:
        return split.images
    return encode(split.images, network.contrast, overwrite=overwrite)
