"""Continuous mode in the golden model: after each decision the network starts again."""

from collections.abc import Iterator, Sequence, Sized

import numpy as np

from hwgen import golden
from hwgen.beats import Beats, recordings_of
from hwgen.errors import check_range
from hwgen.evaluate import classify
from hwgen.golden_events import beats_of, count_ticks, spike_keys
from hwgen.golden_loops import Indices
from hwgen.network import Codes, Network, Result

MOST_TICKS = 2**24


def decisions(
    network: Network, beats: Beats, classifier: golden.Classifier | None = None
) -> Iterator[tuple[Beats, Result]]:
    """Each decision, with a recording that would give it alone.

    The next starts with the tick after the deciding one, until the last beat's tick is used.
    """
    binning, shape = network.binning, network.input_shape
    assert binning
    ticks = count_ticks(binning, beats)
    check_range("the recording's count of ticks", ticks, 1, MOST_TICKS)
    classifier = classifier or golden.Classifier(network)
    keys = spike_keys(binning, shape, beats, ticks)
    keys.sort()
    tick = 0
    while tick < ticks:
        first, stop = np.searchsorted(keys, np.array([tick, tick + network.max_ticks]) * shape.size)
        window = beats_of(binning, shape, keys[first:stop] - tick * shape.size)
        [result], _ = classifier(recordings_of([window]))
        yield window, result
        tick += result.ticks


def all_results(network: Network, codes: Codes) -> tuple[list[Result], Indices]:
    """Each result of the core, and which of `codes` each belongs to."""
    if not network.continuous:
        return classify(network, codes).results, np.arange(len(codes))
    classifier = golden.Classifier(network)
    found = [[result for _, result in decisions(network, own, classifier)] for own in codes]
    return [result for own in found for result in own], _owners(found)


def windows(network: Network, recordings: Codes) -> tuple[Codes, Indices]:
    """An input for each result of the core, and which of `recordings` each belongs to.

    These are the inputs themselves unless the network is continuous.
    """
    if not network.continuous:
        return recordings, np.arange(len(recordings))
    classifier = golden.Classifier(network)
    found = [[window for window, _ in decisions(network, own, classifier)] for own in recordings]
    return recordings_of(window for own in found for window in own), _owners(found)


def _owners(found: Sequence[Sized]) -> Indices:
    return np.repeat(np.arange(len(found)), [len(own) for own in found])
