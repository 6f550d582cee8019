"""The estimates of pipelines, against the gateware and against Yosys."""

from dataclasses import replace

import numpy as np
import pytest
from random_designs import random_design

from hwgen.area import Area
from hwgen.design import Design
from hwgen.estimate import Cost, estimate, stage_cost, tick_cycles
from hwgen.evaluate import evaluate
from hwgen.gateware.layer import layer_chains
from hwgen.geometry import Window
from hwgen.plan import Npu, Plan
from hwgen.yowasp import run_tool


def test_block_rams_are_not_short_where_a_schedule_becomes_a_rom(conv, network, tmp_path):
    weights = np.random.default_rng(0).integers(-7, 8, (2, 3, 3, 1))
    first = conv("conv", weights, 9, clamp=(0, 15), window=Window.square(3, stride=13))
    net = network((29, 29, 1), first, conv("output", np.ones((2, 3, 3, 2)), 1))
    plan = Plan(16, 1, (Npu(1), Npu(1)))
    design = Design(net, plan)
    (tmp_path / "core.v").write_text(design.verilog)
    mapping = f"read_verilog core.v; synth_ecp5 -top {design.top} -run :map_ffram"
    listing = f"tee -o blocks.txt select -list {design.top}/t:DP16KD"
    run_tool("yosys", ["-q", "-p", f"{mapping}; {listing}"], tmp_path)
    taken = (tmp_path / "blocks.txt").read_text().split()
    assert any("bmux2rom" in cell for cell in taken)
    assert len(taken) <= estimate(net, plan).brams <= len(taken) + 1


@pytest.mark.parametrize("seed", range(20))
def test_a_stage_is_as_long_as_its_blocks(seed):
    design = random_design(seed)
    chains = layer_chains(design.network, design.plan)
    for stage in design.plan.stages(design.network)[:-1]:
        if isinstance(stage.engine, Npu):
            # The scanner's latency counts from its register of chunks.
            built = chains[stage.layer.name].latency + 1
            assert stage_cost(design.network, stage).pipeline_cycles == built


def test_npus_of_nearly_equal_pace_slow_each_other():
    design = random_design(0)
    stage = design.plan.stages(design.network)[-1]

    def pace(*busy):
        return tick_cycles([Cost(stage, Area(), cycles) for cycles in busy])

    assert pace(10_000, 1_000) == pytest.approx(10_000, 0.01)
    assert 11_000 < pace(10_000, 10_000) < 15_000


def test_spikes_in_the_middle_cost_an_npu_more(conv, network):
    first = conv("conv", np.ones((1, 3, 3, 1)), 9, clamp=(0, 15), window=Window.square(3))
    net = network((5, 5, 1), first, conv("output", np.ones((2, 3, 3, 1)), 1))
    codes = np.zeros((1, 5, 5, 1), np.int8)
    codes[0, 2, 2] = 127
    activity = evaluate(net, codes, np.zeros(1, int)).activity
    # The middle lies in all 9 windows, and the mean pixel in 81 / 25.
    assert activity.crowding == (pytest.approx(25 / 9, abs=1e-3), 1)

    def busy(**change):
        measured = replace(net, activity=replace(activity, **change))
        return stage_cost(measured, Plan(1, 1, (Npu(1), Npu(1))).stages(measured)[0]).busy

    assert busy() > busy(crowding=())
