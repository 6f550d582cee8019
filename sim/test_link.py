"""A real core behind the serial bridge, wired as on the board."""

import pytest
from amaranth import Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from bench_link import BAUD, CLOCK_HZ
from harness import Job
from random_designs import random_codes, random_design
from runner import run_bench

from hwgen.board.bridge import UartBridge
from hwgen.board.top import core_instance
from hwgen.verilog import to_verilog


class Link(wiring.Component):
    rx: In(1)
    tx: Out(1)

    def __init__(self, design):
        self.design = design
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.bridge = bridge = UartBridge(self.design.plan.input_bytes, CLOCK_HZ, BAUD)
        m.submodules.core = core_instance(self.design.top, bridge, ResetSignal())
        m.d.comb += [bridge.rx.eq(self.rx), self.tx.eq(bridge.tx)]
        return m


@pytest.mark.parametrize("seed", [2, 3])
def test_link(seed, tmp_path):
    design = random_design(seed)
    sources = {"core.v": design.verilog, "link.v": to_verilog(Link(design), "link")}
    run_bench("bench_link", "link", sources, Job(design, random_codes(design.network, 2)), tmp_path)
