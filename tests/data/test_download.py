import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from hwgen.data import download, find_dataset, load_recordings, load_split


@pytest.fixture(autouse=True)
def served(tmp_path_factory, monkeypatch):
    """The folder of a local server that stands in for the publishers."""
    folder = tmp_path_factory.mktemp("served")
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HWGEN_DATA", raising=False)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        local = {name: replace(entry, url=url) for name, entry in download.PUBLISHED.items()}
        monkeypatch.setattr(download, "PUBLISHED", local)
        yield folder
        server.shutdown()


def publish(name, *paths):
    sums = {path.name: hashlib.md5(path.read_bytes()).hexdigest() for path in paths}
    download.PUBLISHED[name] = replace(download.PUBLISHED[name], md5=sums)


def test_archives_are_unpacked_together_and_fetched_once(served, paint):
    root = paint({"images/GTSRB/Final_Test/Images/00000.ppm": 77})
    (root / "labels").mkdir()
    (root / "labels/GT-final_test.csv").write_text(
        "Filename;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\n00000.ppm;1;1;4;4;14\n"
    )
    for part in ("images", "labels"):
        shutil.make_archive(str(served / part), "zip", root / part)
    publish("gtsrb", *served.iterdir())
    path = find_dataset("gtsrb")
    test = load_split(path, "test", (1, 1, 1))
    assert (test.images.item(), test.labels.item()) == (77, 14)
    shutil.rmtree(served)
    assert find_dataset("gtsrb") == path


def test_an_archive_whose_link_is_not_its_name(served, tmp_path):
    (tmp_path / "Test/7").mkdir(parents=True)
    (tmp_path / "Test/7/00001.bin").write_bytes(bytes(5))
    shutil.make_archive(str(served / "test"), "zip", tmp_path)
    publish("nmnist", served / "test.zip")
    link = served / download.PUBLISHED["nmnist"].links["test.zip"]
    link.parent.mkdir()
    (served / "test.zip").rename(link)
    assert load_recordings(find_dataset("nmnist"), "test", None).labels.tolist() == [7]


def test_a_failed_download_says_what_to_do_and_resumes(served, refusal):
    first, second = served / "first.gz", served / "second.gz"
    first.write_text("one")
    second.write_text("two")
    publish("mnist", first, second)
    second.unlink()
    assert "pass --data, or set HWGEN_DATA" in refusal(find_dataset, "mnist")
    second.write_text("damaged")
    assert "wrong checksum" in refusal(find_dataset, "mnist")
    first.unlink()
    second.write_text("two")
    assert [path.read_text() for path in sorted(find_dataset("mnist").iterdir())] == ["one", "two"]


@pytest.mark.parametrize(
    ("file", "setting", "name", "found"),
    [
        ("MNIST/raw/t10k-images-idx3-ubyte", ".", "mnist", "MNIST"),
        ("digits/t10k-images-idx3-ubyte", "digits", "mnist", "digits"),
        ("gtsrb/signs.npz", "gtsrb", "gtsrb", "gtsrb"),
        ("gtsrb.npz", ".", "gtsrb", "gtsrb.npz"),
        ("signs.npz", "signs.npz", "gtsrb", "signs.npz"),
        ("digits/t10k-images-idx3-ubyte", "digits", "gtsrb", None),
        ("fashion/t10k-images-idx3-ubyte", ".", "mnist", None),
        ("gtsrb.npz", "gtsrb.npz", "mnist", None),
        ("N-MNIST/Test/0/1.bin", ".", "nmnist", "N-MNIST"),
        ("events/Test/0/1.bin", "events", "nmnist", "events"),
        ("nmnist/Test/0/1.bin", ".", "mnist", None),
        ("nmnist/Test/0/1.bin", "nmnist", "mnist", None),
        ("mnist/t10k-images-idx3-ubyte", ".", "nmnist", None),
        ("mnist/t10k-images-idx3-ubyte", "mnist", "nmnist", None),
    ],
)
def test_hwgen_data(tmp_path, monkeypatch, refusal, file, setting, name, found):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    monkeypatch.setenv("HWGEN_DATA", str(tmp_path / setting))
    if found:
        assert find_dataset(name) == tmp_path / found
    else:
        assert f"cannot download {name}" in refusal(find_dataset, name)


def test_mistyped_names(tmp_path, monkeypatch, refusal):
    assert "gtsrb, mnist" in refusal(find_dataset, "cifar")
    monkeypatch.setenv("HWGEN_DATA", str(tmp_path / "absent"))
    assert "expected HWGEN_DATA to name" in refusal(find_dataset, "mnist")
