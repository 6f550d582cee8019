"""What all cocotb benches share: the job, the clock, reset, and random pauses."""

import os
import pickle
import random
from dataclasses import dataclass
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

import hwgen
from hwgen.design import Design
from hwgen.errors import check_range
from hwgen.overrides import split_options
from hwgen.splits import codes_of, split_for
from hwgen.verify.stimulus import patterns

JOB_VARIABLE = "HWGEN_SIM_JOB"
PERIOD_NS = 10
HARDWARE_OPTIONS = "arch", "board", "input_bytes", "share", "target_fps", "reloadable"


@dataclass(frozen=True)
class Job:
    """What the runner hands to a bench. `layer` names the block under test, if it is one."""

    design: Design
    codes: np.ndarray
    layer: str | None = None

    @staticmethod
    def from_options(option):
        def given(*names):
            return {name: value for name in names if (value := getattr(option, name)) is not None}

        check_range("--images", option.images, 1, 100_000)
        network = hwgen.load(option.net, **given("coding", "select", "delta", "max_ticks", "seed"))
        layers = split_options(option.layer)
        design = hwgen.compile(network, layers=layers, **given(*HARDWARE_OPTIONS))
        if not option.data:
            return Job(design, patterns(network, option.images))
        return Job(
            design, codes_of(network, split_for(network, option.data, "test", option.images))
        )

    @staticmethod
    def load():
        return pickle.loads(Path(os.environ[JOB_VARIABLE]).read_bytes())


def start_clock(dut):
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)


async def reset(dut, cycles=1):
    dut.rst.value = 1
    await ClockCycles(dut.clk, cycles)
    dut.rst.value = 0


def pauses(share, longest=60):
    """True for about `share` of all cycles. A few pauses are long enough to fill any FIFO."""
    while True:
        if random.random() < share / longest:
            yield from [True] * random.randint(1, longest)
        yield random.random() < share / 2


def record(dut):
    """Collect the probe's notable records in the buffer that this returns."""
    records = bytearray()

    async def watch():
        while True:
            await RisingEdge(dut.clk)
            if dut.notable.value:
                # Converting raises on X or Z, so an unknown bit anywhere fails the test.
                records.extend(dut.record.value.to_bytes(byteorder="little"))

    cocotb.start_soon(watch())
    return records
