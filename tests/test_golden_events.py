"""The event input's rules, on cases that are worked out by hand."""

import numpy as np
import pytest

from hwgen import HwgenError
from hwgen.beats import pack_events, recordings_of, unpack_events
from hwgen.binning import Binning, BinningOptions, Sensor
from hwgen.evaluate import classify
from hwgen.geometry import Shape
from hwgen.golden_events import beats_of, spike_keys, ticks_of

PLAIN, SHAPE = Binning(Sensor(3, 2), tick_us=10), Shape(2, 3, 2)
WRAP = 2**32


def spikes(binning, shape, beats, ticks=4):
    """Each spike's tick, row, column and channel."""
    keys = np.unique(spike_keys(binning, shape, beats, ticks))
    return np.transpose(np.unravel_index(keys, (ticks, *shape))).tolist()


def test_the_fields_lie_where_the_docs_say():
    beats = pack_events(0x01020304, x=0x0506, y=0x0708, p=[1, 0], time_only=[0, 1])
    assert beats.tolist() == [0x4708_0506_01020304, 0x8708_0506_01020304]
    assert [field[0] for field in unpack_events(beats)] == [0x01020304, 0x0506, 0x0708, 1, 0]


@pytest.mark.parametrize(
    ("times", "ticks"),
    [
        ([5, 14, 15, 24, 25], [0, 0, 1, 1, 2]),
        ([5, 48, 49], [0, 4, 4]),
        ([5, 25, 3, 34, 35], [0, 2, 2, 2, 3]),
        ([WRAP - 12, WRAP - 3, WRAP - 2, 7, 8], [0, 0, 1, 1, 2]),
        ([0, 10 + WRAP // 2, 10], [0, 0, 1]),
        ([0, 9 + WRAP // 2], [0, (9 + WRAP // 2) // 10]),
    ],
    ids=["edges", "silence", "a step back", "a wrap", "too far ahead", "the longest gap"],
)
@pytest.mark.parametrize("piece", [1, 2, 100])
def test_ticks(times, ticks, piece, monkeypatch):
    monkeypatch.setattr("hwgen.golden_events._PIECE_BEATS", piece)
    assert spike_keys(PLAIN, SHAPE, pack_events(times), 3).tolist() == [
        SHAPE.size * tick for tick in ticks if tick < 3
    ]
    assert ticks_of(PLAIN, pack_events(times)).tolist() == ticks


def test_repeats_make_one_spike_and_time_alone_makes_none():
    beats = pack_events([0, 1, 2, 3, 10, 20], x=2, y=1, p=[1, 1, 0, 1, 1, 1])
    beats[4] = pack_events(10, x=2, y=1, time_only=1)[0]
    assert spikes(PLAIN, SHAPE, beats) == [[0, 1, 2, 0], [0, 1, 2, 1], [2, 1, 2, 1]]
    assert spikes(PLAIN, Shape(2, 3, 1), beats) == [[0, 1, 2, 0], [2, 1, 2, 0]]


def test_crop_and_downscale():
    # Columns cover x of 4-6, 7-9 and 10-11, where the sensor ends. Rows cover y of 1-3 and 4-6.
    binning = Binning(Sensor(12, 9), 10, left=4, top=1, downscale=3)
    inside = pack_events(0, x=[4, 7, 11], y=[3, 4, 6])
    assert spikes(binning, SHAPE, inside) == [[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 2, 0]]
    outside = pack_events([0, 0, 0, 20, 0], x=[3, 12, 5, 5, 5], y=[2, 2, 0, 7, 2])
    assert spikes(binning, SHAPE, outside) == [[2, 0, 0, 0]]
    again = beats_of(binning, SHAPE, spike_keys(binning, SHAPE, outside, 4))
    assert spikes(binning, SHAPE, again) == [[2, 0, 0, 0]]


@pytest.fixture
def voter(conv, network):
    """OFF events vote for class 0 and ON events for class 1."""
    coding = Binning(Sensor(1, 1), tick_us=10)
    return network((1, 1, 2), conv("output", np.eye(2), 1), coding=coding, delta=2, max_ticks=5)


def test_events_after_the_decision_do_not_count_and_silence_follows_the_end(voter):
    late, short = pack_events([0, 10, 20, 30, 40], p=[1, 1, 0, 0, 0]), pack_events(0, p=1)
    assert classify(voter, recordings_of([late, short])).results == [(1, 2, True), (1, 5, False)]


def test_continuous_mode_starts_again_with_the_next_tick(voter):
    events = {"t": [0, 10, 20, 35, 110, 120], "x": [0] * 6, "y": [0] * 6, "p": [1, 1, 0, 0, 1, 1]}
    # Ticks 0-1 are ON and 2-3 OFF, 4-8 are silent, and of 9-12 the last two are ON.
    assert voter.follow(events) == [(1, 2, True), (0, 2, True), (0, 5, False), (1, 4, True)]
    assert voter.predict(events) == [(1, 2, True)]


def test_another_sensor_gets_the_largest_downscale_around_its_middle():
    shape = Shape(34, 34, 2)
    davis = BinningOptions(sensor=(346, 260)).binning(shape)
    assert davis == Binning(Sensor(346, 260), left=54, top=11, downscale=7)
    assert BinningOptions(tick_us=5).binning(shape, davis).left == 54
    assert BinningOptions(downscale=1).binning(shape, davis).left == 156
    assert BinningOptions(crop=(0, 3)).binning(shape, davis).top == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"downscale": 2, "crop": (1, 0)}, "left edge is 1; it must be 0 to 0"),
        ({"sensor": (0, 4)}, "width is 0"),
        ({"sensor": "640x480"}, "two whole numbers"),
        ({"tick_us": 0.5}, "a whole number"),
        ({"tick_us": 10**7, "max_ticks": 300}, "max_ticks times tick_us"),
        ({"seed": 1}, "has no seed"),
    ],
)
def test_wrong_settings(voter, settings, message):
    with pytest.raises(HwgenError, match=message):
        voter.with_settings(**settings)


def test_an_input_must_fit_its_sensor():
    with pytest.raises(HwgenError, match="does not fit a sensor of 4x2"):
        Binning(Sensor(4, 2), downscale=2).check(Shape(1, 3, 2), 1)


def test_each_kind_of_network_refuses_what_is_for_the_other(voter, conv, network):
    pictures = network((1, 1, 2), conv("output", np.eye(2), 1))
    with pytest.raises(HwgenError, match="tick_us is for events"):
        pictures.with_settings(tick_us=5)
    with pytest.raises(HwgenError, match="takes recordings"):
        classify(voter, np.zeros((1, 1, 1, 2), np.int8))
    with pytest.raises(HwgenError, match="takes recordings"):
        classify(voter, recordings_of([np.zeros(0, np.uint64)]))
