"""`hwgen run` and `hwgen eval` on a simulated board."""

import json
from dataclasses import replace

import numpy as np
import pytest
from host_bench import booting_design, retrained
from PIL import Image

import hwgen
from hwgen.link.driver import Connection


@pytest.fixture
def call(call, monkeypatch):
    """The planner gives the design whose simulation the other tests have built."""
    design = booting_design()
    monkeypatch.setattr(hwgen, "compile", lambda network, **_: replace(design, network=network))
    design.network.save("first.snn")
    retrained(design.network).save("second.snn")
    images = np.random.default_rng(0).integers(0, 256, (6, *design.network.input_shape), np.uint8)
    np.savez("data.npz", x_test=images, y_test=np.zeros(6, int))
    Image.fromarray(images[0, ..., 0]).save("a.png")

    def run(*args):
        status, out, _ = call(*args, "--json")
        return status, json.loads(out)

    return run


def test_run_gives_the_golden_result_and_cycles(call):
    [golden] = call("run", "first.snn", "a.png")[1]["results"]
    status, found = call("run", "first.snn", "a.png", "--port=sim")
    [result] = found["results"]
    assert (status, found["standing"]) == (0, "simulated board")
    assert result.pop("cycles") == found["latency_cycles"] > 0
    assert result == golden


def test_eval_loads_a_retrained_network_and_checks_each_result(call, monkeypatch):
    args = "eval", "second.snn", "--data=data.npz", "--port=sim", "--reloadable"
    status, found = call(*args, "--flashed=first.snn")
    assert (status, found["images"], found["mismatches"]) == (0, 6, 0)
    monkeypatch.delattr(Connection, "restore_network")
    monkeypatch.setattr(Connection, "load", lambda self, network: None)
    status, found = call(*args, "--flashed=first.snn")
    assert status and found["mismatches"]
