"""The regression of one design: each block alone, and then the whole core.

pytest sim/regress.py --net lenet3d --coding spikesel
"""

from dataclasses import replace

import pytest
from runner import run_block, run_core

CORE_TESTS = ("core_matches", "extreme_images", "stalled_output", "reset")


def pytest_generate_tests(metafunc):
    if not metafunc.config.option.net:
        raise pytest.UsageError("name the design with --net")
    design = metafunc.config.hwgen_job.design
    events = bool(design.network.binning)
    if "only" in metafunc.fixturenames:
        metafunc.parametrize("only", [*CORE_TESTS, "burst" if events else "malformed_frame"])
    if "layer" in metafunc.fixturenames:
        # A shared NPU has no block for each layer. The core's tests watch every layer's spikes.
        metafunc.parametrize("layer", [] if design.shared else design.network.layer_names[events:])


def test_core(only, tmp_path, pytestconfig):
    run_core(pytestconfig.hwgen_job, tmp_path, waves=pytestconfig.option.waves, only=only)


def test_block(layer, tmp_path, pytestconfig):
    job = replace(pytestconfig.hwgen_job, layer=layer)
    run_block(job, tmp_path, waves=pytestconfig.option.waves)
