"""Turns layers of float neurons into layers of integers."""

from dataclasses import replace

import numpy as np

from hwgen.errors import HwgenError, concerning
from hwgen.importing.runtime import Array
from hwgen.layers import MAX_POTENTIAL, Conv
from hwgen.nirgraph.folding import FloatNeurons

# The thresholds to try, against the one at which the largest weight just fits.
_FINER = np.geomspace(1, 4, 17)
_MOST_THRESHOLD = 2**20
_WIDEST = MAX_POTENTIAL // 4
# In steps: what float32 and a division leave of a whole number.
_NOISE = 2e-4


def exact_step(layer: FloatNeurons, bits: int) -> float | None:
    """A unit in which all that is ever added to a potential is whole, and the weights fit."""
    weights, top = np.unique(layer.weights), 2 ** (bits - 1)
    # Sums of floats leave a few variants of each level.
    if len(weights) > 16 * top:
        return None
    low, high = float(weights[0]), float(weights[-1])
    moves = layer.threshold if layer.reset == "subtract" else layer.start - layer.v_reset
    values = np.unique(np.concatenate([weights, layer.bias, moves], axis=None))
    largest = max(-low, high) or 1
    for step in min(largest, 1.0), *(largest / np.arange(1, top + 1)).tolist():
        fits = -top <= round(low / step) and round(high / step) < top
        if fits and np.abs(values / step - np.rint(values / step)).max() < _NOISE:
            return step
    return None


def in_integers(layer: FloatNeurons, bits: int, reach: int | None, ticks: int) -> Conv:
    """An open end of the clamp lies `reach` thresholds away, or too far for `ticks` ticks."""
    step = exact_step(layer, bits)
    steps = np.full(len(layer.weights), step) if step else _rounding_steps(layer, bits)
    top = 2 ** (bits - 1)
    weights = np.rint(layer.weights / steps[:, None, None, None]).clip(-top, top - 1)
    subtracts = layer.reset == "subtract"

    def level(potentials: Array) -> Array:
        """NIR fires above its threshold, and hwgen at it.

        A threshold that is subtracted must keep its size, so there the potential lies one lower.
        A reset goes to zero, so there `v_reset` is the origin.
        """
        scaled = (potentials - (0 if subtracts else layer.v_reset)) / steps
        return np.ceil(scaled - _NOISE) - 1 if subtracts else np.rint(scaled)

    if subtracts:
        threshold = np.maximum(np.rint(layer.threshold / steps), 1)
    else:
        threshold = np.floor((layer.threshold - layer.v_reset) / steps + _NOISE) + 1
    bias, start, clamp = np.rint(layer.bias / steps), level(layer.start), None
    if layer.clamp is not None:
        floors, ceilings = level(layer.clamp)
        with concerning(f"layer {layer.name}"):
            if step and floors.min() != floors.max():
                raise HwgenError("its channels need different floors; use another --floor")
        tick = np.abs(weights).sum(axis=(1, 2, 3)).max() + np.abs(bias).max()
        far = reach * threshold.max() if reach else np.abs(start).max() + ticks * tick
        # A power of two costs the gateware no comparator.
        far = min(1 << int(max(far, threshold.max()) - 1).bit_length(), _WIDEST)
        floor = -far if np.isinf(floors.min()) else floors.min()
        if np.isfinite(ceilings.max()):
            ceiling = ceilings.max()
        else:
            ceiling = far - 1 if subtracts else threshold.max() - 1
        clamp = int(min(floor, start.min(), 0)), int(max(ceiling, start.max()))
    given = weights.astype(np.int8), bias, threshold, start.astype(np.int32), clamp
    conv = Conv.from_maps(layer.name, layer.window, *given)
    return conv if subtracts else replace(conv, reset="zero")


def _rounding_steps(layer: FloatNeurons, bits: int) -> Array:
    """By channel, so that all get one threshold, and so can share a floor at minus it.

    The largest weights are clipped where that leaves a smaller error in all.
    """
    top, peaks = 2 ** (bits - 1), layer.threshold.max(axis=(0, 1))
    weights = layer.weights / peaks.astype(np.float32)[:, None, None, None]
    coarsest = top / max(float(np.abs(weights).max()), 1 / _MOST_THRESHOLD)

    def error(threshold: float) -> float:
        rounded = np.rint(weights * threshold).clip(-top, top - 1)
        return float(np.square(rounded / threshold - weights).sum())

    thresholds = np.unique(np.floor(coarsest * _FINER).clip(1, _MOST_THRESHOLD)).tolist()
    steps: Array = peaks / min(thresholds, key=error)
    return steps
