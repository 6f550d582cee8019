"""The two kinds of hardware, behind the few questions that a design asks of either."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hwgen.area import Area
from hwgen.board.devices import Family
from hwgen.errors import HwgenError
from hwgen.estimate import Estimate, estimate, stage_cost
from hwgen.geometry import Shape
from hwgen.identity import network_identity
from hwgen.network import INPUT, Network
from hwgen.plan import Plan, Stage
from hwgen.raster import Raster
from hwgen.shared import estimate as shared
from hwgen.shared.parameters import LOAD_FORMAT
from hwgen.shared.plan import WORD_BITS, Layout
from hwgen.shared.reload import fixed_facts
from hwgen.shared.taps import shared_taps

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

# More than the pipeline, FIFOs and pauses of any one stage or step.
_OVERHEAD_CYCLES = 64


@dataclass(frozen=True)
class Part:
    """A layer's estimated cycles a tick, and its own area or else its bits in shared memories."""

    name: str
    cycles: float
    area: Area | None = None
    bits: int | None = None


@dataclass(frozen=True, eq=False)
class Pipeline:
    """An engine for each layer, all at work at once."""

    network: Network
    plan: Plan

    @cached_property
    def stages(self) -> list[Stage]:
        return self.plan.stages(self.network)

    @cached_property
    def estimate(self) -> Estimate:
        return estimate(self.network, self.plan)

    @property
    def parts(self) -> list[Part]:
        costs = [stage_cost(self.network, stage) for stage in self.stages]
        layers = sum((cost.area for cost in costs), Area())
        rest = Area(self.estimate.luts - layers.luts, self.estimate.brams - layers.brams)
        own = (Part(cost.stage.layer.name, cost.cycles, cost.area) for cost in costs)
        return [Part(INPUT, self.stages[0].source.beats, rest), *own]

    @property
    def pixels(self) -> float:
        return self.plan.pixels

    @property
    def engines(self) -> list[dict[str, Any]]:
        return [{"engine": type(e).__name__.lower(), **asdict(e)} for e in self.plan.engines]

    @property
    def facts(self) -> object:
        """All that the logic depends on."""
        return self.plan, network_identity(self.network)

    @property
    def taps(self) -> list[Raster]:
        """The output's spikes pass `lanes` at a time."""
        output = self.stages[-1]
        classes = Raster(Shape(1, output.output.shape.channels, 1), output.lanes)
        return [*(stage.source for stage in self.stages), classes]

    @property
    def run_limit(self) -> int:
        """A bound on the cycles of all ticks."""
        tick = sum(stage.worst_tick_cycles + _OVERHEAD_CYCLES for stage in self.stages)
        return (self.network.max_ticks + 1) * (tick + self.stages[0].source.beats)

    def core(self) -> "Component":
        from hwgen.gateware.top import SpikingCore

        return SpikingCore(self.network, self.plan)

    def check_wires(self, most_bits: int) -> None:
        """Elaboration would find a wire that is too wide as well, but only after minutes."""
        for stage in self.stages:
            if (positions := stage.engine.positions) * stage.word_bits > most_bits:
                raise HwgenError(
                    f"layer {stage.layer.name}: {positions} positions of {stage.word_bits:,} bits "
                    f"pass the limit of {most_bits:,} bits on a wire; ask for fewer positions"
                )


@dataclass(frozen=True, eq=False)
class SharedNpu:
    """One NPU that serves the layers in turn."""

    layout: Layout
    family: Family

    @cached_property
    def estimate(self) -> Estimate:
        return shared.estimate(self.layout, self.family)

    @property
    def parts(self) -> list[Part]:
        network = self.layout.network
        parts = [Part(INPUT, self.taps[0].beats, bits=shared.input_bits(network))]
        for step in self.layout.steps:
            cycles = shared.step_cycles(step, shared.density(network, step.task))
            parts.append(
                Part(step.task.conv.name, cycles, bits=shared.step_bits(self.layout, step))
            )
            if step.task.pool and not step.task.repeats:
                parts.append(Part(step.task.pool.name, 0, bits=0))
        return parts

    @property
    def pixels(self) -> float:
        network = self.layout.network
        return self.taps[0].pixels if network.binning else 1 / network.input_shape.channels

    @property
    def engines(self) -> list[dict[str, Any]]:
        folds = {step.task.index: step.fold._asdict() for step in self.layout.steps}
        return [{"engine": "shared", **folds.get(n, {})} for n in range(len(self.taps) - 1)]

    @property
    def facts(self) -> object:
        """All that the logic depends on."""
        layout = self.layout
        fixed = fixed_facts(layout.network) if layout.plan.reloadable else None
        return LOAD_FORMAT, layout.plan, layout.widths, fixed or network_identity(layout.network)

    @property
    def taps(self) -> list[Raster]:
        return shared_taps(self.layout.network, self.layout.plan.units)

    @property
    def run_limit(self) -> int:
        """A bound on the cycles of all ticks, of any network that the hardware takes."""
        layout = self.layout
        tick = layout.network.input_shape.size
        for step in layout.steps:
            words, rows, passes, columns, height = step.loops
            one_sum = words * rows * (WORD_BITS + 1) + step.gap + 2
            tick += passes * columns * height * one_sum + _OVERHEAD_CYCLES
        return ((1 << layout.widths.output.count) + 1) * tick

    def core(self) -> "Component":
        from hwgen.gateware.shared.top import SharedCore

        return SharedCore(self.layout)
