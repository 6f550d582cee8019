"""Folders of results that are made once for each set of inputs."""

import hashlib
import shutil
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from hwgen.files import cache_entry, exclusive


def cached(purpose: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills, unless it has done so for inputs of the same `repr`.

    What a failed or interrupted `make` leaves stays there to be read, and is never reused.
    """
    folder = cache_entry(purpose, inputs)
    done = folder / "done"
    with exclusive(folder, "waiting for another build of this design"):
        if not done.exists():
            # A killed command's tool may still run in the old folder. It cannot reach a new one.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


@cache
def generator_version() -> str:
    """Changes with any edit to hwgen's code, and with the libraries that make its Verilog."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return " ".join([digest.hexdigest(), *map(version, ("amaranth", "amaranth-boards"))])
