import numpy as np
import pytest

from hwgen.beats import pack_events, unpack_events
from hwgen.binning import Sensor
from hwgen.data import as_recordings, checks, fit_images, own_sensor
from hwgen.data.events import PIECE_EVENTS

SENSOR = Sensor(34, 30)


def columns(**changes):
    return {"x": [0, 33], "y": [29, 0], "t": [5, 9], "p": [0, 1]} | changes


def at_times(times):
    return dict.fromkeys("xyp", np.zeros(len(times), int)) | {"t": times}


@pytest.mark.parametrize(
    ("names", "types", "off"),
    [
        ("x y t p", "i8 i8 i8 i8", 0),
        ("X Y T P", "u1 u1 >u4 ?", 0),
        ("x y timestamp polarity", "i2 i2 u8 i1", -1),
        ("x y ts on", "f4 f4 f8 f4", -1),
    ],
)
def test_spellings_and_types(events, beats, names, types, off):
    events["p"][events["p"] == 0] = off
    given = events.astype(list(zip(names.split(), types.split(), strict=True)))
    backwards = names.split()[::-1]
    for form in given, given[backwards], {name: given[name] for name in backwards}:
        [found] = as_recordings(form, SENSOR)
        assert np.array_equal(found, beats)


def test_lists_and_beats(events, beats, refusal):
    found = as_recordings([events[:3], columns(), beats], SENSOR)
    assert [len(recording) for recording in found] == [3, 2, len(beats)]
    assert as_recordings(found, SENSOR)[2] is beats
    assert own_sensor(found) == SENSOR
    assert "outside the sensor of 8x8" in refusal(as_recordings, beats, Sensor(8, 8))
    assert len(as_recordings(pack_events(0, 99, 99, time_only=1), SENSOR)) == 1


@pytest.mark.parametrize(
    "times",
    [
        np.array([0, 7, 2_000_000_000]) + 1_700_000_000_000_000,
        np.array([2**32 - 5, 3, 2**32 - 1, 9], np.uint32),
        np.array([2**32 - 5, 3], np.int64),
        np.array([2**31 - 5, 3 - 2**31], np.int32),
        np.array([900, 100, 901], np.uint64),
    ],
)
def test_times_keep_their_order(times):
    [found] = as_recordings(at_times(times), SENSOR)
    assert unpack_events(found).t.tolist() == [int(time) % 2**32 for time in times]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (columns(x=[0, 34]), "event 1 is at x = 34, y = 0, outside the sensor of 34x30"),
        (columns(y=[30, 0]), "--sensor WIDTHxHEIGHT"),
        (columns(x=[0, 2**16]), "x = 65536"),
        (columns(y=[-1, 0]), "cannot be negative"),
        (columns(t=[0.0, 0.002]), "multiply seconds by 1e6"),
        (columns(t=[0, np.nan]), "t = nan"),
        (columns(t=["0", "1"]), "whole numbers"),
        (columns(p=[0, 255]), "event 1 has p = 255"),
        (columns(p=[0, -1]), "-1 for some events and 0 for others"),
        (columns(t=[0, 2**31 - 1]), "2,147,483,647 us after"),
        (columns(t=[0, 2**32 + 5]), "split the recording"),
        (columns(t=[2**40, 0]), "us before"),
        (columns(t=[1]), "t is 1"),
        (at_times([]), "empty"),
        ({"x": [1], "y": [1]}, "needs the fields x, y, t and p; found x, y"),
        (np.zeros((28, 28), np.uint8), "an event network takes recordings"),
        ([], "no recordings"),
    ],
)
def test_refusals(refusal, given, words):
    assert words in refusal(as_recordings, given, SENSOR)


def test_a_gap_between_two_pieces(events, refusal):
    events["t"][PIECE_EVENTS:] += 2**31
    assert f"event {PIECE_EVENTS:,} is" in refusal(as_recordings, events, SENSOR)


def test_the_limit_counts_all_recordings(monkeypatch, refusal):
    monkeypatch.setattr(checks, "MAX_EVENTS", 3)
    assert "the limit is 3" in refusal(as_recordings, [columns(), columns()], SENSOR)


def test_recordings_are_no_images(events, refusal):
    for given in events, [events[:2], events[:3]], columns():
        assert "the network takes pictures" in refusal(fit_images, given, (4, 4, 1))
