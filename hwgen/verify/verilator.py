"""Builds a design with Verilator into a shared library, and runs images through it."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.files import cache_folder, replacing
from hwgen.ports import frames
from hwgen.progress import step
from hwgen.verify.probe import PROBE_TOP, Trace, probe_verilog, read_trace, record_bytes

_SHIM = Path(__file__).with_name("shim.cpp")
_OPTIONS = (
    *("--cc", "--exe", "--build", "-j", "0", "--top-module", PROBE_TOP, "-o", "model.so"),
    # Generated Verilog leans on implicit widths everywhere.
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("-O3", "--x-assign", "fast", "--x-initial", "fast", "--output-split-cfuncs", "500"),
    *("-CFLAGS", "-fPIC -fvisibility-inlines-hidden", "-LDFLAGS", "-shared"),
    *("-MAKEFLAGS", "OPT_FAST=-O1"),
)


class Model:
    """Each `run` starts a new simulation from reset, so threads can share one model."""

    def __init__(self, design: Design, *, waves: bool = False) -> None:
        self._design = design
        self._run = ctypes.CDLL(str(_library(design, waves))).run
        self._run.restype = ctypes.c_void_p
        self._run.argtypes = [
            ctypes.c_void_p,
            *[ctypes.c_uint64] * 7,
            ctypes.c_char_p,
            ctypes.c_void_p,
        ]

    def run(self, codes: NDArray[np.int8], *, back_to_back: bool, vcd: Path | None = None) -> Trace:
        """`vcd` goes with a model that was built with `waves`."""
        design, size = self._design, ctypes.c_uint64()
        beats, last_keep = frames(codes, design.plan.input_bytes)
        records = self._run(
            beats.tobytes(),
            *beats.shape,
            last_keep,
            back_to_back,
            design.cycle_limit,
            record_bytes(design),
            vcd and os.fsencode(vcd),
            ctypes.byref(size),
        )
        return read_trace(design, ctypes.string_at(records, size.value))


def _library(design: Design, waves: bool) -> Path:
    verilator = shutil.which("verilator")
    if not verilator:
        raise HwgenError("Verilator is not on PATH; install it, or use `make sim`, which does")
    sources = {
        "core.v": design.verilog,
        "probe.sv": probe_verilog(design),
        _SHIM.name: _SHIM.read_text(),
    }
    command = [verilator, *_OPTIONS, *(["--trace"] if waves else []), *sources]
    version = subprocess.run([verilator, "--version"], capture_output=True).stdout
    key = hashlib.sha256(repr((version, command, sources)).encode()).hexdigest()[:32]
    library = cache_folder("verilator") / f"{key}.so"
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            _build(command, sources, library)
    return library


def _build(command: list[str], sources: dict[str, str], library: Path) -> None:
    # Verilator's makefiles fail in a path with a space, which the cache may have.
    with tempfile.TemporaryDirectory() as scratch, step("compiling with Verilator"):
        for name, text in sources.items():
            (Path(scratch) / name).write_text(text)
        log = library.with_suffix(".log")
        with log.open("w") as output:
            if subprocess.run(command, cwd=scratch, stdout=output, stderr=output).returncode:
                raise HwgenError(f"Verilator could not build the design; its output is in {log}")
        log.unlink()
        with replacing(library) as draft:
            shutil.copy(Path(scratch) / "obj_dir" / "model.so", draft)
