"""The regression of one design: each block alone, and then the whole core.

pytest sim/regress.py --net lenet3d --coding spikesel
"""

from dataclasses import replace
from functools import cache

import pytest
from harness import Job
from runner import run_block, run_core

import hwgen
from hwgen.data import load_split
from hwgen.verify.stimulus import patterns


@cache
def load_job(config):
    option = config.option
    chosen = {name: getattr(option, name) for name in ("arch", "board") if getattr(option, name)}
    try:
        network = hwgen.load(option.net or "lenet3d", option.coding)
        design = hwgen.compile(network, **chosen)
        if not option.data:
            return Job(design, patterns(network, option.images))
        split = load_split(option.data, "test", network.input_shape, limit=option.images)
        return Job(design, network.encode(split.images))
    except hwgen.HwgenError as error:
        pytest.exit(str(error), returncode=1)


def pytest_generate_tests(metafunc):
    if "layer" in metafunc.fixturenames:
        metafunc.parametrize("layer", load_job(metafunc.config).design.network.layer_names)


@pytest.fixture
def job(pytestconfig):
    return load_job(pytestconfig)


def test_block(job, layer, tmp_path, pytestconfig):
    run_block(replace(job, layer=layer), tmp_path, pytestconfig.option.waves)


def test_core(job, tmp_path, pytestconfig):
    run_core(job, tmp_path, pytestconfig.option.waves)
