import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hwgen
from hwgen.ports import unpack_result

SAMPLES = Path(__file__).parents[1] / "samples"
SIGNS = {
    "stop": 14,
    "yield": 13,
    "no-entry": 17,
    "priority-road": 12,
    "keep-right": 38,
    "speed-limit-50": 2,
}


@pytest.mark.parametrize("coding", ["jitter", "spikesel", "firstspike"])
def test_run_names_the_sample_signs(call, coding):
    files = [SAMPLES / f"{name}.png" for name in SIGNS]
    status, out, _ = call("run", "lenet3d", *files, "--coding", coding, "--json")
    assert (status, [result["label"] for result in json.loads(out)["results"]]) == (
        0,
        [*SIGNS.values()],
    )


def test_python_agrees_with_the_command_line(call):
    [result] = hwgen.load("lenet3d").predict(Image.open(SAMPLES / "stop.png"))
    _, out, _ = call("run", "lenet3d", SAMPLES / "stop.png")
    assert f"stop (class {result.label}, {result.ticks} tick" in out


def test_python_reads_palettes_and_mixed_sizes():
    stop, keep_right = (Image.open(SAMPLES / name) for name in ("stop.png", "keep-right.png"))
    results = hwgen.load("lenet3d").predict([stop.quantize(64), keep_right.resize((90, 70))])
    assert [result.label for result in results] == [14, 38]


def test_eval_on_class_folders_with_overrides(call, tmp_path):
    for folder, sample in ("stop", "stop"), ("yield", "yield"), ("no entry", "keep-right"):
        (tmp_path / "signs" / folder).mkdir(parents=True)
        Image.open(SAMPLES / f"{sample}.png").save(tmp_path / "signs" / folder / "a.png")
    _, out, _ = call("eval", "lenet3d", "--data=signs", "--delta=9", "--max-ticks=5", "--json")
    report = json.loads(out)
    assert (report["images"], round(report["accuracy"]), report["ticks"]) == (3, 67, 5)
    assert next(iter(report["spikes_by_layer"])) == "input"
    assert report["spikes"] == pytest.approx(sum(report["spikes_by_layer"].values()))


def test_rtl_of_the_bundled_network_passes_its_testbench(call):
    status, out, _ = call("rtl", "lenet3d", "--coding", "spikesel", "--json")
    verilog = Path(json.loads(out)["verilog"])
    assert (status, verilog.parent) == (0, Path("build/lenet3d-spikesel"))
    words = (verilog.parent / "expected.hex").read_text().split()
    assert [unpack_result(int(word, 16))[0].by_delta for word in words] == [True, False, True]
    subprocess.run(
        ["iverilog", "-o", "tb", "testbench.v", verilog.name], cwd=verilog.parent, check=True
    )
    assert subprocess.check_output(["vvp", "tb"], cwd=verilog.parent, timeout=600).startswith(
        b"PASS"
    )


@pytest.mark.parametrize(
    ("args", "valid"),
    [
        ("rtl lenet5", "lenet3d"),
        ("rtl lenet3d --coding rate", "firstspike"),
        ("rtl lenet3d --arch fast", "multiplexed"),
        ("rtl lenet3d --board arty", "ulx3s-85f"),
        ("rtl lenet3d --lanes 4", "--input-bytes"),
        ("rtl lenet3d --layer conv2=npu --layer conv2=lanes=99", "1 to 16"),
        ("rtl lenet3d --delta 0", "1 to"),
        ("rtl junk.png", "not a network file"),
        ("rtl lenet3d -o junk.png", "not a writable folder"),
        ("build lenet3d --board none", "ulx3s-85f"),
        ("flash lenet3d --board none", "ulx3s-85f"),
        ("fit conv3d --board icebreaker --arch hybrid", "leave that option out"),
        ("run lenet3d junk.png --board icebreaker", "--port"),
        ("eval lenet3d --data missing", "missing"),
        ("eval lenet3d --data empty", "npz"),
        ("eval lenet3d --limit 0", "1 or more"),
        ("run lenet3d junk.png", "PNG"),
        ("run lenet3d missing.png", "missing.png"),
        ("train lenet -o a.snn", "28x28x1"),
        ("train 8x8x1-2 -o a.snn", "--data"),
        ("train 8x8x1-2 -o empty", "is a folder"),
        ("train 8x8x1-2 --data junk.png -o junk.png", "inputs"),
        ("compile lenet3d", "rtl"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(call, tmp_path, args, valid):
    (tmp_path / "empty").mkdir()
    (tmp_path / "junk.png").write_bytes(np.random.default_rng(0).bytes(300))
    status, out, err = call(*args.split())
    assert status and not out
    assert err.count("\n") == 1 and valid in err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["empty", "junk.png"]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("hwgen.cli", ["numpy", "amaranth"]),
        ("hwgen.golden", ["amaranth", "torch"]),
        ("hwgen.commands, hwgen.export, hwgen.gateware.top, hwgen.verify.simulate", ["torch"]),
    ],
)
def test_imports_point_one_way(module, unwanted):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not set(unwanted) & set(loaded)
