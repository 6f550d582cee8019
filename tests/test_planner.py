import numpy as np
import pytest
from random_designs import random_design

import hwgen
from hwgen import HwgenError
from hwgen.design import Design
from hwgen.options import ARCHITECTURES
from hwgen.plan import Core, Npu, Plan, Pool


def test_hybrid_is_a_core_and_then_npus():
    plan = hwgen.compile(hwgen.load("lenet3d")).plan
    assert [type(engine) for engine in plan.engines] == [Core, Pool, Npu, Pool, Npu, Npu, Npu]
    assert plan.pixels > 1


def test_multiplexed_has_no_core_and_the_bus_can_be_chosen():
    plan = hwgen.compile(hwgen.load("lenet3d"), arch="multiplexed", input_bytes=2).plan
    assert {type(engine) for engine in plan.engines} == {Npu, Pool}
    assert plan.input_bytes == 2


def test_auto_may_use_later_cores():
    plan = hwgen.compile(hwgen.load("lenet3d"), arch="auto").plan
    assert {type(engine) for engine in plan.engines[1:]} == {Core, Npu, Pool}


@pytest.mark.parametrize("seed", range(20))
def test_any_network_gets_a_legal_plan(seed):
    network = random_design(seed).network
    assert (
        hwgen.compile(network, arch=ARCHITECTURES[seed % 3]).stages[-1].output.shape
        == network.shapes[-1]
    )


def test_too_large_for_the_board(conv, network):
    weights = np.random.default_rng(0).integers(-127, 127, (64, 32, 32, 3))
    large = network(
        (32, 32, 3), conv("fc", weights, 9, clamp=(0, 9)), conv("output", np.ones((2, 64)), 1)
    )
    with pytest.raises(HwgenError, match=r"needs an estimated .* LUTs .* --board none"):
        hwgen.compile(large)
    assert hwgen.compile(large, board="none").board is None


@pytest.mark.parametrize(
    ("engine", "message"),
    [(Npu(3), "lanes is 3"), (Npu(1, 9), "groups is 9"), (Core(2), "positions"), (Pool(), "Core")],
)
def test_an_illegal_plan_names_the_layer(conv, network, engine, message):
    design = Design(network((1, 1, 1), conv("output", [[1], [2]], 1)), Plan(1, 1, (engine,)))
    with pytest.raises(HwgenError, match=f"layer output: .*{message}"):
        design.stages  # noqa: B018
