"""Cases worked out by hand. docs/mutants.md names the fault that each one catches."""

import numpy as np
import pytest
from random_designs import random_codes

from hwgen import golden
from hwgen.beats import pack_events
from hwgen.binning import Binning, BinningOptions, Sensor
from hwgen.coding import Coding
from hwgen.evaluate import classify
from hwgen.geometry import Shape, Window
from hwgen.golden_events import spike_keys
from hwgen.layers import AveragePool


@pytest.fixture
def first_layer_spikes(conv, network):
    """How often a layer's one channel fires in 6 ticks, while every input does."""

    def count(shape, layer):
        silent = conv("output", np.zeros((2, *layer.output(shape))), 1)
        codes = np.full((1, *shape), 127, np.int8)
        return classify(network(shape, layer, silent), codes).spike_counts[1].ravel().tolist()

    return count


def test_a_colour_pixel_may_weigh_just_more_than_a_byte_holds(conv, first_layer_spikes):
    layer = conv("conv", [[100, 27, 1]], 128, clamp=(0, 0), window=Window.square(1))
    assert first_layer_spikes(Shape(1, 2, 3), layer) == [6, 6]


def test_a_bias_below_16_bits_silences_its_neuron(conv, first_layer_spikes):
    layer = conv("fc", [[1]], 1, bias=-(2**15) - 2, clamp=(0, 0))
    assert first_layer_spikes(Shape(1, 1, 1), layer) == [0]


def test_an_odd_average_pool_starts_below_half_full():
    assert AveragePool("pool", Window.square(3)).as_conv(1).start.tolist() == [4]


def test_draws_go_on_where_the_kept_ones_end(conv, network, monkeypatch):
    output, coding = conv("output", np.zeros((2, 40)), 1), Coding("jitter", signed=True, sdev=0.5)
    net = network((1, 1, 40), output, coding=coding, max_ticks=9)
    codes = random_codes(net, 2)
    fired = sum(np.abs(tick.spikes[0]).sum(-1) for tick in golden.run(net, codes))
    monkeypatch.setattr(golden, "_MOST_KEPT_DRAWS", 3 * 40)
    assert np.array_equal(classify(net, codes).spike_counts[0], fired)


@pytest.mark.parametrize(("x", "y", "spikes"), [(4, 3, 1), (5, 3, 0), (4, 4, 0)])
def test_a_last_pixel_ends_with_the_sensor(x, y, spikes):
    binning = Binning(Sensor(5, 4), downscale=3)
    assert len(spike_keys(binning, Shape(2, 2, 1), pack_events(0, x=x, y=y), 1)) == spikes


def test_an_odd_margin_leaves_more_after_the_crop_than_before():
    binning = BinningOptions(sensor=(7, 9)).binning(Shape(4, 4, 2))
    assert (binning.downscale, binning.left, binning.top) == (1, 1, 2)
