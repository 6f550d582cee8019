"""Recuts the input bus's beats into the generator's."""

from typing import NamedTuple

from amaranth import Cat, Module, Signal
from amaranth.lib import stream

from hwgen.gateware.logic import Counter, delay_valid, parts, register, select
from hwgen.gateware.streams import Block, pipe
from hwgen.raster import Raster


class _Step(NamedTuple):
    takes: bool
    # If the step gives a beat: how many values it has seen from that beat's first one on.
    gives: int | None


class Gearbox(Block):
    """Takes an image as beats of `values` values, and gives it as the beats of `raster`.

    The schedule is fixed, since images have one size. Latency 2. Each cycle takes a beat, gives
    one, or does both. Reset returns to the start of an image.
    """

    def __init__(self, values: int, value_bits: int, raster: Raster) -> None:
        self._value_bits = value_bits
        self._steps = _shortest_period(_schedule(values, raster))
        beat_bits = raster.pixels * raster.shape.channels * value_bits
        super().__init__(stream.Signature(values * value_bits), pipe(beat_bits), latency=2)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps, going = self._steps, Signal()
        starts = sorted({step.gives for step in steps if step.gives})
        position = Counter(m, len(steps), going, "position")
        takes = position.map(lambda n: steps[n].takes)
        gives = position.map(lambda n: bool(steps[n].gives))
        choice = position.map(lambda n: starts.index(steps[n].gives or starts[0]))

        seen = Signal(max(starts[-1] * self._value_bits, len(self.i.payload)), reset_less=True)
        with m.If(going & takes):
            m.d.sync += seen.eq(Cat(seen, self.i.payload)[-len(seen) :])
        width = len(self.o.payload)
        beats = [parts(seen[-start * self._value_bits :], width)[0] for start in starts]
        m.d.comb += [
            going.eq(self.o.room & (self.i.valid | ~takes)),
            self.i.ready.eq(self.o.room & takes),
            self.o.payload.eq(register(m, select(beats, register(m, choice)))),
            self.o.valid.eq(delay_valid(m, going & gives, self.latency)),
        ]
        return m


def _schedule(values: int, raster: Raster) -> list[_Step]:
    height, width, channels = raster.shape
    steps, taken = [], 0
    for row in range(height):
        for column in range(0, width, raster.pixels):
            first = (row * width + column) * channels
            end = first + min(raster.pixels, width - column) * channels
            while taken + values < end:
                steps.append(_Step(True, None))
                taken += values
            takes = taken < end
            taken += values * takes
            steps.append(_Step(takes, taken - first))
    return steps


def _shortest_period(steps: list[_Step]) -> list[_Step]:
    periods = (steps[:n] for n in range(1, len(steps) + 1) if len(steps) % n == 0)
    return next(period for period in periods if period * (len(steps) // len(period)) == steps)
