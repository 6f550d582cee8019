"""Writes a network as a NIR graph whose values are its own integers."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import nir
import numpy as np
from numpy.typing import ArrayLike

from hwgen.border import varies
from hwgen.errors import HwgenError, concerning
from hwgen.files import replacing
from hwgen.geometry import Shape, Span, Window
from hwgen.importing.runtime import Array
from hwgen.layers import AveragePool, Conv, MaxPool
from hwgen.network import Network
from hwgen.nirgraph.record import metadata_of


def write_graph(graph: nir.NIRGraph, path: Path) -> None:
    if path.suffix.lower() != ".nir":
        raise HwgenError(f"{path}: the export is a NIR graph; end the file's name with .nir")
    with replacing(path) as draft:
        nir.write(draft, graph)


def graph_of(network: Network) -> nir.NIRGraph:
    """Each layer gives the nodes NAME_synapses and NAME_neurons, and may give NAME_flatten."""
    axes = _axes(network.input_shape)
    nodes: dict[str, Any] = {"input": nir.Input(axes)}
    steps = list(zip(network.layers, pairwise(network.shapes), strict=True))
    dense = [isinstance(own, Conv) and own.window == Window.whole(at) for own, (at, _) in steps]
    for index, (layer, (source, shape)) in enumerate(steps):
        with concerning(f"layer {layer.name}"):
            if isinstance(layer, MaxPool):
                raise HwgenError(
                    "NIR has no max pool; train the network with average pools or with strides"
                )
            conv = layer if isinstance(layer, Conv) else layer.as_conv(shape.channels)
            if varies(conv.biases):
                raise HwgenError(
                    "its bias differs at the edges of the map, and NIR has one for each channel; "
                    "convert a model that pads nothing after a normalisation"
                )
        # NIR cannot make a map again of what was flattened.
        if all(dense[index:]):
            if len(axes) > 1:
                nodes[f"{layer.name}_flatten"] = nir.Flatten({"input": axes}, start_dim=0)
            nodes[f"{layer.name}_synapses"], axes = _dense(conv), np.array([shape.channels])
        else:
            pools = isinstance(layer, AveragePool) and not any(_paddings(layer.window))
            linear = _sum_pool(layer.window) if pools else _convolution(conv, source)
            nodes[f"{layer.name}_synapses"], axes = linear, _axes(shape)
        nodes[f"{layer.name}_neurons"] = _neurons(conv, shape, axes)
    nodes["output"] = nir.Output(axes)
    return nir.NIRGraph(nodes, list(pairwise(nodes)), metadata_of(network), not is_oblong(nodes))


def is_oblong(nodes: dict[str, Any]) -> bool:
    """The library's check of types takes every kernel for a square."""
    kernels = (node.weight.shape[2:] for node in nodes.values() if isinstance(node, nir.Conv2d))
    return any(rows != columns for rows, columns in kernels)


def _axes(shape: Shape) -> Array:
    return np.array([shape.channels, shape.height, shape.width])


def _floats(values: ArrayLike) -> Array:
    """In float32, which simulators use, unless that would round them."""
    short = np.array(values, np.float32, order="C")
    return short if np.array_equal(short, values) else np.array(values, np.float64)


def _paddings(window: Window) -> tuple[int, int]:
    rows, columns = (max(span.before, span.after) for span in (window.rows, window.columns))
    return rows, columns


def _dense(layer: Conv) -> nir.Affine:
    weights = layer.weights.transpose(0, 3, 1, 2).reshape(layer.channels, -1)
    return nir.Affine(_floats(weights), _floats(layer.bias))


def _sum_pool(window: Window) -> nir.SumPool2d:
    spans = window.rows, window.columns
    kernel, stride = np.array([(span.kernel, span.stride) for span in spans]).T
    return nir.SumPool2d(kernel, stride, np.zeros(2, np.int64))


def _evened(span: Span, length: int) -> Span:
    """A stride may never reach the padding after the map, which then may match that before it."""
    even = replace(span, after=span.before)
    return even if even.positions(length) == span.positions(length) else span


def _convolution(layer: Conv, source: Shape) -> nir.Conv2d:
    """NIR pads both ends alike, so the end that has less padding gets zeros in the kernel."""
    spans = _evened(layer.window.rows, source.height), _evened(layer.window.columns, source.width)
    padding = _paddings(Window(*spans))
    zeros = [(n - span.before, n - span.after) for span, n in zip(spans, padding, strict=True)]
    weights = np.pad(layer.weights.transpose(0, 3, 1, 2), [(0, 0), (0, 0), *zeros])
    stride = tuple(span.stride for span in spans)
    return nir.Conv2d(source[:2], _floats(weights), stride, padding, 1, 1, _floats(layer.bias))


def _neurons(layer: Conv, shape: Shape, axes: Array) -> nir.IF:
    """Half a unit keeps potentials off the threshold, so that `>` and `>=` fire alike.

    A threshold that is subtracted must keep its size, so there the potentials take the half.
    """
    lift = 0.5 * (layer.reset == "subtract")
    thresholds = layer.thresholds[np.ix_(*layer.classes(shape))].transpose(2, 0, 1).reshape(axes)
    starts = np.repeat(layer.start, shape.height * shape.width).reshape(axes)
    metadata: dict[str, Any] = {"reset": layer.reset, "v_start": _floats(starts + lift)}
    if layer.clamp:
        metadata |= {"v_floor": layer.clamp[0] + lift, "v_ceiling": layer.clamp[1] + lift}
    ones = np.ones(axes, np.float32)
    return nir.IF(ones, _floats(thresholds + lift - 0.5), 0 * ones, metadata=metadata)
