"""The float CNN of a topology."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwgen.geometry import Window
from hwgen.layers import MaxPool
from hwgen.topology import LayerShape


def convolve(values: Tensor, weight: Tensor, bias: Tensor | None, window: Window) -> Tensor:
    padding = window.rows.before, window.columns.before
    if padding != (window.rows.after, window.columns.after):
        values, padding = _padded(values, window, 0), (0, 0)
    if values.shape[2:] == weight.shape[2:] and not any(padding):
        # A matrix product is several times faster than a convolution with one position.
        return functional.linear(values.flatten(1), weight.flatten(1), bias)[..., None, None]
    stride = window.rows.stride, window.columns.stride
    return functional.conv2d(values, weight, bias, stride, padding)


def _padded(values: Tensor, window: Window, fill: float) -> Tensor:
    padding = window.columns.before, window.columns.after, window.rows.before, window.rows.after
    return functional.pad(values, padding, value=fill) if any(padding) else values


def pool(values: Tensor, shape: LayerShape) -> Tensor:
    rows, columns, largest = shape.window.rows, shape.window.columns, shape.pool is MaxPool
    values = _padded(values, shape.window, -math.inf if largest else 0)
    reduce = functional.max_pool2d if largest else functional.avg_pool2d
    return reduce(values, (rows.kernel, columns.kernel), (rows.stride, columns.stride))


class FloatConv(nn.Module):
    """A convolution and, if hidden and biased, a batch norm that conversion folds into it."""

    def __init__(self, shape: LayerShape, hidden: bool, biased: bool) -> None:
        super().__init__()
        self.window, self.hidden = shape.window, hidden
        kernel = shape.window.rows.kernel, shape.window.columns.kernel
        self.conv = nn.Conv2d(
            shape.source.channels, shape.output.channels, kernel, bias=biased and not hidden
        )
        self.norm = nn.BatchNorm2d(shape.output.channels) if biased and hidden else None
        if not biased:
            # With no batch norm, torch's default would let the signal fade from layer to layer.
            nn.init.kaiming_normal_(self.conv.weight)

    def forward(self, values: Tensor) -> Tensor:
        values = convolve(values, self.conv.weight, self.conv.bias, self.window)
        values = self.norm(values) if self.norm else values
        return functional.relu(values) if self.hidden else values

    def folded(self) -> tuple[Tensor, Tensor]:
        conv = nn.utils.fuse_conv_bn_eval(self.conv, self.norm) if self.norm else self.conv
        bias = torch.zeros(len(conv.weight)) if conv.bias is None else conv.bias
        return conv.weight.detach(), bias.detach()


class Cnn(nn.Module):
    def __init__(self, shapes: list[LayerShape], biased: bool = True) -> None:
        super().__init__()
        self.shapes, self.biased = shapes, biased
        self.convs = nn.ModuleDict(
            {s.name: FloatConv(s, s is not shapes[-1], biased) for s in shapes if not s.pool}
        )

    def activations(self, values: Tensor) -> list[Tensor]:
        outputs = []
        for shape in self.shapes:
            values = pool(values, shape) if shape.pool else self.convs[shape.name](values)
            outputs.append(values)
        return outputs

    def forward(self, values: Tensor) -> Tensor:
        return self.activations(values)[-1].flatten(1)
