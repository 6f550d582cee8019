"""Folds all that lies between two layers of neurons into one convolution, exactly."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwgen.errors import HwgenError, check_choice, concerning
from hwgen.geometry import Shape, Window
from hwgen.graph import convolve
from hwgen.importing.failures import check_count, failing_as
from hwgen.importing.linear import can_merge, fitted, merge
from hwgen.importing.runtime import Array
from hwgen.importing.steps import Linear
from hwgen.network import MAX_NEURONS, MAX_WEIGHTS, check_limits
from hwgen.nirgraph import RESETS, operators
from hwgen.nirgraph.chain import SAVE_AGAIN, Node
from hwgen.nirgraph.operators import as_map, numbers, per_channel

# A read-out's threshold, in its largest weights. The search for `delta` makes up for the rest.
_READOUT_THRESHOLD = 4


@dataclass(frozen=True, eq=False)
class FloatNeurons:
    """A convolution into IF neurons, which fire above `threshold`.

    `bias` and `threshold` are by row, column and channel, `v_reset` and `start` by channel.
    `reset` and `clamp` (floors and ceilings by channel) are there if the file records them.
    """

    name: str
    window: Window
    weights: Array
    bias: Array
    threshold: Array
    v_reset: Array
    start: Array
    reset: str | None = None
    clamp: Array | None = None


@dataclass(frozen=True, eq=False)
class SpikingGraph:
    """With a `readout`, the last layer's neurons are ours: the file ends in sums."""

    input_shape: Shape
    layers: tuple[FloatNeurons, ...]
    readout: bool


def fold(chain: list[Node], hint: Shape | None) -> SpikingGraph:
    """`hint` is the map behind a flat input."""
    with concerning(chain[0]), failing_as("it is malformed", SAVE_AGAIN):
        folder = _Folder(*_input(chain, hint))
    for node in chain[1:]:
        with concerning(node), failing_as("it is malformed", SAVE_AGAIN):
            folder.take(node)
    return folder.finish()


def _input(chain: list[Node], hint: Shape | None) -> tuple[Shape, bool]:
    """The input's map, and whether the graph takes it flat."""
    axes = [int(length) for length in np.ravel(chain[0].value.input_type["input"])]
    kinds = (node.kind for node in chain if node.kind.startswith(("Conv", "Aff", "Lin", "Flat")))
    first = next(kinds, None)
    # Axes before those that the first layer takes are a batch.
    axes = axes[-{"Conv1d": 2, "Affine": 1, "Linear": 1}.get(first or "", 3) :]
    size, flat = math.prod(axes), first in ("Affine", "Linear")
    check_count("neurons", axes, MAX_NEURONS)
    if first == "Conv1d":
        shape = Shape(1, axes[1], axes[0])
    elif size != axes[-1]:
        channels, height, width = [1, *axes][-3:]
        shape = Shape(height, width, channels)
    else:
        squares = (Shape(side := math.isqrt(size // n), side, n) for n in (1, 2))
        shape = hint or next((s for s in squares if s.size == size), Shape(0, 0, 0))
        if shape.size != size:
            raise HwgenError(f"its {size} values are flat; give their map with --input-shape")
    if hint not in (None, shape):
        raise HwgenError(f"it is {shape}, and --input-shape is {hint}; leave that out")
    if shape.channels not in (1, 2):
        raise HwgenError(f"it has {shape.channels} channels, and events give 2 (OFF and ON) or 1")
    return shape, flat


class _Folder:
    """The layers so far. The graph's value is `linear` of their spikes, plus `bias`."""

    def __init__(self, source: Shape, flat: bool) -> None:
        self.sources, self.flat, self.integrated = [source], flat, False
        self.layers: list[tuple[Linear, FloatNeurons]] = []
        self.linear: Linear | None = None
        self.bias: Array = np.zeros(source)

    @property
    def shape(self) -> Shape:
        return self.linear.shape if self.linear else self.sources[-1]

    def take(self, node: Node) -> None:
        value, shape = node.value, self.shape
        if node.kind in ("Input", "Output", "Identity"):
            return
        if self.integrated:
            raise HwgenError("it follows an integrator (I), which hwgen takes only at the end")
        match node.kind:
            case "Flatten":
                self.flat = True
            case "Scale":
                self._scale(per_channel("scale", value.scale, shape))
            case "I":
                self._scale(per_channel("r", value.r, shape))
                self.integrated = True
            case "IF":
                self._scale(per_channel("r", value.r, shape))
                self._fire(value.v_threshold, value.v_reset, value.metadata)
            case "Affine" | "Linear":
                if not self.flat and shape.size != shape.channels:
                    raise HwgenError(f"its input is a map of {shape}; put a Flatten before it")
                self._convolve(operators.dense(value, shape), getattr(value, "bias", None))
            case _ if self.flat and shape.size != shape.channels:
                raise HwgenError("it slides over a flattened map; put the Flatten after it")
            case "Conv1d" | "Conv2d":
                self._convolve(operators.convolution(value, shape), value.bias)
            case _:
                self._convolve(operators.pool(value, shape, average=node.kind == "AvgPool2d"), None)

    def finish(self) -> SpikingGraph:
        if readout := self.linear is not None:
            # Sums that add up to zero keep their order, and the winner's is positive and fires.
            weights = self.linear.weights - self.linear.weights.mean(axis=0)
            self.linear = replace(self.linear, weights=weights)
            self.bias = self.bias - self.bias.mean()
            self._fire(_READOUT_THRESHOLD * np.abs(weights).max() or 1, 0, {"reset": "subtract"})
        if not self.layers or self.shape.size != self.shape.channels:
            raise HwgenError(
                f"the graph ends in a map of {self.shape}; it needs one output for each class"
            )
        seen: Counter[str] = Counter()
        layers = []
        for _, layer in self.layers[:-1]:
            seen[layer.name] += 1
            layers.append(replace(layer, name=f"{layer.name}{seen[layer.name]}"))
        layers.append(replace(self.layers[-1][1], name="output", clamp=None))
        check_limits(self.sources, sum(layer.weights.size for layer in layers))
        return SpikingGraph(self.sources[0], tuple(layers), readout)

    def _scale(self, factors: Array) -> None:
        linear = self.linear or Linear.mixing(self.shape, np.eye(1))
        weights = linear.weights * factors.astype(np.float32)[:, None, None, None]
        self.linear, self.bias = replace(linear, weights=weights), self.bias * factors

    def _convolve(self, step: Linear, bias: Any) -> None:
        offsets = convolve(self.bias[None], *fitted(step, self.shape))[0]
        if self.linear and not can_merge(self.linear, step, self.sources[-1]):
            self._drop_unread(self.linear)
            if not can_merge(self.linear, step, self.sources[-1]):
                raise HwgenError(
                    "it pads what the window before it gives, so the two make no single "
                    "convolution; put IF neurons between them, or leave the padding out"
                )
        self.linear = merge(self.linear, step) if self.linear else step
        self.bias = offsets + as_map("bias", 0 if bias is None else bias, step.shape)

    def _drop_unread(self, reader: Linear) -> None:
        """Cut off the neurons that a pool leaves over, since later padding would reach them."""
        if not self.layers:
            return
        source, (linear, layer) = self.sources.pop(), self.layers.pop()
        height = min(source.height, reader.rows.reach)
        width = min(source.width, reader.columns.reach)
        rows, columns = linear.rows._replace(outputs=height), linear.columns._replace(outputs=width)
        linear = replace(linear, rows=rows, columns=columns)
        window, weights = fitted(linear, self.sources[-1])
        bias, threshold = layer.bias[:height, :width], layer.threshold[:height, :width]
        self._add(
            linear, replace(layer, window=window, weights=weights, bias=bias, threshold=threshold)
        )

    def _fire(self, v_threshold: Any, v_reset: Any, recorded: Mapping[str, Any]) -> None:
        assert self.linear
        shape, clamp = self.shape, None
        threshold = as_map("v_threshold", v_threshold, shape)
        resets = per_channel("v_reset", v_reset, shape)
        if (threshold <= np.maximum(resets, 0)).any():
            raise HwgenError("its v_threshold must lie above 0 and above its v_reset")
        check_choice("reset", recorded.get("reset", RESETS[0]), RESETS)
        if "v_floor" in recorded:
            ends = [[float(numbers(end, recorded[end]))] for end in ("v_floor", "v_ceiling")]
            clamp = np.broadcast_to(ends, (2, shape.channels))
        start = per_channel("v_start", recorded.get("v_start", 0), shape)
        kind = "fc" if shape.size == shape.channels else "conv"
        # No other rule has a use for a v_reset, so one that is not zero tells the rule.
        reset = recorded.get("reset", "zero" if resets.any() else None)
        given = self.bias, threshold, resets, start, reset, clamp
        window, weights = fitted(self.linear, self.sources[-1])
        self._add(self.linear, FloatNeurons(kind, window, weights, *given))
        self.linear, self.bias = None, np.zeros(shape)

    def _add(self, linear: Linear, layer: FloatNeurons) -> None:
        self.layers.append((linear, layer))
        self.sources.append(linear.shape)
        check_count("weights", [sum(own.weights.size for _, own in self.layers)], MAX_WEIGHTS)
        check_count("neurons", [sum(shape.size for shape in self.sources)], MAX_NEURONS)
