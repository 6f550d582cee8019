"""Runs a graph with its own float weights, to show what rounding them costs."""

import numpy as np
from numpy.typing import NDArray

from hwgen import golden
from hwgen.beats import Recordings
from hwgen.golden_events import spike_keys
from hwgen.graph import batches, convolve
from hwgen.network import Network
from hwgen.nirgraph.folding import FloatNeurons


def float_answers(
    layers: list[FloatNeurons], network: Network, recordings: Recordings
) -> NDArray[np.intp]:
    """Each recording's class, with the input and the rule for stopping that `network` has."""
    parts = batches(recordings, sum(shape.size for shape in network.shapes))
    return np.concatenate([_run(layers, network, part) for part in parts])


def _tables(layer: FloatNeurons) -> NDArray[np.float32]:
    """Whole maps, as NumPy is slow to broadcast along a short last axis."""
    clamp = (-np.inf, np.inf) if layer.clamp is None else layer.clamp
    maps = np.broadcast_arrays(layer.bias, layer.threshold, layer.v_reset, *clamp)
    return np.array(maps, np.float32, order="C")


def _run(layers: list[FloatNeurons], network: Network, recordings: Recordings) -> NDArray[np.intp]:
    count, inputs = len(recordings), network.input_shape.size
    assert network.binning
    given = network.binning, network.input_shape
    keys = [np.sort(spike_keys(*given, beats, network.max_ticks)) for beats in recordings]
    tables = [_tables(layer) for layer in layers]
    states = [np.full((count, *layer.bias.shape), layer.start, np.float32) for layer in layers]
    counts = np.zeros((count, len(network.class_names)), np.int32)
    answers, running = np.zeros(count, np.intp), np.arange(count)
    for tick in range(network.max_ticks):
        spikes = np.zeros((len(running), *network.input_shape), np.float32)
        for own, index in zip(spikes, running, strict=True):
            first, stop = keys[index].searchsorted([tick * inputs, (tick + 1) * inputs])
            own.flat[keys[index][first:stop] % inputs] = 1
        for layer, table, state in zip(layers, tables, states, strict=True):
            bias, threshold, v_reset, floor, ceiling = table
            state += convolve(spikes, layer.window, layer.weights.astype(np.float32, copy=False))
            state += bias
            spikes = (state > threshold).astype(np.float32)
            state -= spikes * (threshold if layer.reset == "subtract" else state - v_reset)
            np.minimum(np.maximum(state, floor, out=state), ceiling, out=state)
        counts += spikes[:, 0, 0].astype(np.int32)
        # Ties go by the potentials' order, which their ranks keep.
        ranks = (states[-1] / threshold)[:, 0, 0].argsort().argsort().astype(np.int32)
        answers[running], _, stops = golden.decide(
            counts, ranks, tick + 1, network.delta, network.max_ticks
        )
        if stops.all():
            break
        if stops.any():
            running, counts, states = running[~stops], counts[~stops], [s[~stops] for s in states]
    return answers
