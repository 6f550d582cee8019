import io
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hwgen.board import flash as flashing
from hwgen.board.build import Build
from hwgen.board.catalog import find_board
from hwgen.board.flash import ask, flash
from hwgen.errors import HwgenError

FLASH = ["--write-flash", "--verify"]


class Bench:
    """A mock openFPGALoader, alone on PATH, with a build that takes no time."""

    def __init__(self, folder):
        self.folder, self.builds, self.usb_ids = folder, [], []
        self.program = folder / "openFPGALoader"
        self.bitstream = folder / "-a design.bit"
        self.answer("Done", 0)

    def answer(self, text, status):
        record = 'printf "%s\\n" "$@" > "$0.arguments"'
        self.program.write_text(f"#!/bin/sh\n{record}\necho '{text}'\nexit {status}\n")
        self.program.chmod(0o755)

    def build(self, design, folder, **options):
        self.builds.append(options)
        return Build(self.bitstream, 100, 110, 1, 1, 0)

    def ports(self):
        return [SimpleNamespace(vid=vid, pid=pid) for vid, pid in self.usb_ids]

    def flash(self, board, boots_from_flash=False, **options):
        board = find_board(board) if isinstance(board, str) else board
        network = SimpleNamespace(continuous=False)
        design = SimpleNamespace(board=board, boots_from_flash=boots_from_flash, network=network)
        return flash(design, self.folder, **options)

    @property
    def arguments(self):
        *arguments, file = self.program.with_suffix(".arguments").read_text().splitlines()
        assert file == str(self.bitstream)
        return arguments


@pytest.fixture
def bench(tmp_path, monkeypatch):
    made = Bench(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(flashing, "build_bitstream", made.build)
    monkeypatch.setattr(flashing.list_ports, "comports", made.ports)
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    return made


def test_loads_the_fpga_and_leaves_the_flash_alone(bench, capfd):
    assert not bench.flash("ulx3s-25f", clock_mhz=90, seed=3).persistent
    assert bench.arguments == ["--board", "ulx3s", "--write-sram"]
    assert bench.builds == [{"clock_mhz": 90, "seed": 3}]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("board", "name"),
    [("ulx3s-85f", "ulx3s"), ("icebreaker", "ice40_generic"), ("orangecrab-25f", "orangeCrab")],
)
def test_persist_writes_the_flash_without_asking(bench, board, name):
    assert bench.flash(board, persist=True, confirm=pytest.fail).persistent
    assert bench.arguments == ["--board", name, *FLASH]


@pytest.mark.parametrize(
    ("board", "boots"), [("icebreaker", False), ("orangecrab-25f", False), ("ulx3s-25f", True)]
)
def test_the_flash_is_not_overwritten_without_a_terminal(bench, board, boots):
    with pytest.raises(HwgenError, match="overwriting the board's flash; pass --persist"):
        bench.flash(board, boots)
    assert bench.builds == []


def test_a_yes_before_the_build_overwrites_the_flash(bench):
    assert bench.flash("icebreaker", confirm=lambda question: not bench.builds).persistent
    assert bench.arguments == ["--board", "ice40_generic", *FLASH]


@pytest.mark.parametrize(
    ("typed", "yes"), [("y\n", 1), (" YES\n", 1), ("\n", 0), ("no", 0), ("", 0)]
)
def test_only_a_yes_is_a_yes(monkeypatch, capsys, typed, yes):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=lambda: typed))
    assert ask("Go on?") == yes
    assert capsys.readouterr() == ("", "Go on? [y/N] ")


@pytest.mark.parametrize(
    ("pid", "arguments"), [(0x6010, ["--board", "ecpix5"]), (0x6011, ["--cable", "ft4232"])]
)
def test_the_usb_chip_tells_the_revision(bench, pid, arguments):
    bench.usb_ids = [(None, None), (0x0403, pid)]
    bench.flash("ecpix5-85f")
    assert bench.arguments == [*arguments, "--write-sram"]


def test_what_is_missing_is_reported_before_the_build(bench):
    with pytest.raises(HwgenError, match="set `loader` in its file"):
        bench.flash(replace(find_board("ulx3s-25f"), loader=()))
    bench.program.unlink()
    with pytest.raises(HwgenError, match=r"not on PATH; .*apt install openfpgaloader"):
        bench.flash("ulx3s-25f")
    assert bench.builds == []


@pytest.mark.parametrize(
    ("output", "status", "reason"),
    [
        ("write to ram\nunable to open ftdi device: -3\nJTAG init failed", 1, "unable to open"),
        ("Parse file DONE\nWait for CDONE FAIL", 0, "Wait for CDONE FAIL"),
        ("Verification failed at 512", 0, "Verification failed at 512"),
        ("", 3, "status 3"),
    ],
)
def test_a_failure_is_reported_whatever_the_status(bench, output, status, reason):
    bench.answer(output, status)
    with pytest.raises(HwgenError, match=f"openFPGALoader failed: {reason}.*hwgen doctor"):
        bench.flash("icebreaker", persist=True)
