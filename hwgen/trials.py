"""Evaluates many ways to stop a network in one run of the golden model.

The output thresholds, `delta` and `max_ticks` change no hidden spike. So the output layer runs
once for each scale of its thresholds, side by side, and an image runs until its last setting stops.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from hwgen import golden
from hwgen.errors import HwgenError
from hwgen.evaluate import check_codes, in_batches
from hwgen.layers import Conv
from hwgen.network import Activity, Codes, Network


@dataclass(frozen=True)
class Trial:
    """One setting, and what `evaluate` would find with it. Accuracy is in percent."""

    delta: int
    max_ticks: int
    scale: float
    accuracy: float
    activity: Activity

    def applied_to(self, network: Network) -> Network:
        layers = *network.layers[:-1], _outputs(network, [self.scale])
        return replace(network, layers=layers, delta=self.delta, max_ticks=self.max_ticks)


def run_trials(
    network: Network,
    codes: Codes,
    labels: NDArray[np.int64] | NDArray[np.float32],
    deltas: Sequence[int],
    limits: Sequence[int],
    scales: Sequence[float] = (1.0,),
    *,
    title: str = "evaluating",
) -> list[Trial]:
    """Each combination of a `delta`, a `max_ticks` and a scale of the output thresholds.

    In place of its label an image may have a row, with the credit that each answer earns.
    """
    check_codes(network, codes)
    classes = np.arange(len(network.class_names))
    if not len(codes) or labels.shape not in ((len(codes),), (len(codes), len(classes))):
        raise HwgenError(f"{len(codes)} images with {labels.size} labels; give some, with one each")
    for extreme in min, max:
        network.with_settings(delta=extreme(deltas), max_ticks=extreme(limits))
    layers = *network.layers[:-1], _outputs(network, scales)
    model = golden.Model(network.coding, layers, network.input_shape)
    grid = len(deltas), len(limits), len(scales)
    delta, limit = np.reshape(deltas, (-1, 1, 1, 1)), np.reshape(limits, (-1, 1, 1))

    def by_scale(outputs: NDArray[np.integer]) -> golden.Integers:
        return outputs.reshape(len(outputs), len(scales), -1).swapaxes(0, 1).astype(np.int32)

    def one_batch(part: slice) -> NDArray[np.float64]:
        """For each setting: images, right answers, ticks, then each layer's spikes."""
        batch, wanted = golden.Batch(model, codes[part]), labels[part]
        credit = wanted if wanted.ndim == 2 else wanted[:, None] == classes
        images = np.arange(len(wanted))
        running = np.ones((*grid, len(images)), np.bool_)
        totals = np.zeros((*grid, 3 + len(network.shapes)))
        while len(images):
            *hidden, output = batch.step(images)
            counts, potentials = map(by_scale, batch.outputs(images))
            verdict = golden.decide(counts, potentials, batch.ticks, delta, limit)
            ending = running & verdict.stops
            totals[..., 0] += ending.sum(axis=-1)
            totals[..., 1] += (ending * credit[images, verdict.label]).sum(axis=-1, dtype=float)
            totals[..., 2] += running.sum(axis=-1)
            totals[..., 3:-1] += running @ np.column_stack([_count(spikes) for spikes in hidden])
            totals[..., -1] += (running * by_scale(output).sum(axis=-1)).sum(axis=-1)
            running &= ~ending
            needed = running.any(axis=(0, 1, 2))
            images, running = images[needed], running[..., needed]
        return totals

    parts = []
    with tqdm(desc=title, total=len(codes), unit="image", disable=None) as bar:
        for totals in in_batches(network, len(codes), one_batch):
            parts.append(totals)
            bar.update(int(totals.flat[0]))
    means = (np.sum(parts, axis=0) / len(codes)).reshape(np.prod(grid), -1).tolist()
    return [
        Trial(*setting, 100 * right, Activity(ticks, tuple(spikes)))
        for setting, (_, right, ticks, *spikes) in zip(
            product(deltas, limits, scales), means, strict=True
        )
    ]


def cheapest_within(tolerance: float, accuracies: ArrayLike, costs: ArrayLike) -> int:
    """The index of the lowest cost within `tolerance` of the highest accuracy."""
    good = np.greater_equal(accuracies, np.max(accuracies) - tolerance)
    return int(np.where(good, costs, np.inf).argmin())


def _outputs(network: Network, scales: Sequence[float]) -> Conv:
    """The output layer's neurons, repeated for each scale. Tuning set `start`, so it stays."""
    output = network.layers[-1]
    assert isinstance(output, Conv)
    thresholds = np.maximum(np.rint(np.outer(scales, output.threshold)), 1)
    return replace(
        output,
        weights=np.concatenate([output.weights] * len(scales)),
        bias=np.tile(output.bias, len(scales)),
        threshold=thresholds.astype(np.int32).ravel(),
        start=np.tile(output.start, len(scales)),
    )


def _count(spikes: golden.Spikes) -> NDArray[np.int64]:
    """Each image's spikes of either sign. Packing them first is several times faster."""
    packed = np.packbits(spikes.reshape(len(spikes), -1), axis=1)
    counts: NDArray[np.int64] = np.bitwise_count(packed).sum(axis=1, dtype=np.int64)
    return counts
