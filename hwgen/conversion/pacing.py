"""Two kinds of layers for a model of frames, whose input arrives over time.

A spike cannot be taken back, and the events so far may differ much from the whole frame. So the
neurons either wait for the frame's end, or follow the latest events and forget the earlier ones.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hwgen.conversion.quantise import Headroom, clamp_for, quantise
from hwgen.conversion.search import widest
from hwgen.conversion.statistics import Statistics
from hwgen.layers import MAX_POTENTIAL, Conv, Layer

PERCENTILE = 99.0
# What a waiting neuron owes at first, in the activations of a busy one.
_DEBT = 4
# The debt is paid at half a spike a tick or less, which leaves room for the input.
_LEAST_SELECT = 2 * _DEBT


def waiting(statistics: Statistics, bits: int, ticks: int, spikes: int) -> tuple[Layer, ...]:
    """A potential starts low, and more bias makes that up in exactly `ticks` ticks.

    By then a busy neuron has fired about `spikes` times, and the winning output about once.
    """
    select = max(round(ticks / spikes), _LEAST_SELECT)

    def indebted(layer: Conv) -> Conv:
        more = np.ceil(layer.threshold * (_DEBT / select)).astype(np.int32)
        start = (layer.start - more.astype(np.int64) * ticks).clip(-MAX_POTENTIAL // 4)
        clamp = clamp_for(max(-int(start.min()), int(layer.thresholds.max())))
        layer = layer.with_tables(layer.biases + more, layer.thresholds)
        return replace(layer, start=start.astype(np.int32), clamp=clamp)

    return _layers(statistics, bits, select, indebted, ticks)


def following(statistics: Statistics, bits: int, busy: float, pace: int) -> tuple[Layer, ...]:
    """A busy neuron fires `pace` times as often as a busy input, whose rate is `busy`.

    A shallow floor forgets what spoke against a neuron.
    """

    def forgetful(layer: Conv) -> Conv:
        threshold = int(layer.thresholds.max())
        floor = clamp_for(math.ceil(threshold * pace / 8))[0]
        return replace(layer, clamp=(floor, clamp_for(2 * threshold)[1]))

    select = math.ceil(1 / (busy * pace))
    return _layers(statistics, bits, select, forgetful, select)


def _layers(
    statistics: Statistics, bits: int, select: int, change: Callable[[Conv], Conv], slower: int
) -> tuple[Layer, ...]:
    """A busy hidden neuron fires once in `select` ticks, and the winning output in `slower`."""
    headroom = Headroom(PERCENTILE, level=True, select=select)
    *hidden, last = quantise(statistics, headroom, widest(statistics, bits)).layers
    assert isinstance(last, Conv)
    thresholds = (last.thresholds.astype(np.int64) * slower).clip(max=MAX_POTENTIAL // 4)
    last = last.with_tables(last.biases, thresholds.astype(np.int32))
    return *(change(own) if isinstance(own, Conv) else own for own in hidden), last
