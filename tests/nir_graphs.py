"""NIR's rules in plain NumPy, which share no code with hwgen, and parts for tests of NIR."""

from itertools import pairwise

import nir
import numpy as np

from hwgen import golden

EVENT = np.dtype([(name, np.int64) for name in "xytp"])


def simulate(graph, inputs, reset=None, floor=None):
    """Each IF node's spikes by step, for inputs by step. The nodes must be stored in order."""
    potentials, fired = {}, {}
    for values in np.asarray(inputs, np.float64):
        for name, node in graph.nodes.items():
            if not isinstance(node, nir.IF):
                values = _linear(node, values)
                continue
            own = node.metadata
            v = potentials.get(name, own.get("v_start", 0)) + node.r * values
            values = (v > node.v_threshold).astype(np.float64)
            subtracts = own.get("reset", reset) == "subtract"
            v = np.where(values, v - node.v_threshold if subtracts else node.v_reset, v)
            lowest = {"threshold": -node.v_threshold, "zero": 0}.get(floor, -np.inf)
            lowest = own.get("v_floor", lowest if values.ndim > 1 else -np.inf)
            potentials[name] = np.clip(v, lowest, own.get("v_ceiling", np.inf))
            fired.setdefault(name, []).append(values)
    return [np.array(spikes) for spikes in fired.values()]


def _linear(node, x):
    match node:
        case nir.Flatten():
            return x.ravel()
        case nir.Scale():
            return x * node.scale
        case nir.Affine() | nir.Linear():
            return node.weight @ x + getattr(node, "bias", 0)
        case nir.SumPool2d() | nir.AvgPool2d():
            taps = _taps(x, node.kernel_size, node.stride, node.padding, (1, 1))
            return (np.mean if isinstance(node, nir.AvgPool2d) else np.sum)(taps, axis=(3, 4))
        case nir.Conv2d():
            taps = _taps(x, node.weight.shape[2:], node.stride, node.padding, node.dilation)
            groups = zip(*(np.split(own, node.groups) for own in (taps, node.weight)), strict=True)
            sums = [np.einsum("cyxij,ocij->oyx", *group) for group in groups]
            return np.concatenate(sums) + node.bias[:, None, None]
    return x


def _taps(x, kernel, stride, padding, dilation):
    x = np.pad(x, [(0, 0), (padding[0],) * 2, (padding[1],) * 2])
    size = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(x, size, axis=(1, 2))
    return views[:, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def chain(shape, *nodes):
    named = {"input": nir.Input(np.array(shape))} | {f"n{n}": own for n, own in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    return nir.NIRGraph(named, list(pairwise(named))[::-1], type_check=False)


def neurons(shape, threshold, r=1.0, v_reset=0.0):
    return nir.IF(*(np.full(shape, value, np.float32) for value in (r, threshold, v_reset)))


def events_of(spikes):
    """From spikes by step, channel, row and column. The first step must have one."""
    step, p, y, x = np.nonzero(spikes)
    return np.array(list(zip(x, y, step * 1000, p, strict=True)), EVENT)


def golden_spikes(network, codes):
    """For the input and each layer, by tick, channel, row and column."""
    ticks = [tick.spikes for tick in golden.run(network, codes)]
    return [np.array(layer)[..., 0].transpose(0, 3, 1, 2) for layer in zip(*ticks, strict=True)]
