import numpy as np
import pytest

from hwgen.beats import unpack_events
from hwgen.binning import Sensor
from hwgen.data import holds_recordings, load_recordings, load_sample, load_split
from hwgen.data.split import NO_LABEL

SENSOR = Sensor(34, 30)
SHAPE = 1, 1, 1


@pytest.fixture
def record(tmp_path):
    """Writes recordings of one event under `tmp_path`, from a mapping of names to its x."""

    def write(places):
        for name, x in places.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(bytes([x, 0, 0, 0, 0]))
        return tmp_path

    return write


def read(data, split, **options):
    found = load_recordings(data, split, SENSOR, **options)
    return [unpack_events(beats).x[0] for beats in found.images], found.labels.tolist()


def test_splits_among_strays(record, paint):
    root = record({"set/TRAIN/0/a.bin": 1, "set/TRAIN/0/b.BIN": 2, "set/TRAIN/3/a.bin": 3})
    record({"set/Test/3/a.bin": 4, "set/Test/3/._a.bin": 99, "set/Test/3/notes.txt": 99})
    paint({"set/Test/3/preview.png": 0})
    np.save(root / "set/Test/3/labels.npy", [3])
    assert holds_recordings(root) and holds_recordings(root / "set/Test/3/a.bin")
    assert read(root, "train") == read(root / "set/TRAIN", "test") == ([1, 3, 2], [0, 3, 0])
    assert read(root / "set", "test") == ([4], [3])
    assert sorted(read(root, "train", limit=2, seed=1)[1]) == [0, 3]


def test_names_and_samples(record, refusal):
    root = record({"test/Wave/a.bin": 1, "test/clap/a.bin": 2})
    assert read(root, "test", class_names=["clap", "nod", "wave"]) == ([2, 1], [0, 2])
    assert "no train split" in refusal(read, root, "train")
    assert sorted(read(root, "train", seed=0)[0]) == [1, 2]
    for loose in root / "test/clap", root / "test/clap/a.bin":
        assert read(loose, "train", seed=0) == ([2], [NO_LABEL])
        assert "no labels" in refusal(read, loose, "test")


def test_a_pair(events, refusal):
    recordings = [events[:1], events[1:3], events[3:]]
    found = load_recordings((recordings, ["b", "a", "b"]), "test", None, limit=2)
    assert [len(beats) for beats in found.images] == [1, 2]
    assert (found.labels.tolist(), found.class_names) == ([1, 0], ("a", "b"))
    assert "3 recordings but 1 labels" in refusal(read, (recordings, [0]), "test")
    assert "no labels" in refusal(read, recordings, "test")


def test_folders_of_npz(tmp_path, events, refusal):
    for label in "01":
        (tmp_path / label).mkdir()
        np.savez(tmp_path / label / "a.npz", **{field: events[field][:4] for field in "xytp"})
    assert holds_recordings(tmp_path) and read(tmp_path, "test")[1] == [0, 1]
    for data in tmp_path, tmp_path / "0/a.npz":
        assert "the network takes pictures" in refusal(load_split, data, "test", SHAPE)
        assert "the network takes pictures" in refusal(load_sample, data, SHAPE, 1)
    (tmp_path / "1/b.npz").write_bytes(b"PK")
    assert "b.npz" in refusal(read, tmp_path, "test")


def test_pictures_stay_pictures(record, paint, refusal):
    root = paint({"cat/1.png": 10, "dog/1.png": 20, "dog/2.png": 30})
    assert "it holds pictures" in refusal(read, root, "test")
    record({"cat/index.dat": 0, "dog/cache.bin": 0, "dog/mean.npy": 0})
    assert not holds_recordings(root)
    assert load_split(root, "test", SHAPE).images.ravel().tolist() == [10, 20, 30]


def test_wrong_folders(record, tmp_path, refusal):
    assert "No such file" in refusal(read, tmp_path / "absent", "test")
    assert "unpack Test.zip" in refusal(read, record({"Test.zip": 0}), "test")
    record({"a/0/1.bin": 0, "a/1/1.bin": 0, "b/0/1.bin": 0, "b/1/1.bin": 0})
    assert "several data sets" in refusal(read, tmp_path, "test")
