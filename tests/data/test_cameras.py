import sys

import numpy as np
import pytest

from hwgen.beats import pack_events
from hwgen.binning import Sensor
from hwgen.data import as_recordings, cameras, load_recordings, read_recording

faery = pytest.importorskip("faery")

SENSOR = Sensor(34, 30)
FORMATS = {
    "lz4.aedat4": {},
    "zstd.AEDAT4": {"compression": ("zstd", 1), "file_type": "aedat"},
    "2.raw": {"version": "evt2"},
    "3.raw": {"version": "evt3"},
    "a.dat": {},
}


def write(path, events, sensor=SENSOR):
    stream = faery.events_stream_from_array(events[list("txyp")].astype(faery.EVENTS_DTYPE), sensor)
    stream.to_file(path, zero_t0=False, **FORMATS[path.name])
    return path


def words(path, header, dtype, values):
    path.write_bytes(header + np.array(values, dtype).tobytes())
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_formats(tmp_path, events, beats, refusal, name):
    path = write(tmp_path / name, events)
    assert np.array_equal(read_recording(path, SENSOR), beats)
    assert "pass --sensor 34x30" in refusal(read_recording, path, Sensor(64, 64))
    whole = path.read_bytes()
    for length in len(whole) - 21, len(whole) - 20_001:
        path.write_bytes(whole[:length])
        assert "is truncated" in refusal(read_recording, path, SENSOR)
    assert "empty" in refusal(read_recording, write(path, events[:0]), SENSOR)


@pytest.mark.parametrize(
    ("name", "header", "dtype", "values"),
    [
        # Each .raw starts with an event that has no time yet.
        ("a.raw", b"% evt 2.0\n", "<u4", [1, 8 << 28 | 128, 1 << 28 | 5 << 22 | 33 << 11 | 7]),
        ("a.raw", b"% evt 3.0\n% end\n", "<u2", [0x2001, 0x8002, 0x6005, 7, 0x2800 | 33]),
        ("a.dat", b"% Version 2\n\0\x08", "<u4", [8197, 1 << 28 | 7 << 14 | 33]),
    ],
)
def test_prophesee_words_with_no_size(tmp_path, refusal, name, header, dtype, values):
    path = words(tmp_path / name, header, dtype, values)
    assert np.array_equal(read_recording(path, SENSOR), pack_events(8197, 33, 7, 1))
    assert "x = 33, y = 7, outside" in refusal(read_recording, path, Sensor(8, 8))


def test_evt3_clock_wraps(tmp_path, refusal):
    def wrapping(*highs):
        values = [word for high in highs for word in (0x8000 | high, 0x2000)]
        return words(tmp_path / "a.raw", b"% evt 3.0\n", "<u2", values)

    found = read_recording(wrapping(4000, 4095, 0), SENSOR)
    assert np.array_equal(found, pack_events(np.array([4000, 4095, 4096]) << 12))
    assert "its clock wraps" in refusal(read_recording, wrapping(4000, 9), SENSOR)
    assert "its clock wraps" in refusal(read_recording, wrapping(4095, 0), SENSOR)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.raw", b"% evt 2.1\n" + bytes(8), "EVT2.1"),
        ("a.raw", bytes(64), "no version"),
        ("a.dat", b"% Version 2\n\x0e\x08" + bytes(8), "triggers"),
        ("a.aedat", b"#!AER-DAT2.0\r\n" + bytes(8), "not AEDAT 4"),
    ],
)
def test_other_contents(tmp_path, refusal, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert expected in refusal(read_recording, tmp_path / name, SENSOR)


def test_a_panic_is_one_line_and_prints_nothing(tmp_path, monkeypatch, refusal, capfd):
    monkeypatch.setitem(cameras._ENCODINGS, "evt2.1", (8, 6))
    path = words(tmp_path / "a.raw", b"% evt 2.1\n", "<u8", [0])
    assert "damaged" in refusal(read_recording, path, SENSOR)
    assert capfd.readouterr() == ("", "")


def test_headers_give_a_data_set_its_sensor(tmp_path, events, refusal):
    first = write(tmp_path / "a.dat", events[:5], (64, 48))
    assert load_recordings(([first], [0]), "train", None).sensor == (64, 48)
    other = write(tmp_path / "2.raw", events[:5])
    assert "one camera's" in refusal(as_recordings, [first, other], None)


def test_without_the_extra(tmp_path, events, monkeypatch, refusal):
    path = write(tmp_path / "a.dat", events[:5])
    monkeypatch.setitem(sys.modules, "faery", None)
    assert "pip install '.[events]'" in refusal(read_recording, path, SENSOR)
