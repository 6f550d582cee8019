"""The benches on small random designs, which reach the corners that a real network does not."""

from harness import Job
from random_designs import (
    random_bordered_design,
    random_codes,
    random_design,
    random_event_design,
    random_pooling_design,
    random_shared_design,
)
from runner import run_block, run_core


def pytest_generate_tests(metafunc):
    count = metafunc.config.getoption("random_designs")
    # A shared NPU takes many more cycles, and a border or an event input changes little.
    for word in "shared", "border", "event":
        count //= 3 if word in metafunc.function.__name__ else 1
    metafunc.parametrize("seed", range(count))


def test_core(seed, tmp_path):
    design = random_design(seed)
    run_core(Job(design, random_codes(design.network, 6, seed)), tmp_path)


def test_shared_core(seed, tmp_path):
    design = random_shared_design(seed)
    run_core(Job(design, random_codes(design.network, 3, seed)), tmp_path)


def test_borders(seed, tmp_path):
    design = random_bordered_design(seed)
    run_core(Job(design, random_codes(design.network, 3, seed)), tmp_path)


def test_shared_borders(seed, tmp_path):
    design = random_bordered_design(seed, shared=True)
    run_core(Job(design, random_codes(design.network, 3, seed)), tmp_path)


def test_shared_overlapping_pools(seed, tmp_path):
    design = random_pooling_design(seed)
    run_core(Job(design, random_codes(design.network, 3, seed)), tmp_path)


def test_events(seed, tmp_path):
    design = random_event_design(seed, shared=seed % 3 == 1, continuous=seed % 2 == 0)
    run_core(Job(design, random_codes(design.network, 4, seed)), tmp_path)


def test_block(seed, tmp_path):
    design = random_design(1000 + seed)
    layers = design.network.layer_names
    run_block(
        Job(design, random_codes(design.network, 3, seed), layers[seed % len(layers)]), tmp_path
    )
