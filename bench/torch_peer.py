"""The same spiking network as a batched PyTorch simulation, for the golden model to be timed by.

It runs in float32 with channels last, works in place, and drops images as they are decided. That
is exact while potentials stay below 2^24, as those of the bundled networks do.
"""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hwgen import golden
from hwgen.geometry import Shape
from hwgen.layers import Conv, MaxPool
from hwgen.network import Network, Result

# A layer takes its input's spikes and its state, which it changes in place, and gives its spikes.
Step = Callable[..., Tensor]


class Peer:
    """Weights and random numbers are made here, and so are no part of the time of `classify`."""

    def __init__(self, network: Network) -> None:
        self.network = network
        model = golden.Model(network.coding, network.layers, network.input_shape)
        self.gains = _map(model.tables.generator.gains)
        self.steps = [_generator(network, model)]
        self.starts = [[_map(model.start.phases.reshape(network.input_shape))]]
        shapes = network.shapes
        for layer, source, shape in zip(network.layers, shapes, shapes[1:], strict=False):
            if isinstance(layer, Conv):
                self.steps.append(_neurons(layer, source))
                self.starts.append([_map(np.full(shape, layer.start))])
            elif isinstance(layer, MaxPool):
                self.steps.append(_maxima(layer))
                self.starts.append([_map(np.zeros(source)), _map(np.zeros(shape))])
            else:
                raise ValueError(f"{layer.name}: the peer has no average pool")

    def classify(self, codes: NDArray[np.int8], batch: int) -> list[Result]:
        with torch.inference_mode():
            parts = torch.from_numpy(codes.view(np.uint8)).split(batch)
            return [result for part in parts for result in self._batch(part)]

    def _batch(self, codes: Tensor) -> list[Result]:
        network, images = self.network, torch.arange(len(codes))
        states = [[start.repeat(len(codes), 1, 1, 1) for start in own] for own in self.starts]
        gains = self.gains.index_select(0, codes.flatten().int()).view(codes.shape)
        states[0] += gains.abs(), gains.sign()
        counts = torch.zeros(len(codes), len(network.class_names))
        results = torch.empty(len(codes), 3, dtype=torch.int64)
        for tick in range(1, network.max_ticks + 1):
            signal: int | Tensor = tick
            for step, state in zip(self.steps, states, strict=True):
                signal = spikes = step(signal, *state)
            counts += spikes.flatten(1)
            top, second = counts.topk(2).values.T
            ranks = states[-1][0].flatten(1).masked_fill(counts < top[:, None], -torch.inf)
            by_delta = top - second >= network.delta
            ticks = torch.full_like(images, tick)
            results[images] = torch.stack([ranks.argmax(1), ticks, by_delta], 1)
            left = (~by_delta).nonzero().flatten()
            if not len(left):
                break
            if len(left) < len(images):
                images, counts = images[left], counts[left]
                states = [[part.index_select(0, left) for part in own] for own in states]
        return [Result(label, ticks, bool(lead)) for label, ticks, lead in results.tolist()]


def _map(values: NDArray[np.number]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _reaches(values: Tensor, threshold: Tensor | int) -> Tensor:
    """Comparing straight into floats saves a pass."""
    return torch.ge(values, threshold, out=torch.empty_like(values))


def _generator(network: Network, model: golden.Model) -> Step:
    coding, shape, period = network.generator, network.input_shape, network.generator.period
    jumps = [_map(drawn.reshape(shape)) for drawn, _ in islice(model.draws(), network.max_ticks)]

    def step(tick: int, phases: Tensor, gains: Tensor, signs: Tensor) -> Tensor:
        fired = _reaches(phases.add_(gains), period)
        phases.addcmul_(fired, jumps[tick - 1]).clamp_(model.tables.generator.floor, period - 1)
        return fired.mul_(signs) if coding.signed else fired

    return step


def _neurons(layer: Conv, source: Shape) -> Step:
    rows, columns = layer.window.rows, layer.window.columns
    if layer.border or (rows.before, columns.before) != (rows.after, columns.after):
        raise ValueError(f"{layer.name}: the peer has no borders or uneven padding")
    weights, bias, threshold = _map(layer.weights), _map(layer.bias), _map(layer.threshold)
    stride, padding = (rows.stride, columns.stride), (rows.before, columns.before)
    dense = layer.weights.shape[1:] == source and padding == (0, 0)
    weights = weights.flatten(1) if dense else weights.permute(0, 3, 1, 2)

    def step(spikes: Tensor, potentials: Tensor) -> Tensor:
        if dense:
            charge = functional.linear(spikes.flatten(1), weights, bias)[:, None, None]
        else:
            planes = functional.conv2d(spikes.permute(0, 3, 1, 2), weights, bias, stride, padding)
            charge = planes.permute(0, 2, 3, 1)
        fired = _reaches(potentials.add_(charge), threshold)
        potentials.addcmul_(fired, potentials if layer.reset == "zero" else threshold, value=-1)
        if layer.clamp:
            potentials.clamp_(*layer.clamp)
        return fired

    return step


def _maxima(layer: MaxPool) -> Step:
    rows, columns = layer.window.rows, layer.window.columns
    if rows.before or rows.after or columns.before or columns.after:
        raise ValueError(f"{layer.name}: the peer has no padded pool")
    kernel, stride = (rows.kernel, columns.kernel), (rows.stride, columns.stride)

    def step(spikes: Tensor, counts: Tensor, highest: Tensor) -> Tensor:
        planes = functional.max_pool2d(counts.add_(spikes).permute(0, 3, 1, 2), kernel, stride)
        fired = planes.permute(0, 2, 3, 1).sub_(highest)
        highest += fired
        return fired

    return step
