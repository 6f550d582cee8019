"""The whole design on a board: pins, PLL, reset, serial bridge and core."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from hwgen.board.bridge import UartBridge
from hwgen.board.catalog import Board
from hwgen.board.pll import Ecp5Pll, PllSettings

RESET_CYCLES = 16


def core_instance(name: str, bridge: UartBridge, reset: Signal) -> Instance:
    """The Verilog module `name`, wired to `bridge`."""
    return Instance(
        name,
        i_clk=ClockSignal(),
        i_rst=reset,
        i_s_axis_tdata=bridge.beats.p.data,
        i_s_axis_tkeep=bridge.beats.p.keep,
        i_s_axis_tlast=bridge.beats.p.last,
        i_s_axis_tvalid=bridge.beats.valid,
        o_s_axis_tready=bridge.beats.ready,
        o_m_axis_tdata=bridge.results.p.as_value(),
        o_m_axis_tvalid=bridge.results.valid,
        i_m_axis_tready=bridge.results.ready,
    )


class BoardTop(Elaboratable):
    """Connects the Verilog module `core` to the board's serial port, on the PLL's clock.

    Reset lasts until the PLL has been locked for `RESET_CYCLES`.
    The LEDs show the last class in binary. `UartBridge` gives the latency and what a stall does.
    """

    def __init__(self, core: str, input_bytes: int, board: Board, pll: PllSettings) -> None:
        self._core = core
        self._input_bytes = input_bytes
        self._board = board
        self._pll = pll

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def pin(name: str, direction: str, port: io.PortLike) -> io.Buffer:
            m.submodules[name] = buffer = io.Buffer(direction, port)
            return buffer

        m.domains.sync = ClockDomain()
        m.submodules.pll = pll = Ecp5Pll(self._pll)
        m.d.comb += [
            pll.i.eq(pin("oscillator", "i", platform.request(platform.default_clk, dir="-")).i),
            ClockSignal().eq(pll.o),
        ]
        m.submodules.reset = FFSynchronizer(~pll.locked, ResetSignal(), init=1, stages=RESET_CYCLES)
        # A register of its own, which the placer can put in the middle of the core.
        core_reset = Signal(init=1, reset_less=True)
        m.d.sync += core_reset.eq(ResetSignal())

        m.submodules.bridge = bridge = UartBridge(
            self._input_bytes, self._pll.output_mhz * 1e6, self._board.baud
        )
        m.submodules.core = core_instance(self._core, bridge, core_reset)

        uart = platform.request("uart", dir="-")
        m.d.comb += [
            bridge.rx.eq(pin("rx", "i", uart.rx).i),
            pin("tx", "o", uart.tx).o.eq(bridge.tx),
        ]
        for number, bit in enumerate(bridge.label):
            if ("led", number) in platform.resources:
                led = platform.request("led", number, dir="-")
                m.d.comb += pin(f"led{number}", "o", led).o.eq(bit)
        for resource, subsignal in self._board.held_high:
            port = getattr(platform.request(resource, dir="-"), subsignal)
            m.d.comb += pin(f"{resource}_{subsignal}", "o", port).o.eq(1)
        return m
