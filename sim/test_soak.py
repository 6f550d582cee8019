"""The quick set of random designs, and the soak's own bookkeeping."""

import os
import subprocess
import sys
from collections import Counter
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest
import soak
from edges import edges_of
from episodes import Episode
from player import Hang, Mismatch, play
from random_designs import random_bordered_design, random_codes, random_pooling_design
from scenarios import scenario_of, smallest_failure

from hwgen.identity import network_identity

QUICK_SEEDS = range(40)


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_random_design(seed, tmp_path):
    """`make soak ARGS="--first-seed SEED --count 1 --shrink"` simplifies a failure."""
    play(*scenario_of(seed), tmp_path)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "make",
    [random_pooling_design, random_bordered_design, partial(random_bordered_design, shared=True)],
    ids=["shared pools", "borders", "shared borders"],
)
def test_rarer_designs(make, seed, tmp_path):
    design = make(seed)
    load = design.network if design.boots_from_flash else None
    play(design, [Episode(list(random_codes(design.network, 4, seed)), load)], tmp_path)


def test_the_quick_set_reaches_every_edge_and_is_alive():
    tally = Counter()
    for seed in QUICK_SEEDS:
        tally.update(edges_of(scenario_of(seed)))
    assert [name for name, count in tally.items() if count < 2] == []
    for name in "every layer fires", "more than one tick":
        assert tally[name] > 0.8 * len(QUICK_SEEDS)


def test_a_seed_gives_one_design_and_another_seed_another():
    identities = [network_identity(scenario_of(seed).design.network) for seed in (0, 1, 2, 0)]
    assert identities[0] == identities[3] and len(set(identities)) == 3


def test_a_failure_shrinks():
    def check(scenario):
        assert len(scenario.design.network.layers) < 2

    seed = next(n for n in QUICK_SEEDS if len(scenario_of(n).design.network.layers) > 3)
    network = smallest_failure(seed, check).design.network
    assert network.shapes[:2] == [(1, 1, 1)] * 2 and len(network.layers) == 2


def test_only_passes_of_the_same_code_are_resumed(tmp_path, monkeypatch, capsys):
    def run(count, outcome=None):
        def fail(*_):
            raise outcome

        monkeypatch.setattr(soak, "play", fail if outcome else play)
        status = soak.main(["--count", str(count), "--workers", "1", "--folder", str(tmp_path)])
        return status, capsys.readouterr().out

    # Threads see the patches, whichever way the platform starts processes.
    monkeypatch.setattr(soak, "Pool", ThreadPool)
    status, text = run(1)
    assert status == 0 and text.endswith("1 designs: 0 mismatches, 0 hangs, 0 errors\n")
    status, text = run(2, Hang("planted"))
    assert status == 1 and text.endswith("2 designs: 0 mismatches, 1 hangs, 0 errors\n")
    assert 'make soak ARGS="--first-seed 1 --count 1"' in text
    assert run(2, KeyError())[1].endswith("0 mismatches, 0 hangs, 1 errors\n")

    golden, read = soak.ROOT / "hwgen" / "golden.py", Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path == golden))
    status, text = run(2, Mismatch("planted"))
    assert status == 1 and text.endswith("2 mismatches, 0 hangs, 0 errors\n")
    assert "0 passed before; 1 passes of other code ignored" in text


def test_the_digest_covers_every_module_that_a_check_loads(tmp_path):
    program = """if True:
        import pathlib, soak
        before = soak.own_sources()
        for seed in range(12):
            design, _ = scenario = soak.scenario_of(seed)
            soak.edges_of(scenario), design.hardware.core()
        assert not soak.check(0, pathlib.Path())["failure"]
        assert soak.own_sources() == before
        assert soak.ROOT / "hwgen/gateware/events/input.py" in before
    """
    paths = os.pathsep.join(str(soak.ROOT / name) for name in ("", "sim", "tests"))
    command = [sys.executable, "-W", "ignore", "-c", program]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, check=True)
