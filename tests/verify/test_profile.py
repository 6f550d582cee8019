"""The cycle profile, against counts that follow from the network and the plan."""

import numpy as np
import pytest
from random_designs import random_codes

import hwgen
from hwgen import golden
from hwgen.design import Design
from hwgen.evaluate import classify
from hwgen.gateware.state import STATE_LOOP
from hwgen.geometry import Window
from hwgen.layers import MaxPool
from hwgen.network import Result
from hwgen.plan import Core, Npu, Plan, Pool
from hwgen.ports import pack_result
from hwgen.verify.probe import Trace
from hwgen.verify.profile import StageCycles, bottleneck, cycles_by_image, profile_text
from hwgen.verify.verilator import Model

BUSY, BLOCKED, ENDS_TICK = 1, 2, 4
HEIGHT, WIDTH, CHANNELS, CLASSES = 6, 8, 2, 5


@pytest.fixture
def net(conv, network):
    rng = np.random.default_rng(0)
    weights = rng.integers(-3, 8, (3, 1, 1, CHANNELS))
    first = conv("conv", weights, 4, clamp=(-16, 15), window=Window.square(1))
    pool = MaxPool("pool", Window.square(2, stride=2))
    output = conv("output", rng.integers(-7, 8, (CLASSES, HEIGHT // 2, WIDTH // 2, 3)), 40)
    return network((HEIGHT, WIDTH, CHANNELS), first, pool, output, delta=2, max_ticks=8)


def profiled(design, codes):
    """The trace, each image's ticks, and each stage's `StageCycles` of arrays by image."""
    trace = Model(design).run(codes, back_to_back=False)
    cycles = cycles_by_image(trace)
    assert (trace.finished - trace.started == cycles[..., :3].sum(axis=-1).T).all()
    ticks = np.array([result.ticks for result in classify(design.network, codes).results])
    assert len(set(ticks)) > 1
    stages = (StageCycles(*stage) for stage in cycles.transpose(1, 2, 0))
    return trace, ticks, dict(zip(design.network.layer_names, stages, strict=True))


def test_only_the_latency_window_counts_and_later_ticks_are_surplus():
    ending = BUSY | ENDS_TICK
    states = {0: BUSY, 10: 0, 13: BUSY, 17: ending, 18: BLOCKED, 25: ending, 26: BUSY, 29: ending}
    # The second image is decided before this stage ends its tick, and the third has just one step.
    states |= {30: 0, 40: BUSY, 45: BUSY, 50: ending, 51: BUSY, 53: 0}
    trace = Trace(
        [pack_result(Result(0, ticks, True)) for ticks in (2, 1, 1)],
        lasts=[True] * 3,
        started=np.array([10, 40, 50, 60]),
        finished=np.array([29, 45, 53]),
        beats={},
        work_cycles=np.array(list(states)),
        work={"input": np.array(list(states.values()), np.uint8)},
    )
    assert cycles_by_image(trace)[:, 0].tolist() == [[9, 3, 7, 3], [5, 0, 0, 0], [3, 0, 0, 2]]


def test_the_table_names_the_stage_with_most_useful_work():
    profile = {"input": StageCycles(1200, 0, 34.5, 900), "output": StageCycles(400, 834.5, 0, 0)}
    assert bottleneck(profile) == "output"
    assert profile_text(profile).splitlines() == [
        "cycles     busy  starved  blocked  surplus",
        "input   1,200.0      0.0     34.5    900.0",
        "output    400.0    834.5      0.0      0.0",
        "bottleneck: output",
    ]


def test_a_pipeline_with_a_slow_last_layer(net):
    plan = Plan(2, 1, (Core(1), Pool(1), Npu(1, 1, 1)))
    codes = random_codes(net, 12)
    _, ticks, stages = profiled(Design(net, plan), codes)
    for layer in "input", "conv", "pool":
        assert (stages[layer].busy - stages[layer].surplus == HEIGHT * WIDTH * ticks).all()
        assert stages[layer].surplus.sum() > 0
        assert stages[layer].blocked.sum() > 0

    # One lane takes a cycle for each class of each event. A tick that ends on a beat with no spike
    # needs an empty event to end its sums.
    events = np.zeros(len(codes), int)
    for tick in golden.run(net, codes):
        pooled = tick.spikes[2]
        events[tick.images] += pooled.sum(axis=(0, 1, 2)) + ~pooled[-1, -1].any(axis=0)
    output = stages["output"]
    assert (output.busy - output.surplus == CLASSES * events).all()
    # No FIFO follows the last layer, so it waits only for its own potentials.
    assert (output.blocked <= (STATE_LOOP - CLASSES) * ticks).all()


def test_a_shared_npu_serves_one_layer_at_a_time(net):
    design = hwgen.compile(net, board="icebreaker")
    trace, ticks, stages = profiled(design, random_codes(net, 12))
    source, conv, pool, output = stages.values()
    assert (source.busy - source.surplus == net.input_shape.size * ticks).all()
    assert source.surplus.all()
    assert (conv.busy + output.busy == trace.finished - trace.started).all()
    assert not (pool.busy.any() or conv.blocked.any() or output.blocked.any())
    # The NPU returns to the first layer while the decision is still on its way out.
    assert 0 < conv.surplus.min() == conv.surplus.max() < 10
    assert not output.surplus.any()

    for layer in "input", "conv", "output":
        work = trace.work[layer]
        ends = np.flatnonzero(work & ENDS_TICK)
        assert len(ends) >= ticks.sum()
        assert (work[ends] & BUSY).all()
        assert not (work[ends + 1] & BUSY).any()
