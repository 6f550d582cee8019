"""NIR's linear nodes as convolutions. NIR puts channels first, and hwgen last."""

from typing import Any

import numpy as np

from hwgen.errors import HwgenError
from hwgen.geometry import Shape
from hwgen.importing.runtime import Array
from hwgen.importing.steps import Linear, Slide


def numbers(name: str, values: Any) -> Array:
    array = np.asarray(values, np.float64)
    if not np.isfinite(array).all():
        raise HwgenError(f"its {name} holds values that are not finite; check the training")
    return array


def as_map(name: str, values: Any, shape: Shape) -> Array:
    """By row, column and channel, from one value, one for each channel, or one for each neuron."""
    array = numbers(name, values)
    if array.size in (1, shape.channels):
        return np.broadcast_to(array.ravel(), shape)
    if array.size != shape.size:
        raise HwgenError(f"its {name} has {array.size} values, and its input is {shape}")
    return array.reshape(shape.channels, shape.height, shape.width).transpose(1, 2, 0)


def per_channel(name: str, values: Any, shape: Shape) -> Array:
    whole = as_map(name, values, shape)
    if (whole != whole[0, 0]).any():
        raise HwgenError(f"its {name} differs within a channel; give each channel one value")
    channels: Array = whole[0, 0]
    return channels


def dense(node: Any, shape: Shape) -> Linear:
    weight = numbers("weight", node.weight)
    outputs, inputs = weight.shape[-2:]
    if inputs != shape.size or weight.size != outputs * inputs:
        raise HwgenError(f"its weight has the shape {weight.shape}, and its input is {shape}")
    step = Linear.zeros(Slide(shape.height), Slide(shape.width), shape.channels, outputs)
    step.weights[:] = weight.reshape(outputs, shape.channels, *shape[:2]).transpose(0, 2, 3, 1)
    return step


def convolution(node: Any, shape: Shape) -> Linear:
    """Groups and dilation become zeros in a plain kernel."""
    weight = numbers("weight", node.weight)
    line = weight.ndim == 3
    weight = weight[:, :, None] if line else weight
    stride, dilation = _pair(node.stride, line, 1), _pair(node.dilation, line, 1)
    kernel = (np.array(weight.shape[2:]) - 1) * dilation + 1
    if not isinstance(node.padding, str):
        padding = 2 * _pair(node.padding, line, 0)
    elif node.padding == "same" and stride.max() > 1:
        raise HwgenError("padding 'same' has no agreed meaning with a stride; give it as a number")
    else:
        padding = (kernel - 1) * (node.padding == "same")
    groups, (outputs, inputs) = int(node.groups), weight.shape[:2]
    if inputs * groups != shape.channels or outputs % groups:
        raise HwgenError(
            f"its weight has the shape {weight.shape} in {groups} groups, and its input is {shape}"
        )
    step = Linear.zeros(*_slides(shape, kernel, stride, padding), shape.channels, outputs)
    taps = np.split(step.weights[:, :: dilation[0], :: dilation[1]], groups)
    for group, values in enumerate(np.split(weight, groups)):
        taps[group][..., group * inputs : (group + 1) * inputs] = values.transpose(0, 2, 3, 1)
    return step


def pool(node: Any, shape: Shape, *, average: bool) -> Linear:
    """Padding counts towards an average's size, as it does in torch."""
    kernel, stride = _pair(node.kernel_size, False, 1), _pair(node.stride, False, 1)
    slides = _slides(shape, kernel, stride, 2 * _pair(node.padding, False, 0))
    step = Linear.zeros(*slides, shape.channels, shape.channels)
    step.weights[:] = np.eye(shape.channels)[:, None, None] / (kernel.prod() if average else 1)
    return step


def _pair(value: Any, line: bool, least: int) -> Array:
    """For rows and columns. A `line` has one row, which takes the least value."""
    pair = np.array(np.broadcast_to(np.ravel(value), 2), np.int64)
    if pair.min() < least:
        raise HwgenError(f"its window has a size, stride or padding of {pair.min()}")
    pair[0] = least if line else pair[0]
    return pair


def _slides(shape: Shape, kernel: Array, stride: Array, padding: Array) -> tuple[Slide, Slide]:
    """`padding` is that of both ends together."""
    outputs = (shape[:2] + padding - kernel) // stride + 1
    if outputs.min() < 1:
        raise HwgenError(f"its {kernel[0]}x{kernel[1]} window does not fit its input of {shape}")
    rows, columns = np.column_stack([kernel, stride, padding // 2, outputs]).tolist()
    return Slide(*rows), Slide(*columns)
