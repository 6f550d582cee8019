"""The small pieces, each over all of its inputs."""

import pytest
from amaranth import Module, Signal, signed
from amaranth.sim import Simulator

from hwgen.gateware.logic import below, clamp, lookup


def responses(shape, values, build):
    m, given, result = Module(), Signal(shape), Signal(signed(32))
    m.d.comb += result.eq(build(given))
    seen = []

    async def bench(ctx):
        for value in values:
            ctx.set(given, value)
            seen.append(ctx.get(result))

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


@pytest.mark.parametrize("limit", [-40, -32, -16, -6, -1, 0, 1, 5, 12, 16, 32, 64])
@pytest.mark.parametrize("values", [range(-32, 32), range(32)])
def test_below(limit, values):
    assert responses(values, values, lambda v: below(v, limit)) == [v < limit for v in values]


@pytest.mark.parametrize(("floor", "ceiling"), [(-8, 7), (0, 0), (-5, 11)])
def test_clamp(floor, ceiling):
    values = range(-32, 32)
    expected = [min(max(v, floor), ceiling) for v in values]
    assert responses(values, values, lambda v: clamp(v, floor, ceiling)) == expected


@pytest.mark.parametrize("table", [[3, 3], [0, 1, 1], [5, -300, 77, 0, 1023], [-1, 0]])
def test_lookup(table):
    values = range(len(table))
    assert responses(values, values, lambda v: lookup(table, v)) == table
