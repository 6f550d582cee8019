"""Runs many images through the golden model, and sums up accuracy and activity."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hwgen import golden
from hwgen.errors import HwgenError
from hwgen.golden_tables import window_reach
from hwgen.layers import Conv
from hwgen.network import Activity, Codes, Network, Result
from hwgen.raster import ceil_div

T = TypeVar("T")

_BATCH_NEURONS = 2**22
_BATCH_IMAGES = 256
_Z_95 = 1.96


@dataclass(frozen=True)
class Outcome:
    """Each image's result, and the spikes of each neuron (the inputs first) over all images."""

    results: list[Result]
    spike_counts: list[NDArray[np.int64]]


@dataclass(frozen=True)
class Evaluation:
    """Accuracy in percent; the other figures are means for one image."""

    images: int
    accuracy: float
    ticks: float
    spikes: float
    spikes_by_layer: dict[str, float]
    synaptic_ops: float
    crowding: tuple[float, ...] = ()

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's, at 95 %."""
        share, spread = self.accuracy / 100, _Z_95**2 / self.images
        half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
        low, high = (100 * (share + spread / 2 + side) / (1 + spread) for side in (-half, half))
        return max(low, 0), min(high, 100)

    @property
    def activity(self) -> Activity:
        return Activity(self.ticks, tuple(self.spikes_by_layer.values()), self.crowding)


def in_batches(
    network: Network, images: int, work: Callable[[slice], T], most: int = _BATCH_IMAGES
) -> Iterator[T]:
    """Call `work` on every core, with slices small enough that memory stays bounded."""
    cores = os.cpu_count() or 1
    neurons = sum(shape.size for shape in network.shapes)
    size = max(1, min(most, _BATCH_NEURONS // neurons, ceil_div(images, cores)))
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(work, (slice(at, at + size) for at in range(0, images, size)))


def _is_beats(beats: object) -> bool:
    return (
        isinstance(beats, np.ndarray)
        and beats.dtype == np.uint64
        and beats.shape == (max(beats.size, 1),)
    )


def check_codes(network: Network, codes: Codes) -> None:
    if network.binning:
        if codes.dtype != np.object_ or not all(map(_is_beats, codes)):
            raise HwgenError(f"{network.name} takes recordings, as `Network.encode` gives them")
    elif codes.dtype != np.int8 or codes.shape[1:] != network.input_shape:
        raise HwgenError(
            f"codes must be int8, of images x {network.input_shape}; "
            f"these are {codes.dtype}, of {'x'.join(map(str, codes.shape))}"
        )


def classify(network: Network, codes: Codes) -> Outcome:
    """Run the golden model on input codes, indexed by image, row, column and channel."""
    check_codes(network, codes)
    classifier, results = golden.Classifier(network), []
    counts = np.zeros(classifier.model.neurons, np.int64)
    for found, spikes in in_batches(network, len(codes), lambda part: classifier(codes[part])):
        results += found
        counts += spikes
    return Outcome(results, classifier.model.maps(counts))


def score(network: Network, outcome: Outcome, labels: NDArray[np.int64]) -> Evaluation:
    images = len(outcome.results)
    by_layer = [float(count.sum()) / images for count in outcome.spike_counts]
    operations, crowding = 0, []
    for layer, source, count in zip(
        network.layers, network.shapes, outcome.spike_counts, strict=False
    ):
        rows, columns = (axis[:, 1] for axis in window_reach(layer.window, source))
        met = int(rows @ count.sum(axis=2) @ columns)
        if_even = float(count.sum() * rows.mean() * columns.mean())
        crowding.append(round(met / if_even, 3) if if_even else 1.0)
        operations += met * layer.channels if isinstance(layer, Conv) else 0
    return Evaluation(
        images=images,
        accuracy=100 * float(np.mean(np.equal([r.label for r in outcome.results], labels))),
        ticks=float(np.mean([result.ticks for result in outcome.results])),
        spikes=sum(by_layer),
        spikes_by_layer=dict(zip(network.layer_names, by_layer, strict=True)),
        synaptic_ops=operations / images,
        crowding=tuple(crowding),
    )


def evaluate(network: Network, codes: Codes, labels: NDArray[np.int64]) -> Evaluation:
    return score(network, classify(network, codes), labels)
