"""Designs that random draws seldom reach. docs/mutants.md names the fault that each one catches."""

import numpy as np
import pytest
from episodes import Episode, Malformed, every_input
from player import play
from random_designs import random_codes

from hwgen.binning import Binning, Sensor
from hwgen.coding import Coding
from hwgen.design import Design
from hwgen.evaluate import classify
from hwgen.geometry import Shape, Span, Window
from hwgen.golden_events import beats_of
from hwgen.layers import Conv, MaxPool
from hwgen.network import Network
from hwgen.plan import Core, Npu, Plan, Pool
from hwgen.shared.plan import Bulk, Fold, SharedPlan

STEADY = Coding("jitter", signed=True, sdev=0)
POINT, TALL = Shape(1, 1, 1), Shape(96, 1, 1)
ONE_PIXEL = Window.square(1)
FULL = np.full(POINT, 127, np.int8)


def layer(name, weights, threshold, clamp=None, window=ONE_PIXEL):
    """A weight for each channel, on one input channel."""
    vectors = (np.full(len(weights), value, np.int32) for value in (0, threshold, 0))
    return Conv(name, window, np.array(weights, np.int8).reshape(-1, 1, 1, 1), *vectors, clamp)


def network_of(shape, coding, *layers, max_ticks):
    names = tuple("abc"[: layers[-1].channels])
    return Network("corner", shape, None, coding, layers, 1, 100, max_ticks, names)


def test_a_spare_lane_loses_to_silent_classes_below_zero(tmp_path):
    network = network_of(POINT, STEADY, layer("output", [-3, -1, -2], 5), max_ticks=2)
    assert classify(network, FULL[None]).results == [(1, 2, False)]
    play(Design(network, Plan(1, 1, (Npu(2),))), [Episode([FULL])], tmp_path)


@pytest.mark.parametrize("engine", [Core(), Npu(1)], ids=["core", "npu"])
def test_a_neuron_at_its_floor_stays_below_a_high_threshold(engine, tmp_path):
    """The distance between them needs a bit more than any potential does."""
    layers = layer("fc", [-20], 100, clamp=(-100, 100)), layer("output", [1, 0], 1)
    network = network_of(POINT, STEADY, *layers, max_ticks=8)
    play(Design(network, Plan(1, 1, (engine, Core()))), [Episode([FULL])], tmp_path)


@pytest.mark.parametrize("max_ticks", [3, 5])
def test_a_pools_input_may_lag_by_every_tick_but_the_last(max_ticks, tmp_path):
    shape, binning = Shape(1, 2, 1), Binning(Sensor(2, 1), tick_us=10)
    relay, pool = layer("relay", [1], 1, clamp=(0, 1)), MaxPool("pool", Window.whole(shape))
    output = layer("output", [1, 0], 1)
    network = network_of(shape, binning, relay, pool, output, max_ticks=max_ticks)
    # The left input fires on every tick but the last, and the right one only then.
    keys = 2 * np.arange(max_ticks) + (np.arange(max_ticks) == max_ticks - 1)
    design = Design(network, Plan(1, 1, (Core(), Pool(), Core())))
    play(design, [Episode([beats_of(binning, shape, keys)])], tmp_path)


def top_row_only(coding, max_ticks):
    """Its layers have finished a tick long before the input has."""
    first = layer("top", [1], 1, clamp=(0, 1), window=Window(Span(1, TALL.height), Span(1)))
    return network_of(TALL, coding, first, layer("output", [1, 0], 1), max_ticks=max_ticks)


def test_a_decision_waits_until_a_short_frame_is_filled_up(tmp_path):
    network = top_row_only(STEADY, max_ticks=1)
    frames = [Malformed(b"\x7f", [1]), *random_codes(network, 2)]
    play(Design(network, Plan(1, 1, (Core(), Core()))), [Episode(frames)], tmp_path)


def test_a_shared_npu_waits_for_rows_that_it_does_not_need(tmp_path):
    network = top_row_only(STEADY, max_ticks=3)
    plan = SharedPlan(1, (Fold(1),) * 2, Bulk(), reloadable=False)
    play(Design(network, plan), [Episode(list(random_codes(network, 2)))], tmp_path)


def test_a_continuous_core_sends_the_whole_tick_before_it_starts_again(tmp_path):
    network = top_row_only(Binning(Sensor(1, TALL.height), 10, continuous=True), max_ticks=2)
    design = Design(network, Plan(1, 1, (Core(), Core())))
    play(design, [Episode([every_input(network, 5)])], tmp_path)
