"""The plans with an engine for each layer that are worth a look."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

from hwgen.area import Area
from hwgen.engines import engine_choices, engine_kinds, pixel_choices
from hwgen.estimate import Cost, Estimate, Interval, loading, stage_cost, total
from hwgen.network import Network
from hwgen.options import INPUT_BYTES
from hwgen.overrides import Override
from hwgen.plan import Plan, Stage, input_raster
from hwgen.ports import bus_bytes
from hwgen.raster import Raster

# What a stage may spend to end a cycle sooner, in LUTs.
_CYCLE_PRICES = (0, 1, 4, 16, 40, 100, 250)
# A block RAM's worth in LUTs: as a rule, and where block RAMs or LUTs run out first.
_BRAM_PRICES = (150, 500, 30)


@lru_cache(maxsize=4)
def pipelines(
    network: Network, arch: str, input_bytes: int | None, overrides: tuple[Override, ...]
) -> dict[Plan, Estimate]:
    """For each pace of ticks and each set of prices, give each layer its cheapest engine.

    No board enters into it, so looking for one that fits takes a single search.
    """

    @cache
    def costs(index: int, source: Raster) -> list[Cost]:
        layer, override = network.layers[index], overrides[index + 1]
        kinds = engine_kinds(network, index, arch, override)
        engines = engine_choices(layer, source, kinds, override)
        return [stage_cost(network, Stage(layer, engine, source)) for engine in engines]

    @cache
    def worthwhile(index: int, source: Raster, bram_price: int) -> list[Cost]:
        return list(_ever_faster(costs(index, source), bram_price))

    plans = {}
    counts = pixel_choices(network.input_shape, overrides[0])
    for pixels in counts:
        raster = input_raster(network, pixels)
        wanted = pixels * raster.shape.channels
        bus = input_bytes or next((n for n in INPUT_BYTES if n >= wanted), INPUT_BYTES[-1])
        bus = bus_bytes(network, bus)
        # Much slower paces belong to a narrower generator, if there is one.
        steps = [*range(32), *range(32, 100, 4)] if pixels == counts[0] else range(16)
        for step, price, bram_price in product(steps, _CYCLE_PRICES, _BRAM_PRICES):
            chosen: list[Cost] = []
            source, times, pace = raster, loading(network, raster, bus), raster.beats * 1.1**step
            for index in range(len(network.layers)):
                options = worthwhile(index, source, bram_price)
                chosen.append(cost := _cheapest(options, times, pace, price, bram_price))
                source, times = cost.stage.output, cost.first_tick(times)
            plan = Plan(bus, pixels, tuple(cost.stage.engine for cost in chosen))
            if plan not in plans:
                plans[plan] = total(network, plan, chosen)
    return plans


def _ever_faster(costs: list[Cost], bram_price: int) -> Iterator[Cost]:
    """From the smallest up, those that are faster in some way than each smaller one."""
    kept: list[Cost] = []
    for cost in sorted(costs, key=lambda cost: weight(cost.area, bram_price)):
        if all(cost.busy < k.busy or cost.stage.steps < k.stage.steps for k in reversed(kept)):
            kept.append(cost)
            yield cost


def _cheapest(
    costs: list[Cost], source: Interval, pace: float, price: float, bram_price: int
) -> Cost:
    """Of the engines that keep `pace`, or else of the fastest."""
    keeping = [cost for cost in costs if cost.cycles <= pace]
    if not keeping:
        return min(costs, key=lambda cost: cost.cycles)
    return min(keeping, key=lambda c: weight(c.area, bram_price) + price * c.end(source))


def weight(area: Area | Estimate, bram_price: int = _BRAM_PRICES[0]) -> float:
    return area.luts + bram_price * area.brams
