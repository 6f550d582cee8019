"""What every kind of core shows: its ports, its results, and the taps for testbenches."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.decision import RESULT
from hwgen.gateware.framer import axi_stream
from hwgen.identity import IDENTITY_BITS
from hwgen.network import Network
from hwgen.ports import RESTART_TAP, RESULT_BYTES, bus_bytes, spike_tap, valid_tap, work_tap

IMAGE_DOMAIN = "image"
PACKETS = wiring.Signature({"tdata": Out(8), "tvalid": Out(1), "tlast": Out(1)})


def core_signature(network: Network, input_bytes: int, loadable: bool) -> wiring.Signature:
    streams = {
        "s_axis": In(axi_stream(bus_bytes(network, input_bytes), keep=not network.binning)),
        "m_axis": Out(axi_stream(RESULT_BYTES, keep=False)),
        **({"idle": Out(1)} if network.binning else {}),
    }
    loading = {"s_load": In(PACKETS), "network_id": Out(IDENTITY_BITS)}
    return wiring.Signature(streams | (loading if loadable else {}))


def hand_over(
    m: Module,
    m_axis: Any,
    finished: Value,
    decision: Value,
    malformed: Value,
    last: Value | None = None,
) -> Value:
    """Put a `finished` image's result on `m_axis`, and return a pulse that follows by a cycle.

    `IMAGE_DOMAIN` is reset with that pulse, and in the cycle after a reset, when `finished` must
    be low. Without a `last`, `tlast` is always high.
    """
    restart, result = Signal(name=RESTART_TAP), Signal(RESULT)
    taking = finished & ~m_axis.tvalid & ~restart
    m.d.comb += [result.eq(decision), result.malformed.eq(malformed)]
    if last is None:
        m.d.comb += m_axis.tlast.eq(1)
    # Reset and restart meet before a register: its output then has to cross the whole die.
    clear = Signal(init=1)
    m.domains += (image := ClockDomain(IMAGE_DOMAIN, local=True))
    m.d.comb += [image.clk.eq(ClockSignal()), image.rst.eq(clear)]
    m.d.sync += [restart.eq(taking), clear.eq(taking)]
    with m.If(~m_axis.tvalid):
        m.d.sync += [m_axis.tdata.eq(result), m_axis.tvalid.eq(taking)]
        if last is not None:
            m.d.sync += m_axis.tlast.eq(last)
    with m.Elif(m_axis.tready):
        m.d.sync += m_axis.tvalid.eq(0)
    return restart


def tap(m: Module, layer: str, valid: Value, spikes: Value) -> None:
    """Name a layer's output in the top module. Nothing reads these wires."""
    m.d.comb += Signal(name=valid_tap(layer)).eq(valid)
    m.d.comb += Signal(len(spikes), name=spike_tap(layer)).eq(spikes)


def tap_work(m: Module, layer: str, work: Value) -> None:
    m.d.comb += Signal(3, name=work_tap(layer)).eq(work)
