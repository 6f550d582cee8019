"""Input codes for checking a design when no data set is at hand."""

from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from hwgen.beats import Beats, recordings_of
from hwgen.evaluate import classify
from hwgen.golden_events import beats_of
from hwgen.network import Codes, Network
from hwgen.preprocess import encode

_PATCHES = 4
_CANDIDATES = 32
_EVENT_TICKS, _INPUTS_PER_EVENT, _MOST_EVENTS = 32, 16, 8192


def patterns(network: Network, count: int) -> Codes:
    """Pictures of random patches, whose edges make a trained network's deeper layers fire.

    For an event network the patches fire at random, each at its own rate.

    Many leave the output silent. So the golden model sorts them: as far as they last, two that
    `delta` decides, soonest first, take turns with one that runs to the tick limit.
    """
    height, width, channels = network.input_shape
    size = max(count, _CANDIDATES), _PATCHES, _PATCHES, channels
    rng = np.random.default_rng(0)
    patches = rng.integers(0, 256, size, np.uint8)
    rows, columns = (np.arange(length) * _PATCHES // length for length in (height, width))
    pictures = patches[:, rows][:, :, columns]
    codes: Codes
    if network.binning:
        codes = recordings_of(_recording(rng, network, picture) for picture in pictures)
    else:
        codes = encode(pictures, network.contrast)
    results = classify(network, codes).results
    # A decision in the first tick would check no state, so those come last.
    order = sorted(range(len(codes)), key=lambda n: (results[n].ticks == 1, results[n].ticks))
    decided = [n for n in order if results[n].by_delta]
    limited = [n for n in order if not results[n].by_delta]
    turns = chain.from_iterable(zip_longest(decided[0::2], limited, decided[1::2]))
    return codes[[n for n in turns if n is not None][:count]]


def _recording(rng: np.random.Generator, network: Network, picture: NDArray[np.uint8]) -> Beats:
    assert network.binning
    ticks, chances = min(network.max_ticks, _EVENT_TICKS), picture.ravel() ** 4.0 + 1
    count = min(ticks * (picture.size // _INPUTS_PER_EVENT + 1), _MOST_EVENTS)
    inputs = rng.choice(picture.size, count, p=chances / chances.sum())
    keys = rng.integers(ticks, size=count) * picture.size + inputs
    return beats_of(network.binning, network.input_shape, keys)
