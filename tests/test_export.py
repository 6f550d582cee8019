import json
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from killing import kills
from random_designs import random_design, random_event_design, random_shared_design

import hwgen
import hwgen.progress
from hwgen import HwgenError
from hwgen.export import verilog_name, write_rtl
from hwgen.export.datasheet import datasheet
from hwgen.export.manifest import manifest
from hwgen.files import owning

AWKWARD = 'a"; */ `include <b>|\nendmodule'


def make_design():
    design = random_design(3)
    names = (AWKWARD, *design.network.class_names[1:])
    return replace(design, network=replace(design.network, name=AWKWARD, class_names=names))


@pytest.fixture
def written(tmp_path):
    write_rtl(make_design(), tmp_path / "a")
    return tmp_path / "a", json.loads((tmp_path / "a" / "manifest.json").read_text())


def test_names_and_ports(written):
    folder, manifest = written
    verilog = (folder / manifest["verilog"]).read_text()
    assert re.fullmatch(r"hwgen_a_include_b_endmodule_[a-z]+", manifest["top"])
    assert all(
        name.startswith(manifest["top"]) for name in re.findall(r"^module \\?(.*)", verilog, re.M)
    )
    top = verilog[verilog.index(f"module {manifest['top']}(") :].split("\nendmodule")[0]
    declared = re.findall(r"^  (input|output) (?:\[(\d+):0\] )?(\w+);", top, re.M)
    ports = {name: {"direction": way, "width": int(high or 0) + 1} for way, high, name in declared}
    assert ports == manifest["ports"]
    assert manifest["class_names"][0] == AWKWARD
    assert "<b>" not in (folder / "datasheet.md").read_text()


def test_the_manifest_and_the_data_sheet_show_the_engines():
    design = hwgen.compile(random_design(3).network, layers={"output": "serial"})
    facts = manifest(design, "core.v")
    assert facts["layers"][-1].items() >= {"engine": "npu", "lanes": 1, "groups": 1}.items()
    assert "| npu | 1 | 1 | 1 |" in datasheet(facts)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_equal_inputs_give_equal_bytes_anywhere(tmp_path):
    kinds = {
        "pipeline": (random_design(3), []),
        "loadable": (random_shared_design(3), ["--board=icebreaker", "--reloadable"]),
        "events": (random_event_design(36), ["--continuous"]),
    }
    for name, (design, _) in kinds.items():
        design.network.save(tmp_path / f"{name}.snn")
        (tmp_path / f"link to {name}").symlink_to(f"{name}.snn")
    program = (
        "import sys, json, hwgen.cli; sys.exit(any(map(hwgen.cli.main, json.load(sys.stdin))))"
    )
    for seed, spelling in ("1", f"{tmp_path}/{{}}.snn"), ("2", "./../link to {}"):
        (home := tmp_path / seed).mkdir()
        commands = [
            ["rtl", spelling.format(name), "-o", name, *options]
            for name, (_, options) in kinds.items()
        ]
        env = os.environ | {"PYTHONHASHSEED": seed, "HWGEN_CACHE": "cache", "TMPDIR": str(home)}
        run = [sys.executable, "-c", program]
        subprocess.run(run, input=json.dumps(commands).encode(), cwd=home, env=env, check=True)
    places = tmp_path.name, sys.prefix, str(Path(hwgen.__file__).parent), "/tmp", ".py"
    for name in kinds:
        first = contents(tmp_path / "1" / name)
        assert len(first) == 7 + (name == "loadable")
        assert first == contents(tmp_path / "2" / name)
        assert not [place for place in places if place.encode() in b"".join(first.values())]


@pytest.fixture(scope="module")
def versions():
    """Two designs of one name, of which only the first has a `load.hex`."""
    old = random_shared_design(0)
    network = replace(old.network, delta=old.network.delta + 1)
    return old, hwgen.compile(network)


def test_a_kill_at_any_step_never_mixes_two_designs(versions, tmp_path):
    old, new = versions
    whole = []
    for design in versions:
        write_rtl(design, tmp_path / str(len(whole)))
        whole.append(contents(tmp_path / str(len(whole))))
    assert whole[0].keys() - whole[1].keys() == {"load.hex"}
    folder, seen = shutil.copytree(tmp_path / "0", tmp_path / "out"), set()
    for _ in kills(lambda: write_rtl(new, folder), folder):
        left = contents(folder)
        assert any(left.items() <= own.items() for own in whole)
        assert left in whole or verilog_name(old) not in left
        seen.add(len(left))
        write_rtl(old, folder)
        assert contents(folder) == whole[0]
        assert not list(folder.glob("*/*/*"))
    assert seen == set(range(9)) and contents(folder) == whole[1]


def test_a_second_command_waits_its_turn_and_keeps_the_first_one_s_core(
    versions, tmp_path, monkeypatch, capsys
):
    first, second = versions[0], make_design()
    write_rtl(second, tmp_path / "second")
    write_rtl(first, tmp_path / "first")
    waiting, folder = threading.Event(), tmp_path / "out"
    monkeypatch.setattr(hwgen.progress, "step", lambda title: nullcontext(waiting.set()))
    with ThreadPoolExecutor() as pool:
        with owning(tmp_path / "first" / ".." / "out"):
            late = pool.submit(write_rtl, second, folder)
            assert waiting.wait(300) and not contents(folder)
            shutil.copytree(tmp_path / "first", folder, dirs_exist_ok=True)
            (folder / "notes.txt").write_text("mine")
        late.result()
    kept = {verilog_name(first): first.verilog.encode(), "notes.txt": b"mine"}
    assert contents(folder) == contents(tmp_path / "second") | kept
    assert f"are now for {verilog_name(second)}" in capsys.readouterr().err


def test_a_load_file_without_a_manifest_is_kept(tmp_path):
    (tmp_path / "load.hex").write_text("mine")
    write_rtl(make_design(), tmp_path)
    assert (tmp_path / "load.hex").read_text() == "mine"


@pytest.mark.parametrize("text", ["", "[]", '{"name": "my project"}', '{"verilog": ["a.v"]}'])
def test_another_tool_s_manifest_is_kept(tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(HwgenError, match="is not hwgen's"):
        write_rtl(make_design(), tmp_path)
    assert contents(tmp_path) == {"manifest.json": text.encode()}
