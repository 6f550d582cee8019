"""A differentiable spiking network: converted from a CNN, tuned, and exported as integers.

Potentials are in units of each channel's threshold, and a layer passes on its spike counts so
far, one set for each tick. The forward pass runs unclamped neurons on quantised weights. The
backward pass treats a count as a smoothed staircase of the charge so far. As that charge is linear
in the input counts, no gradient has to pass back through time.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from hwgen.coding import CODE_BITS, CODE_MAX, Coding
from hwgen.conversion.quantise import clamp_for
from hwgen.layers import AveragePool, Conv, Layer, MaxPool
from hwgen.topology import LayerShape
from hwgen.training.cnn import Cnn, FloatConv, convolve, pool

# The output layer shares one weight scale, so that its potentials can break ties.
_EXTRA_OUTPUT_BITS = 2
# Bounds the threshold, and so the membrane's width, of a channel with tiny weights.
_THRESHOLD_BITS = 4
# A part of one step of potential. It keeps float rounding from losing a spike at the threshold.
_ROUNDING_ROOM = 0.25


def input_counts(values: Tensor, coding: Coding, ticks: int) -> Tensor:
    """The generator's signed spike counts by tick, with fresh phases. Kicks are left out."""
    levels = (values.abs() * CODE_MAX).round().long() >> (CODE_BITS - coding.rate_bits)
    rates = (torch.tensor(coding.gains) / coding.period)[levels]
    phases = torch.rand_like(values)
    counts = torch.cat([(phases + tick * rates).floor_() for tick in range(1, ticks + 1)])
    if coding.fires_once:
        counts.clamp_(max=1)
    counts.unflatten(0, (ticks, -1)).mul_(values.sign())
    return counts.contiguous(memory_format=torch.channels_last)


def _through(exact: Tensor, smooth: Tensor) -> Tensor:
    """The value of `exact` with the gradient of `smooth`."""
    return smooth + (exact - smooth).detach()


class _Staircase(torch.autograd.Function):
    """Gives `counts`, with a slope in `charge` that fades below one spike and above `most`."""

    @staticmethod
    def forward(
        ctx: torch.autograd.function.FunctionCtx, charge: Tensor, counts: Tensor, most: Tensor
    ) -> Tensor:
        ctx.save_for_backward(torch.minimum(charge, most + 1 - charge).clamp_(0, 1))
        return counts.view_as(counts)

    @staticmethod
    def backward(
        ctx: torch.autograd.function.BackwardCFunction, *gradients: Tensor
    ) -> tuple[Tensor, None, None]:
        return gradients[0] * ctx.saved_tensors[0], None, None


class SpikingConv(nn.Module):
    """`select` divides the layer's drive, which is what a threshold that many times higher does."""

    def __init__(
        self, shape: LayerShape, weight: Tensor, bias: Tensor, bits: int, select: int, hidden: bool
    ) -> None:
        super().__init__()
        self.shape, self.bits, self.select, self.hidden = shape, bits, select, hidden
        # Weights are stored at one size in every layer, so that one learning rate suits all.
        size = weight.square().mean().sqrt().clamp(min=1e-9) * 10
        self.weight = nn.Parameter(weight / size)
        self.log_gain = nn.Parameter((size / select).log().repeat(len(bias) if hidden else 1))
        self.bias = nn.Parameter(bias / select)
        self.start = nn.Parameter(torch.full_like(bias, 0.5))
        self._pruned: Tensor | None = None

    def prune(self, share: float) -> None:
        """Hold the weakest `share` of the weights at zero from now on."""
        strengths = (self.weight * self.log_gain.exp().view(-1, 1, 1, 1)).detach().abs()
        ranks = strengths.flatten().argsort(stable=True).argsort().view(strengths.shape)
        self._pruned = ranks < round(share * ranks.numel())

    def integers(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Weights, bias, starting potential and threshold, rounded but still differentiable."""
        weight = self.weight * self.log_gain.exp().view(-1, 1, 1, 1)
        top = 2 ** (self.bits - 1) - 1
        rows = weight.detach().reshape(len(self.log_gain), -1)
        if self._pruned is not None:
            weight = weight.masked_fill(self._pruned, 0)
        # Near the clip that minimises the rounding error of normally distributed weights.
        clip = (self.bits + 1) / 2 * rows.square().mean(dim=1).sqrt()
        full_scale = (
            torch.minimum(clip, rows.abs().amax(dim=1)) if self.hidden else rows.abs().max()
        )
        base = (top / full_scale / self.select).round().clamp(1, (top + 1) << _THRESHOLD_BITS)
        threshold = (base * self.select).expand_as(self.bias)
        weight = (weight * threshold.view(-1, 1, 1, 1)).clamp(-top - 0.49, top + 0.49)
        bias, start = self.bias * threshold, self.start.clamp(-2, 1.9) * threshold
        weight, bias, start = (_through(value.round(), value) for value in (weight, bias, start))
        return weight, bias, start, threshold

    def charge(self, counts: Tensor, elapsed: Tensor) -> Tensor:
        """All that each neuron has received by each tick, indexed by tick and image."""
        weight, bias, start, threshold = self.integers()
        drive = convolve(counts, weight / threshold.view(-1, 1, 1, 1), None, self.shape.window)
        own = (start + _ROUNDING_ROOM + elapsed[..., 0, 0] * bias) / threshold
        charge: Tensor = drive.unflatten(0, (len(elapsed), -1)) + own[..., None, None]
        return charge

    def maps(self, bias: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
        """Each neuron's bias and threshold, by channel, row and column, from its channel's."""
        return bias[:, None, None], threshold[:, None, None]

    def export(self) -> Conv:
        weight, bias, start, threshold = (value.detach().round() for value in self.integers())
        biases, thresholds = (m.permute(1, 2, 0).int().numpy() for m in self.maps(bias, threshold))
        return Conv.from_maps(
            self.shape.name,
            self.shape.window,
            np.ascontiguousarray(weight.permute(0, 2, 3, 1).numpy(), np.int8),
            biases,
            thresholds,
            start.int().numpy(),
            clamp_for(int(max(threshold.max(), thresholds.max()))) if self.hidden else None,
        )


class SpikingNet(nn.Module):
    def __init__(self, shapes: list[LayerShape], convs: Iterable[SpikingConv]) -> None:
        super().__init__()
        self.shapes = shapes
        self.convs = nn.ModuleDict({conv.shape.name: conv for conv in convs})

    @classmethod
    def from_cnn(
        cls, cnn: Cnn, samples: Tensor, percentile: float, bits: int, select: int
    ) -> "SpikingNet":
        """That `percentile` of the CNN's activations on `samples` fires on every tick."""
        with torch.no_grad():
            activations = cnn.activations(samples)
        before, convs = 1.0, []
        for shape, values in zip(cnn.shapes, activations, strict=True):
            if shape.pool:
                continue
            hidden, first = shape is not cnn.shapes[-1], shape is cnn.shapes[0]
            if hidden:
                scale = np.percentile(values[values > 0], percentile) if values.max() > 0 else 1
            else:
                scale = max(float(values.amax(dim=1).median()), 1.0) / (1 if first else select)
            source = cnn.convs[shape.name]
            assert isinstance(source, FloatConv)
            weight, bias = source.folded()
            convs.append(
                SpikingConv(
                    shape,
                    weight * before / float(scale),
                    bias / float(scale) / (1 if first else select),
                    bits if hidden else min(bits + _EXTRA_OUTPUT_BITS, 8),
                    select if first else 1,
                    hidden,
                )
            )
            convs[-1].bias.requires_grad_(cnn.biased)
            before = float(scale)
        return cls(cnn.shapes, convs)

    def forward(
        self, counts: Tensor, ticks: int, watched: Collection[str], span: int = 1
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The output's charge by tick, image and class, and the rates of the `watched` layers.

        A layer's rates are its mean spikes a tick, up to each tick. With a `span`, only every
        `span`th tick is seen, and `ticks` counts those.
        """
        elapsed = torch.arange(1.0, ticks + 1).view(-1, 1, 1, 1, 1) * span
        rates = {}
        charge = counts
        for shape, following in pairwise(self.shapes):
            if shape.pool is MaxPool:
                counts = pool(counts.detach(), shape)
                charge = pool(charge.flatten(0, 1), shape).unflatten(0, (ticks, -1))
            else:
                if shape.pool:
                    layer = AveragePool(shape.name, shape.window)
                    start = (layer.start + _ROUNDING_ROOM) / layer.threshold
                    charge = pool(counts, shape).unflatten(0, (ticks, -1)) + start
                else:
                    charge = self._conv(shape).charge(counts, elapsed)
                counts = _count_spikes(charge.detach(), span)
            # A max pool takes its gradient from the charge.
            if shape.name in watched or following.pool is not MaxPool:
                smooth: Tensor = _Staircase.apply(charge, counts.unflatten(0, (ticks, -1)), elapsed)  # type: ignore[no-untyped-call]
                counts = smooth.flatten(0, 1)
                if shape.name in watched:
                    rates[shape.name] = (
                        smooth.sum((1, 2, 3, 4)) / elapsed.flatten() / smooth.shape[1]
                    )
        return self._conv(self.shapes[-1]).charge(counts, elapsed).flatten(2), rates

    def prune(self, shares: Mapping[str, float]) -> None:
        for shape in self.shapes:
            if shape.name in shares:
                self._conv(shape).prune(shares[shape.name])

    def export(self) -> tuple[Layer, ...]:
        return tuple(
            shape.pool(shape.name, shape.window) if shape.pool else self._conv(shape).export()
            for shape in self.shapes
        )

    def _conv(self, shape: LayerShape) -> SpikingConv:
        conv = self.convs[shape.name]
        assert isinstance(conv, SpikingConv)
        return conv


def _count_spikes(charge: Tensor, span: int) -> Tensor:
    """A neuron's count follows its charge upwards only, by at most one spike a tick."""
    counts = charge.floor()
    counts[0].clamp_(0, span)
    for before, now in pairwise(counts):
        now.clamp_(before, before + span)
    return counts.flatten(0, 1)
