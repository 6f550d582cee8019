"""Input codes for checking a design when no data set is at hand."""

import numpy as np
from numpy.typing import NDArray

from hwgen.network import Network
from hwgen.preprocess import encode

_PATCHES = 5


def patterns(network: Network, count: int, seed: int = 0) -> NDArray[np.int8]:
    """Pictures of random patches, whose edges make a trained network's deeper layers fire."""
    height, width, channels = network.input_shape
    patches = np.random.default_rng(seed).integers(0, 256, (count, _PATCHES, _PATCHES, channels))
    rows, columns = (np.arange(length) * _PATCHES // length for length in (height, width))
    return encode(patches[:, rows][:, :, columns].astype(np.uint8), network.contrast)
