"""Input codes for checking a design when no data set is at hand."""

from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from hwgen.evaluate import classify
from hwgen.network import Network
from hwgen.preprocess import encode

_PATCHES = 4
_CANDIDATES = 32


def patterns(network: Network, count: int) -> NDArray[np.int8]:
    """Pictures of random patches, whose edges make a trained network's deeper layers fire.

    Many leave the output silent. So the golden model sorts them: as far as they last, two that
    `delta` decides, soonest first, take turns with one that runs to the tick limit.
    """
    height, width, channels = network.input_shape
    size = max(count, _CANDIDATES), _PATCHES, _PATCHES, channels
    patches = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    rows, columns = (np.arange(length) * _PATCHES // length for length in (height, width))
    codes = encode(patches[:, rows][:, :, columns], network.contrast)
    results = classify(network, codes).results
    # A decision in the first tick would check no state, so those come last.
    order = sorted(range(len(codes)), key=lambda n: (results[n].ticks == 1, results[n].ticks))
    decided = [n for n in order if results[n].by_delta]
    limited = [n for n in order if not results[n].by_delta]
    turns = chain.from_iterable(zip_longest(decided[0::2], limited, decided[1::2]))
    return codes[[n for n in turns if n is not None][:count]]
