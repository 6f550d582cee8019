"""The ECP5's PLL: choosing its dividers, and the instance."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from amaranth import Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.errors import HwgenError

# Project Trellis's ecppll takes the phase detector down to 3.125 MHz, but LiteX and Microwatt
# quote 10 MHz from Lattice's data sheet, and the lock output is reported to fail far below that.
PFD_MHZ = (10, 400)
VCO_MHZ = (400, 800)
OUTPUT_MHZ = (10, 400)
DIVIDERS = range(1, 129)


@dataclass(frozen=True)
class PllSettings:
    """Dividers that make `input_mhz / input_divider * multiplier / output_divider`."""

    input_mhz: Fraction
    input_divider: int
    multiplier: int
    output_divider: int

    @property
    def pfd_mhz(self) -> Fraction:
        return self.input_mhz / self.input_divider

    @property
    def vco_mhz(self) -> Fraction:
        return self.pfd_mhz * self.multiplier

    @property
    def output_mhz(self) -> float:
        return float(self.vco_mhz / self.output_divider)


def plan_pll(input_mhz: float, clock_mhz: float) -> PllSettings:
    """The settings for the fastest clock that is not above `clock_mhz`."""
    if not OUTPUT_MHZ[0] <= clock_mhz <= OUTPUT_MHZ[1]:
        raise HwgenError(
            f"the PLL cannot make {clock_mhz:g} MHz; its range is "
            f"{OUTPUT_MHZ[0]} to {OUTPUT_MHZ[1]} MHz"
        )
    source_mhz = Fraction(input_mhz)
    candidates = [
        PllSettings(source_mhz, input_divider, multiplier, output_divider)
        for input_divider in DIVIDERS
        if PFD_MHZ[0] <= source_mhz / input_divider <= PFD_MHZ[1]
        for multiplier in DIVIDERS
        if VCO_MHZ[0] <= source_mhz / input_divider * multiplier <= VCO_MHZ[1]
        for output_divider in DIVIDERS
    ]
    # Among equal clocks, a fast phase detector and a VCO in mid-range leave the most margin.
    return max(
        (pll for pll in candidates if pll.output_mhz <= clock_mhz),
        key=lambda pll: (pll.output_mhz, pll.pfd_mhz, -abs(2 * pll.vco_mhz - sum(VCO_MHZ))),
    )


class Ecp5Pll(wiring.Component):
    """Makes the clock `o` from the clock `i`.

    It has no reset. `locked` is asynchronous, and `o` is not to be trusted while it is low.
    """

    def __init__(self, settings: PllSettings) -> None:
        self._settings = settings
        super().__init__({"i": In(1), "o": Out(1), "locked": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings = self._settings
        # CLKOP only closes the loop. An output in the loop is a multiple of the phase detector's
        # frequency, whereas CLKOS can be any fraction of the VCO's.
        feedback = Signal()
        m.submodules.primitive = Instance(
            "EHXPLLL",
            # The loop filter that ecppll sets.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=settings.input_divider,
            p_CLKFB_DIV=1,
            p_FEEDBK_PATH="CLKOP",
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=settings.multiplier,
            p_CLKOP_CPHASE=settings.multiplier - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=settings.output_divider,
            p_CLKOS_CPHASE=settings.output_divider - 1,
            i_CLKI=self.i,
            i_CLKFB=feedback,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=feedback,
            o_CLKOS=self.o,
            o_LOCK=self.locked,
        )
        return m
