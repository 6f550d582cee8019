"""Tiny stand-ins for the files and the programs that the manual takes for the reader's own."""

import shutil

import nir
import numpy as np
from doc_pages import ROOT
from nir_graphs import chain, neurons
from onnx_task import make_task
from PIL import Image

import hwgen

ROWS = range(6, 34, 3)
# It notes its arguments, which the test then gives to the real command line.
RECORDER = '#!/bin/sh\nprintf "%s\\n" "$@" > arguments\n'
# It takes only a file with the sync word of the FPGA that its --board has.
LOADER = """#!/bin/sh
for file; do :; done
case "$1 $2 $3 $file" in
    "--board ice40_generic --write-flash "*.bin) sync=7eaa997e ;;
    "--board orangeCrab --write-flash "*.bit) sync=ffffbdb3 ;;
    "--board ulx3s --write-"*.bit) sync=ffffbdb3 ;;
    *) echo "error: cannot do $*"; exit 1 ;;
esac
od -An -v -tx1 -N128 "$file" | tr -d ' \\n' | grep -q $sync ||
    { echo "error: no sync word"; exit 1; }
cp "$file" programmed
"""


def write_files(folder):
    """A part of a clone, with the reader's models and data in it."""
    for name in "samples", "train":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Makefile", folder)
    for name, text in ("hwgen", RECORDER), ("openFPGALoader", LOADER):
        _placed(folder / ".venv" / "bin" / name).write_text(text)
        (folder / ".venv" / "bin" / name).chmod(0o755)
    _write_model(folder)
    _write_data_sets(folder / "data")
    (folder / "mnist").symlink_to("data/mnist")
    (folder / "recordings").symlink_to("data/nmnist")
    _write_events(folder)


def _placed(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_model(folder):
    task = make_task(folder)
    task.model.rename(folder / "mine.onnx")
    for name, rows in ("photos", range(240)), ("other-photos", range(240, 260)):
        for row in rows:
            picture = Image.fromarray(task.images[row, ..., 0])
            picture.save(_placed(folder / name / "abcd"[task.labels[row]] / f"{row}.png"))
    picture.save(folder / "digit.png")
    network = hwgen.convert(folder / "mine.onnx", folder / "photos")
    network.save(folder / "mine.snn")
    # The model of a board takes no loads.
    network.save(folder / "retrained.snn")


def _write_data_sets(folder):
    """Each class is one pattern."""
    rng = np.random.default_rng(0)
    for name, classes, shape in ("gtsrb", 43, (32, 32, 3)), ("mnist", 10, (28, 28)):
        patterns = rng.integers(0, 256, (classes, *shape), np.uint8)
        train, test = np.arange(6 * classes) % classes, np.arange(10)
        arrays = {"x_train": patterns[train], "x_test": patterns[test]}
        np.savez(_placed(folder / name / "all.npz"), y_train=train, y_test=test, **arrays)
    for split, copies in ("train", 6), ("test", 1):
        for label, copy in np.ndindex(10, copies):
            np.save(_placed(folder / "nmnist" / split / str(label) / f"{copy}.npy"), _row(label))


def _row(label):
    """The recording of a class lights one row of the sensor, for 8 ms."""
    count = np.arange(8 * 34)
    columns = count * 1000 // 34, count % 34, np.full_like(count, ROWS[label]), np.ones_like(count)
    return np.rec.fromarrays(columns, names="t,x,y,p")


def _write_events(folder):
    import faery

    events = _row(0).astype(faery.EVENTS_DTYPE)
    faery.events_stream_from_array(events, (346, 260)).to_file(folder / "wave.aedat4")
    weights = np.zeros((10, 2, 34, 34), np.float32)
    weights[range(10), :, ROWS] = 1
    nodes = nir.Flatten(None, 0), nir.Linear(weights.reshape(10, -1)), neurons(10, 20)
    graph = chain((2, 34, 34), *nodes)
    graph.nodes["n0"] = nir.Flatten(np.array([2, 34, 34]), 0)
    nir.write(folder / "net.nir", graph)
