"""Drafts and caches, under kills and beside other commands."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from killing import kills

from hwgen import HwgenError
from hwgen.board.cache import cached
from hwgen.files import replacing, scratch_folder
from hwgen.verify.verilator import build_program
from hwgen.yowasp import run_tool


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Returns a function that moves on to an empty cache. Temporary files go beside it."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def renew():
        monkeypatch.setenv("HWGEN_CACHE", tempfile.mkdtemp())

    renew()
    return renew


def drafts(folder):
    return list(folder.glob("**/.hwgen-*/*/*"))


def test_a_killed_write_keeps_a_whole_file_and_the_next_clears_its_draft(tmp_path):
    def write(text, name="file"):
        with replacing(tmp_path / name) as draft:
            draft.write_text(text)

    write("old")
    left = 0
    for _ in kills(lambda: write("new"), tmp_path):
        assert (tmp_path / "file").read_text() in ("old", "new")
        left += len(drafts(tmp_path))
        write("any", "other")
        assert not drafts(tmp_path)
    assert left and (tmp_path / "file").read_text() == "new"


def test_a_living_draft_is_left_alone(tmp_path):
    with replacing(tmp_path / "file") as slow:
        slow.write_text("slow")
        with replacing(tmp_path / "file") as quick:
            quick.write_text("quick")
        assert (tmp_path / "file").read_text() == "quick"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["slow"]


def test_what_only_looks_like_a_draft_is_left_alone(tmp_path):
    for name, mode, files in (
        ("project", 0o700, ["lock", "work/thesis"]),
        (".hwgen-notes", 0o700, ["work/thesis"]),
        (".hwgen-public", 0o755, ["lock", "work/thesis"]),
    ):
        (tmp_path / name / "work").mkdir(parents=True)
        (tmp_path / name).chmod(mode)
        for file in files:
            (tmp_path / name / file).write_text("mine")
    (tmp_path / ".hwgen-link").symlink_to("project")
    before = set(tmp_path.rglob("*"))
    with scratch_folder(tmp_path):
        pass
    assert set(tmp_path.rglob("*")) == before


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), scratch_folder(tmp_path) as scratch:
        (scratch / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_killed_step_of_a_board_is_made_again(cache, tmp_path):
    def step():
        return cached("step", 1, lambda folder: [(folder / n).write_text(n) for n in "ab"])

    for _ in kills(step, tmp_path):
        assert [(step() / name).read_text() for name in "ab"] == ["a", "b"]
        cache()


@pytest.fixture
def builds(cache, tmp_path, monkeypatch):
    """A stand-in for Verilator that links the library objects it finds, and counts its builds."""
    (tmp_path / "verilator").write_text(f"""#!/bin/sh
        [ "$1" = --version ] && exit
        echo >> '{tmp_path}/builds'
        for part in a b; do
            [ -e obj_dir/verilated_$part.o ] || printf $part > obj_dir/verilated_$part.o
        done
        cat obj_dir/verilated_*.o core.v > obj_dir/model
    """)
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: len((tmp_path / "builds").read_text())


def program(text):
    return build_program({"core.v": text}, []).read_text()


def test_a_killed_build_spoils_neither_its_program_nor_the_library(builds, cache, tmp_path):
    for _ in kills(lambda: program("1"), tmp_path):
        assert (program("1"), program("2")) == ("ab1", "ab2")
        assert not drafts(tmp_path)
        cache()


def test_a_program_is_built_once_for_all_who_ask(builds):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(program, "1112")) == ["ab1", "ab1", "ab1", "ab2"]
    assert builds() == 2


def test_a_tool_compiles_itself_under_a_lock_until_that_has_succeeded(tmp_path, monkeypatch):
    (tmp_path / "yowasp_yosys.py").write_text("""
import os, filelock
def run_yosys(args):
    try:
        with filelock.FileLock("cache/yosys.lock", timeout=0):
            state = "free"
    except filelock.Timeout:
        state = "locked"
    with open("starts", "a") as starts:
        print(state, file=starts)
    if os.path.exists("doomed"):
        os.kill(os.getpid(), 9)
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doomed").touch()
    with pytest.raises(HwgenError, match="killed by signal 9"):
        run_tool("yosys", [], tmp_path)
    (tmp_path / "doomed").unlink()
    for _ in range(2):
        run_tool("yosys", [], tmp_path)
    assert (tmp_path / "starts").read_text().split() == ["locked", "free", "locked", "free", "free"]
