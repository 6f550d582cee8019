import tracemalloc

import numpy as np
import pytest

from hwgen.beats import pack_events
from hwgen.binning import Sensor
from hwgen.data import read_picture, read_recording
from hwgen.data.event_files import BYTES_PER_EVENT
from hwgen.data.events import PIECE_EVENTS

SENSOR = Sensor(34, 30)
SAVERS = {
    "a.npy": np.save,
    "b.npz": lambda file, events: np.savez(file, events=events, label=3),
    "C.NPZ": lambda file, events: np.savez_compressed(file, **{f: events[f] for f in "tpxy"}),
}


def test_nmnist_overflows_add_up(tmp_path):
    event, overflow = bytes([33, 2, 0x81, 2, 3]), bytes([0, 240, 0, 0, 0])
    path = tmp_path / "00001.BIN"
    path.write_bytes(bytes([1, 29, 0, 0, 7]) + overflow + event * PIECE_EVENTS + overflow + event)
    found = read_recording(path, SENSOR)
    expected = pack_events(
        [7, 0x10203 + 2**13, 0x10203 + 2**14], [1, 33, 33], [29, 2, 2], [0, 1, 1]
    )
    assert len(found) == PIECE_EVENTS + 2
    assert np.array_equal(found[[0, -2, -1]], expected)


@pytest.mark.parametrize("name", SAVERS)
def test_numpy_files(tmp_path, events, beats, refusal, name):
    path = tmp_path / name
    with path.open("wb") as file:
        SAVERS[name](file, events)
    assert np.array_equal(read_recording(path, SENSOR), beats)
    assert "the network takes pictures" in refusal(read_picture, path, None)
    whole = path.read_bytes()
    for length in 20, len(whole) - 32:
        path.write_bytes(whole[:length])
        assert "truncated" in refusal(read_recording, path, SENSOR)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.bin", bytes(12), "truncated: its last record has 2 of 5 bytes"),
        ("a.bin", bytes([0, 240, 0, 0, 0]), "empty"),
        ("a.bin", bytes([0, 0, 0, 0, 0, 34, 0, 0, 0, 0]), "event 1 is at x = 34"),
        ("a.PNG", b"", "it is a picture"),
        ("a.txt", bytes(5), "it is no recording"),
        *((f"a{suffix}", b"", "empty") for suffix in BYTES_PER_EVENT),
    ],
)
def test_refusals_name_the_file(tmp_path, refusal, name, content, words):
    (tmp_path / name).write_bytes(content)
    message = refusal(read_recording, tmp_path / name, SENSOR)
    assert message.startswith(f"{tmp_path / name}: ") and words in message


def test_arrays_that_are_not_one_recording(tmp_path, events, refusal):
    np.save(tmp_path / "plain.npy", np.zeros((9, 4)))
    np.savez(tmp_path / "two.npz", events[:2], events[:3])
    assert "no named fields" in refusal(read_recording, tmp_path / "plain.npy", SENSOR)
    assert "2 recordings" in refusal(read_recording, tmp_path / "two.npz", SENSOR)


def test_a_huge_file_is_refused_by_its_size(tmp_path, refusal):
    with (tmp_path / "a.bin").open("wb") as file:
        file.truncate(6_000_000_000)
    assert "1,200,000,000 events" in refusal(read_recording, tmp_path / "a.bin", SENSOR)


def test_memory_stays_near_that_of_the_beats(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(5 * 2_000_000))
    tracemalloc.start()
    found = read_recording(tmp_path / "a.bin", SENSOR)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * found.nbytes
