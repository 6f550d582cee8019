"""Runs the manual's commands and code, page by page, and checks its links.

A command runs unless `SLOW` lists it. It gets stand-ins for the reader's files, for the programmer
and for the board. A bitstream comes from the real tools, with a stand-in for the design's Verilog.
"""

import glob
import os
import re
import runpy
import shlex
import shutil
import subprocess
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import pytest
from board_bench import stand_in_sources
from doc_pages import PAGES, ROOT, anchors, links, prose, steps_of
from doc_stand_ins import write_files
from host_bench import FakeBoard, FakePort
from PIL import Image

from hwgen.arguments import make_parser
from hwgen.board import build, flash
from hwgen.commands.common import design_of
from hwgen.data import download
from hwgen.link import driver

# These must still parse, name only files that exist, and have a design that can be planned.
SLOW = {
    "make rtl NET=lenet3d *": "tests/test_cli.py runs it",
    "hwgen flash * --board *-85f": "even a stand-in takes 10 s on so large a die",
    "hwgen eval lenet3d * --port sim *": "tests/test_tutorial.py runs it on a small network",
    "python boards/slideshow.py lenet3d *": "tests/test_slideshow.py runs it on a small network",
    "make train NET=lenet3d *": "trains a bundled network",
    "hwgen train train/*": "trains a bundled network",
    "hwgen train * --data recordings/ *": "takes 45 s on even a few recordings",
    "python -m bench.*": "needs whole data sets",
    "make test": "is running",
    "pytest *": "is a part of make test",
    "make prove": "takes minutes",
    "pip *": "needs the network, and changes the environment",
    ". .venv/bin/activate": "needs a clone's environment",
}
MAKE = ["make", *(f"--old-file={name}" for name in (".venv/base", ".venv/dev", "simulators"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def is_slow(step):
    return any(fnmatch(step.text, pattern) for pattern in SLOW)


def own_steps(page):
    """tests/test_tutorial.py runs the tutorial's story. A repeated command runs only once."""
    earlier = {step for other in PAGES[: PAGES.index(page)] for step in steps_of(other)}
    story = ("sh", "python") if page.name == "tutorial.md" else ()
    return [step for step in steps_of(page) if step not in earlier and step.language not in story]


def words_of(command):
    words = shlex.split(command)
    return [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207


def recorded(make_words):
    """The arguments with which the real Makefile calls hwgen, if it does."""
    note = Path("arguments")
    note.unlink(missing_ok=True)
    subprocess.run([*MAKE, *make_words], check=True, stdout=subprocess.DEVNULL, timeout=600)
    return note.read_text().splitlines() if note.exists() else None


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("reader"))
    return folder


@pytest.fixture
def reader(files, tmp_path, monkeypatch):
    """A reader's folder and board, with no way to a real board or to the network."""
    shutil.copytree(files, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HWGEN_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", str(tmp_path / ".venv" / "bin"), prepend=os.pathsep)
    # Those of `make test` would reach the manual's own calls of make.
    for name in "MAKEFLAGS", "ARGS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(download, "_download", lambda name: pytest.fail(f"downloads {name}"))

    built, build_bitstream, open_port = [], build.build_bitstream, driver._open

    def bitstream(design, *args, **options):
        built.append(design.identity)
        with monkeypatch.context() as patch:
            patch.setattr(build, "board_sources", lambda design: stand_in_sources(design.board))
            # This keeps the stand-in out of the cache entry that a simulated board reads.
            patch.setattr(build, "generator_version", lambda: "stand-in")
            return build_bitstream(design, *args, **options)

    def board(design, name):
        if name in (driver.SIM, driver.NETLIST):
            return open_port(design, name)
        assert built[-1:] in ([], [design.identity]), "the page has flashed another design"
        model = FakeBoard(design)
        model.CLOCK_MHZ = design.board.clock_mhz
        return FakePort(model)

    for module in build, flash:
        monkeypatch.setattr(module, "build_bitstream", bitstream)
    monkeypatch.setattr(flash, "flash", partial(flash.flash, confirm=lambda question: True))
    monkeypatch.setattr(flash.list_ports, "comports", list)
    monkeypatch.setattr(driver, "find_ports", lambda board: ["stand-in"])
    monkeypatch.setattr(driver, "_open", board)


def run(step, call):
    if step.language == "python":
        exec(step.text, {})
        return
    program, *words = words_of(step.text)
    if program == "cd":
        os.chdir(*words)
    elif program not in ("make", "hwgen"):
        subprocess.run(step.text, shell=True, check=True, timeout=600)
    elif words := recorded(words) if program == "make" else words:
        status, out, err = call(*words)
        assert status == step.output.startswith("hwgen: error"), err
        if step.output:
            shown, printed = (
                " ".join(text.split()) for text in (step.output, err if status else out)
            )
            assert re.fullmatch(re.escape(shown).replace(re.escape("..."), ".*"), printed), printed
        if words[0] == "flash":
            assert Path("programmed").read_bytes() == Path(out.split()[1]).read_bytes()
            Path("programmed").unlink()


def parse(step):
    subprocess.run(["sh", "-n", "-c", step.text], check=True)
    program, *words = words_of(step.text)
    if program == "make":
        recipe = subprocess.check_output([*MAKE, "-n", "-C", ROOT, *words], text=True)
        program, words = ("hwgen", recorded(words)) if "/hwgen " in recipe else (program, words)
    if program == "hwgen":
        args = make_parser().parse_args(words)
        if "board" in args:
            design_of(args)
        if args.command == "train" and args.source.endswith(".toml"):
            assert (ROOT / args.source).is_file()
    elif program in ("python", "pytest"):
        path = words[1].replace(".", "/") + "*" if words[0] == "-m" else words[0]
        assert list(ROOT.glob(path))


@pytest.mark.parametrize("page", list(filter(own_steps, PAGES)), ids=name_of)
def test_the_commands_work(page, reader, call):
    for step in own_steps(page):
        try:
            parse(step) if is_slow(step) else run(step, call)
        except BaseException as error:
            error.add_note(f"in {name_of(page)}: {step.text}")
            raise


def test_the_programmer_refuses_what_is_no_bitstream(reader):
    shutil.copy("mine.snn", "mine.bit")
    command = "openFPGALoader", "--board", "ulx3s", "--write-sram", "mine.bit"
    assert subprocess.run(command, capture_output=True).stdout == b"error: no sync word\n"


def test_each_slow_command_is_in_the_manual():
    texts = [step.text for page in PAGES for step in steps_of(page)]
    assert [pattern for pattern in SLOW if not any(fnmatch(text, pattern) for text in texts)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_in_the_text_exist(page, call):
    targets = re.findall(r"^([a-z]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"`make (\w+)", prose(page))) <= set(targets)
    for command, rest in re.findall(r"`hwgen\s([a-z]+)([^`]*)`", prose(page)):
        status, usage, _ = call(command, "--help")
        assert status == 0, command
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", usage))


def test_the_readme_leads_to_every_page():
    found = {file for page in ("README.md", "docs/boards.md") for file, _ in links(ROOT / page)}
    assert set(PAGES[1:]) <= found


def test_the_readmes_picture_can_be_drawn(tmp_path):
    runpy.run_path(str(ROOT / "docs/overview.py"))["main"](tmp_path / "new.png")
    assert Image.open(tmp_path / "new.png").size == Image.open(ROOT / "docs/overview.png").size
