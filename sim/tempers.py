"""Pushes a random network's values to an edge, or else keeps it from being dead."""

from dataclasses import replace

import numpy as np
from random_designs import random_conv

from hwgen import golden
from hwgen.layers import Conv

TRIES = 12
LIVELY_RATES = 0.1, 0.7
PROBED_TICKS = 4
WIDE_BITS = 28


def plain(rng, layer):
    return layer


def extreme(rng, layer):
    """Weights of -128 and 127 alone. A channel with only one of them has the largest sums."""
    shares = rng.choice([0, 0.5, 0.5, 0.5, 1], (layer.channels, 1, 1, 1))
    weights = np.where(rng.random(layer.weights.shape) < shares, 127, -128).astype(np.int8)
    return replace(layer, weights=weights)


def cramped(rng, layer):
    """A clamp that nearly every step meets."""
    if not layer.clamp:
        return layer
    clamp = -int(rng.integers(2)), int(rng.integers(layer.threshold.max() + 1))
    return replace(layer, clamp=clamp, start=layer.start.clip(*clamp))


def wide(rng, layer):
    """Potentials of up to 29 bits, which start near the threshold or near the floor."""
    far = 1 << int(rng.integers(8, WIDE_BITS + 1))
    shift = rng.choice([far - 1, far - 1, 0], layer.channels).astype(np.int32)
    start = np.where(rng.random(layer.channels) < 0.2, -far, shift).astype(np.int32)
    clamp = layer.clamp and (layer.clamp[0] - far, layer.clamp[1] + far)
    return replace(layer, threshold=layer.threshold + shift, start=layer.start + start, clamp=clamp)


def twins(rng, layer):
    """Classes that are copies of each other, or that differ by 1 in their potential."""
    if layer.clamp:
        return layer
    like = rng.integers(2, size=layer.channels)
    copies = {name: getattr(layer, name)[like] for name in ("weights", "bias", "threshold")}
    start = layer.start[like] - rng.integers(2, size=layer.channels, dtype=np.int32)
    return replace(layer, start=start, **copies)


TEMPERS = plain, extreme, cramped, wide, twins


def enlivened(rng, network, codes, temper):
    """Each layer in turn is drawn anew until some of its neurons fire on `codes`, and not all."""
    layers = list(network.layers)
    for index, (old, source) in enumerate(zip(network.layers, network.shapes, strict=False)):
        for _ in range(TRIES * isinstance(old, Conv)):
            new = random_conv(rng, old.name, old.window, source, old.channels, bool(old.clamp))
            layers[index] = temper(rng, replace(new, reset=old.reset))
            model = golden.Model(network.coding, layers[: index + 1], network.input_shape)
            batch, images = golden.Batch(model, codes), np.arange(len(codes))
            fired = np.stack([batch.step(images)[-1] for _ in range(PROBED_TICKS)])
            heeds_input = (fired != fired[:, :1]).any()
            if heeds_input and LIVELY_RATES[0] < fired.mean() < LIVELY_RATES[1]:
                break
    return replace(network, layers=tuple(layers))


def ablaze(network):
    """The slowest case: every neuron fires on every tick, so no class leads before the limit."""

    def lit(layer):
        weights = np.maximum(np.abs(layer.weights.clip(-127)), 1)
        ones = np.ones(layer.channels, np.int32)
        bias = weights.sum(axis=(1, 2, 3), dtype=np.int32) + ones
        values = {"bias": bias, "threshold": ones, "start": 0 * ones}
        return replace(layer, weights=weights, border=None, **values)

    coding = network.binning or replace(network.coding, name="jitter", fmin=1, fmax=1, sdev=0)
    layers = (lit(layer) if isinstance(layer, Conv) else layer for layer in network.layers)
    return replace(network, coding=coding, layers=tuple(layers))


def mirrored(network):
    """Another network that the same reloadable hardware takes."""

    def mirror(layer):
        turned = replace(layer, weights=np.flip(layer.weights), start=layer.start[::-1])
        return turned.with_tables(layer.biases[..., ::-1], layer.thresholds[..., ::-1])

    layers = (mirror(layer) if isinstance(layer, Conv) else layer for layer in network.layers)
    limits = {"delta": network.delta % 3 + 1, "max_ticks": max(1, network.max_ticks - 1)}
    return replace(network, layers=tuple(layers), **limits)
