"""Bundled networks in the golden model and in snnTorch, spike for spike."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import snntorch
import torch
from torch.nn import functional

import hwgen
from hwgen import golden
from hwgen.data import read_picture
from hwgen.layers import Conv, MaxPool

PICTURES = sorted((Path(__file__).parents[1] / "samples").glob("*.png"))
TICKS = 16


def integrate(currents, threshold, start, clamp, offset):
    """snnTorch's neuron, which fires on `>`. Integers plus an `offset` of a half make that `>=`."""
    neuron = snntorch.Leaky(beta=1.0, threshold=threshold, reset_mechanism="subtract")
    # As a first current, since snnTorch takes a state above the threshold for a spike just fired.
    currents[0] += start + offset
    membrane, spikes = torch.zeros_like(currents[0]), []
    for current in currents:
        fired, membrane = neuron(current, membrane)
        spikes.append(fired)
        if clamp:
            # snnTorch has no clamp, and subtracts the threshold only at the next step.
            floor, ceiling = clamp
            membrane = membrane.clamp(min=floor + offset)
            membrane = membrane.clamp(max=ceiling + offset + fired * threshold)
    return torch.stack(spikes)


def simulate(layer, spikes, offset):
    """A layer's spikes from its input's, both by tick, image, channel, row and column."""
    rows, columns = layer.window.rows, layer.window.columns
    kernel, stride = (rows.kernel, columns.kernel), (rows.stride, columns.stride)
    spikes = functional.pad(spikes, (columns.before, columns.after, rows.before, rows.after))

    def each_tick(operation, maps, *args, **settings):
        return torch.stack([operation(tick, *args, stride=stride, **settings) for tick in maps])

    if isinstance(layer, Conv):
        weights, bias, threshold, start = (
            torch.tensor(values, dtype=torch.float32)
            for values in (layer.weights, layer.bias, layer.threshold, layer.start)
        )
        currents = each_tick(functional.conv2d, spikes, weights.permute(0, 3, 1, 2), bias)
        by_channel = threshold[:, None, None], start[:, None, None]
        return integrate(currents, *by_channel, layer.clamp, offset)
    if isinstance(layer, MaxPool):
        # snnTorch has no pool that follows counts.
        highest = each_tick(functional.max_pool2d, spikes.cumsum(0), kernel)
        return highest.diff(dim=0, prepend=torch.zeros_like(highest[:1]))
    sums = each_tick(functional.avg_pool2d, spikes, kernel, divisor_override=1)
    size = rows.kernel * columns.kernel
    return integrate(sums, float(size), size // 2, None, offset)


def golden_spikes(network):
    """Of the input and each layer, indexed as in `simulate`. No lead ends a run early."""
    pictures = np.stack([read_picture(path, network.input_shape) for path in PICTURES])
    endless = network.with_settings(delta=TICKS + 1, max_ticks=TICKS)
    ticks = [tick.spikes for tick in golden.run(endless, network.encode(pictures))]
    layers = (np.stack(layer).transpose(0, 4, 3, 1, 2) for layer in zip(*ticks, strict=True))
    return [torch.tensor(layer, dtype=torch.float32) for layer in layers]


def differing(ours, theirs, offset=0.5):
    """The layers that differ. snnTorch gets the input's spikes, and then only its own."""
    spikes, *expected = golden_spikes(ours)
    names = []
    for layer, wanted in zip(theirs.layers, expected, strict=True):
        spikes = simulate(layer, spikes, offset)
        assert 0 < spikes.mean() < 1, f"{layer.name} is silent or saturated, which shows nothing"
        names += [layer.name] * (not torch.equal(spikes, wanted))
    return names


@pytest.mark.parametrize(
    ("name", "coding"),
    [("lenet3d", "spikesel"), ("convpool", "jitter"), ("convfc", "firstspike")],
    ids=["signed input, max pools", "average pools", "strides, clamps"],
)
def test_every_layer_fires_as_in_snntorch(name, coding):
    network = hwgen.load(name, coding)
    assert differing(network, network) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: {"reset": "zero"},
        lambda layer: {"clamp": (-(2**20), layer.clamp[1])},
        lambda layer: {"clamp": (layer.clamp[0], 2**20)},
        lambda layer: {"start": layer.start * 0},
        lambda layer: {"bias": layer.bias * 0},
        lambda layer: {"weights": layer.weights[:, ::-1, ::-1]},
    ],
    ids=["reset to zero", "no floor", "no ceiling", "start at 0", "no bias", "flipped kernel"],
)
def test_another_rule_in_one_layer_shows_there(change):
    # Under First Spike the drive changes within a run, so the clamp decides some spikes.
    network = hwgen.load("convfc", "firstspike")
    layers = [replace(old, **change(old)) if old.name == "conv2" else old for old in network.layers]
    assert differing(replace(network, layers=tuple(layers)), network)[:1] == ["conv2"]


def test_firing_only_above_the_threshold_shows():
    network = hwgen.load("lenet3d", "spikesel")
    assert differing(network, network, offset=0)[:1] == ["conv1"]
