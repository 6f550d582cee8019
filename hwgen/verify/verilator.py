"""Builds Verilog and a C++ shim into a program, and runs images through a core that way."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.files import cache_entry, exclusive, replacing, scratch_folder, tool_path
from hwgen.network import Codes
from hwgen.ports import stream_of
from hwgen.progress import step
from hwgen.verify.probe import PROBE_TOP, Trace, probe_verilog, read_trace, record_bytes

_SHIM = Path(__file__).with_name("shim.cpp")
_LIBRARY_OBJECTS = "verilated*.o"
_OPTIONS = (
    *("--cc", "--exe", "--build", "-j", "0", "-o", "model"),
    # Generated Verilog leans on implicit widths everywhere.
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("-O3", "--output-split-cfuncs", "500"),
    # Each C++ file parses the model's header anew, so only a huge model pays for having several.
    *("--output-split", "400000"),
    # These take a third off the build, and an eighth off the speed.
    *("-fno-dfg", "-MAKEFLAGS", "OPT_FAST=-Og"),
)
_PROBE_OPTIONS = ("--top-module", PROBE_TOP, "--x-assign", "fast", "--x-initial", "fast")


class Model:
    """Each `run` starts a new simulation from reset, so threads can share one model."""

    def __init__(self, design: Design, *, waves: bool = False) -> None:
        sources = {
            "core.v": design.verilog,
            "probe.sv": probe_verilog(design),
            _SHIM.name: _SHIM.read_text(),
        }
        self._design = design
        self._program = build_program(sources, [*_PROBE_OPTIONS, *["--trace"] * waves])

    def run(self, codes: Codes, *, back_to_back: bool, vcd: Path | None = None) -> Trace:
        """`vcd` goes with a model that was built with `waves`."""
        design = self._design
        beats, lengths, last_keep = stream_of(codes, design.input_bytes)
        numbers = len(lengths), design.input_bytes, last_keep, int(back_to_back), design.cycle_limit
        loads = design.boot_beats
        arguments = self._program, *numbers, record_bytes(design), len(loads), *[vcd] * bool(vcd)
        stimulus = np.array(lengths, np.uint64).tobytes() + loads.tobytes() + beats.tobytes()
        done = subprocess.run(list(map(str, arguments)), input=stimulus, capture_output=True)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
            raise HwgenError(f"the simulation {self._program} failed: {reason}")
        return read_trace(design, done.stdout)


def build_program(sources: dict[str, str], options: Sequence[str]) -> Path:
    """The cached program for `sources`, which are the texts of Verilog and C++ files by name."""
    verilator = shutil.which("verilator", path=tool_path())
    if not verilator:
        raise HwgenError("Verilator is not on PATH; install it, or run `make simulators`")
    command = [verilator, *_OPTIONS, *options, *sources]
    version = subprocess.run([verilator, "--version"], capture_output=True).stdout
    program = cache_entry("verilator", (version, command, sources))
    with exclusive(program, "waiting for another build of this design"):
        if not program.exists():
            # Of the options, only tracing changes how Verilator's own code is compiled.
            library = cache_entry("verilator", (version, _OPTIONS, "--trace" in options))
            _build(command, sources, program, library)
    return program


def _build(command: list[str], sources: dict[str, str], program: Path, library: Path) -> None:
    """`library` keeps the objects of Verilator's own code, which are the same for all designs."""
    # Verilator's makefiles fail in a path with a space, which the cache may have.
    with scratch_folder() as scratch, step("compiling with Verilator"):
        for name, text in sources.items():
            (scratch / name).write_text(text)
        objects = scratch / "obj_dir"
        objects.mkdir()
        for kept in library.glob(_LIBRARY_OBJECTS):
            shutil.copy(kept, objects)
            command = [*command, "-MAKEFLAGS", f"--assume-old={kept.name}"]
        log = program.with_suffix(".log")
        # The compiler of a killed command may still write to the old one.
        log.unlink(missing_ok=True)
        with log.open("w") as output:
            env = os.environ | {"PATH": tool_path()}
            if subprocess.run(
                command, cwd=scratch, env=env, stdout=output, stderr=output
            ).returncode:
                raise HwgenError(f"Verilator could not build the design; its output is in {log}")
        log.unlink()
        products = {library / made.name: made for made in objects.glob(_LIBRARY_OBJECTS)}
        for path, made in (products | {program: objects / "model"}).items():
            with replacing(path) as draft:
                shutil.copy(made, draft)
