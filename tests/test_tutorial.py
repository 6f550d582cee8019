"""Runs the tutorial's own commands and code, on a small data set in Fashion-MNIST's form."""

import gzip
import re
import runpy
import shlex
import struct
import sys

import numpy as np
from doc_pages import ROOT, steps_of

from hwgen.cli import main

DOCS = ROOT / "docs"


def write_data(folder):
    """Each class is a pattern of patches, under noise."""
    rng = np.random.default_rng(0)
    patterns = np.kron(rng.random((10, 4, 4)) < 0.4, np.full((7, 7), 200))
    folder.mkdir()
    for split, count in ("train", 640), ("t10k", 40):
        labels = np.arange(count) % 10
        images = patterns[labels] + rng.integers(0, 50, (count, 28, 28))
        for role, array in ("images", images), ("labels", labels):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            content = gzip.compress(header + array.astype(np.uint8).tobytes())
            (folder / f"{split}-{role}-idx{array.ndim}-ubyte.gz").write_bytes(content)


def test_the_tutorial_reaches_a_simulated_board(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(DOCS / "tutorial")
    write_data(tmp_path / "data")

    steps = steps_of(DOCS / "tutorial.md")
    setting, *commands = (step.text for step in steps if step.language == "sh")
    assert setting.startswith("DATA=")
    for command in commands:
        program, *words = shlex.split(command.replace("$DATA", "data"))
        if program == "python":
            monkeypatch.setattr(sys, "argv", words)
            runpy.run_path(str(DOCS / "tutorial" / words[0]), run_name="__main__")
        else:
            assert (program, main(words)) == ("hwgen", 0), capsys.readouterr().err
    printed = capsys.readouterr().out
    on_board = re.search(r"20 \(simulated board\)\naccuracy +([\d.]+)", printed)
    assert float(on_board[1]) >= 90
    assert "mismatches    0" in printed
    assert "pullover" in (tmp_path / "fashion.html").read_text("utf-8")

    (code,) = (step.text for step in steps if step.language == "python")
    exec(code, names := {"data": "data"})
    assert [result.label for result in names["results"]] == [0, 1, 2, 3, 4]
