"""The cocotb benches of `make regress`, on small random designs of each kind."""

import pytest
from harness import Job
from random_designs import random_codes, random_design, random_event_design, random_shared_design
from runner import run_block, run_core

# cocotb is slow, and this seed's designs are small but have hidden layers and several ticks.
FIRST_SEED = 23


def pytest_generate_tests(metafunc):
    count = metafunc.config.getoption("random_designs")
    metafunc.parametrize("seed", range(FIRST_SEED, FIRST_SEED + count))


def job_for(design, seed, layer=None):
    return Job(design, random_codes(design.network, 3, seed), layer)


@pytest.mark.parametrize("make", [random_design, random_shared_design])
def test_core(make, seed, tmp_path):
    run_core(job_for(make(seed), seed), tmp_path)


@pytest.mark.parametrize("shared", [False, True], ids=["pipeline", "shared"])
def test_events(shared, seed, tmp_path):
    design = random_event_design(seed, shared, continuous=(seed + shared) % 2 == 1)
    run_core(job_for(design, seed), tmp_path)


def test_blocks(seed, tmp_path_factory):
    design = random_design(seed)
    names = design.network.layer_names
    for layer in dict.fromkeys([names[0], names[1], names[-1]]):
        run_block(job_for(design, seed, layer), tmp_path_factory.mktemp(layer))
