"""The files of `hwgen rtl` in Icarus, Verilator's lint and Yosys, with no Python between."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from random_designs import random_design, random_event_design, random_shared_design

from hwgen import HwgenError
from hwgen.export import write_rtl
from hwgen.yowasp import run_tool


def reloadable(design):
    return replace(design, plan=replace(design.plan, reloadable=True))


KINDS = {
    "pipeline": lambda: random_design(3),
    "shared": lambda: random_shared_design(3),
    "reloadable": lambda: reloadable(random_shared_design(3)),
    "empty": lambda: random_shared_design(0),
    "events": lambda: random_event_design(36),
    "continuous": lambda: random_event_design(0, continuous=True),
    "shared_continuous": lambda: random_event_design(23, shared=True, continuous=True),
}


class Written:
    def __init__(self, folder):
        self.folder = folder
        [self.core] = folder.glob("hwgen_*.v")

    def edit(self, name, old, new):
        """Replace the first `old`. The core's first module is its top."""
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new, 1))

    def plant(self, verilog):
        self.edit(self.core, "endmodule", f"{verilog}\nendmodule")

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        return done.returncode, done.stdout + done.stderr

    def compile(self, standard="2005"):
        assert self.run("iverilog", f"-g{standard}", "-Wall", "testbench.v", self.core) == (0, "")
        return self

    def verdict(self):
        status, output = self.run("vvp", "a.out")
        assert bool(status) != output.startswith("PASS")
        return output

    def lint(self, *more):
        return self.run("verilator", "--lint-only", "-Wall", "waivers.vlt", self.core, *more)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return tmp_path_factory.mktemp("rtl")


@pytest.fixture
def written(originals, tmp_path):
    def copy(kind):
        if not (originals / kind).exists():
            design = KINDS[kind]()
            write_rtl(replace(design, network=replace(design.network, name=kind)), originals / kind)
        return Written(shutil.copytree(originals / kind, tmp_path / kind))

    return copy


@pytest.mark.parametrize("kind", KINDS)
def test_the_testbench_passes_and_fails_on_a_wrong_vector(written, kind):
    files = written(kind)
    *kept, last = (files.folder / "expected.hex").read_text().split()
    assert len(kept) > 2 if "continuous" in kind else len(kept) == 2
    for standard in "2012", "2005":
        assert files.compile(standard).verdict().startswith(f"PASS: {len(kept) + 1} results")
    (files.folder / "expected.hex").write_text("\n".join([*kept, f"{int(last, 16) ^ 1:x}"]))
    assert f"FAIL: result {len(kept)} gave" in files.verdict()


def test_the_testbench_loads_a_core_that_starts_empty(written):
    files = written("empty")
    assert "starts empty" in (files.folder / "datasheet.md").read_text()
    beats = (files.folder / "load.hex").read_text().split()
    (files.folder / "load.hex").write_text("\n".join(["100"] * len(beats)))
    assert "FAIL" in files.compile().verdict()


@pytest.mark.parametrize(
    ("kind", "fault", "message"),
    [
        ("pipeline", "force m_axis_tvalid = 1'bx", "m_axis_tvalid is unknown"),
        ("pipeline", "force s_axis_tready = 1'bz", "s_axis_tready is unknown"),
        ("pipeline", "force m_axis_tdata[31] = 1'bx", "m_axis_tdata is unknown"),
        ("events", "force idle = 1'bx", "idle is unknown"),
        ("reloadable", "force network_id = 'bx", "network_id is unknown"),
        ("continuous", "force m_axis_tlast = 1", "wrong tlast"),
        ("pipeline", "force m_axis_tvalid = 0", "hangs"),
        ("pipeline", "wait (quiet == 9) force m_axis_tvalid = 1", "a result too many"),
    ],
)
def test_the_testbench_sees_a_faulty_output(written, kind, fault, message):
    files = written(kind)
    files.edit("testbench.v", "endmodule", f"initial #32 {fault};\nendmodule")
    assert message in files.compile().verdict()


@pytest.mark.parametrize("kind", KINDS)
def test_lint_passes(written, kind):
    status, output = written(kind).lint()
    assert not status, output


FAULTS = {
    "LATCH": "reg a; always @* if (rst) a = s_axis_tlast;",
    "MULTIDRIVEN": "reg b; always @(posedge clk) b <= 0; always @(negedge clk) b <= 1;",
    "UNOPTFLAT": "wire c, d; assign c = d ^ rst; assign d = c & s_axis_tlast;",
    "UNDRIVEN": "wire e;",
}


def test_lint_fails_on_real_faults_and_in_other_files(written):
    files = written("pipeline")
    files.plant("\n".join(FAULTS.values()) + "\nalways @(posedge clk) $display(a, b, c, e);")
    (files.folder / "mine.v").write_text("`timescale 1ns / 1ps\nmodule mine; wire x; endmodule\n")
    status, output = files.lint("-Wno-MULTITOP", "mine.v")
    assert status and "%Warning-UNUSEDSIGNAL: mine.v" in output
    assert [rule for rule in FAULTS if f"%Warning-{rule}: {files.core}" not in output] == []


def check_netlist(files):
    """Yosys follows single bits, so it covers the loops and undriven nets that lint waives."""
    script = "hierarchy -auto-top; proc; flatten; check -assert; select -assert-none t:$*latch*"
    run_tool("yosys", ["-q", "-p", script, files.core.name], files.folder)


@pytest.mark.parametrize("kind", ["shared", "continuous"])
def test_the_waived_loops_and_undriven_nets_are_harmless(written, kind):
    files = written(kind)
    rule = "UNDRIVEN" if kind == "shared" else "UNOPTFLAT"
    assert f"Warning-{rule}" in files.run("verilator", "--lint-only", "-Wall", files.core)[1]
    check_netlist(files)
    names = {"UNDRIVEN": "e", "UNOPTFLAT": "c"}
    files.plant(f"{FAULTS[rule]} (* keep *) wire read = ~{names[rule]};")
    with pytest.raises(HwgenError, match="problems in 'check -assert'"):
        check_netlist(files)


def test_yosys_maps_cores_to_xilinx_cells(written, tmp_path):
    cores = [written(kind).core for kind in ("pipeline", "empty", "events")]
    assert ['"huge"' in core.read_text() for core in cores] == [False, True, False]
    # One run for all, since reading the library takes as long as a core does.
    instances = "".join(f"(* keep *) {core.stem} core{n}();" for n, core in enumerate(cores))
    (tmp_path / "all.v").write_text(f"module all; {instances} endmodule")
    script = (
        "read_verilog all.v " + " ".join(str(core.relative_to(tmp_path)) for core in cores),
        "setattr -unset ram_style a:ram_style=huge",
        "synth_xilinx -top all",
        "select -assert-none t:$* t:LD*",
        *(f"select -assert-min 100 {core.stem}*/t:FDRE" for core in cores),
    )
    run_tool("yosys", ["-q", "-p", "; ".join(script)], tmp_path)
