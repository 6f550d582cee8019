"""The host's driver: classifies images on a board, real or simulated."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from numpy.typing import ArrayLike
from tqdm import tqdm

from hwgen.design import Design, board_of
from hwgen.errors import HwgenError
from hwgen.estimate import activity_of
from hwgen.evaluate import check_codes
from hwgen.identity import NO_NETWORK, network_identity
from hwgen.link.exchange import Exchange
from hwgen.link.port import BITS_PER_BYTE, Port, SerialPort, find_ports
from hwgen.link.protocol import Kind, Reply, frame_capacity
from hwgen.link.recordings import send_recordings
from hwgen.network import Codes, Network, Result
from hwgen.ports import unpack_result

AUTO, SIM, NETLIST = "auto", "sim", "netlist"


class Identity(NamedTuple):
    """What a board holds. These compare with `Design.identity` and `network_identity`."""

    design: int
    network: int


@dataclass(frozen=True)
class Run:
    """Each image's result and core cycles, and the times of all images together.

    The link and the core work at once, so their times may add up to more than `seconds`.
    """

    results: list[Result]
    cycles: list[int]
    link_seconds: float
    """Requests and replies on the wire at the board's baud rate, retries included."""
    core_seconds: float
    """The cycles at `Connection.clock_mhz`."""
    seconds: float | None
    """From the first request to the last reply. A simulated board has none."""
    retries: int


class Connection:
    """A board that holds `design`. Every reply must show that design and `network`."""

    def __init__(self, design: Design, port: Port) -> None:
        self.design, self.network = design, design.network
        self.port, self.simulated = port.name, port.simulated
        self._port, self._board = port, board_of(design)
        self._exchange = Exchange(port, design, self._board)
        held = self.identity
        if held.design != design.identity:
            raise HwgenError(self._refusal(held))

    @property
    def identity(self) -> Identity:
        """Asks the board."""
        [(_, reply)] = self._exchange.replies(Kind.STATUS, [b""])
        return Identity(reply.design, reply.network)

    @property
    def clock_mhz(self) -> float:
        """What the board reports. For a simulated one, the clock that routing aims at."""
        return self._board.clock_mhz if self.simulated else self._exchange.clock_hz / 1e6

    def predict(self, images: ArrayLike) -> list[Result]:
        """Classify pictures or recordings, as `Network.predict` does."""
        return self.classify(self.network.encode(images)).results

    def classify(self, codes: Codes) -> Run:
        """Run what `Network.encode` gives."""
        check_codes(self.network, codes)
        exchange, start = self._exchange, self._port.now()
        wire_seconds, retries = exchange.wire_seconds, exchange.retries
        results, cycles = [Result(-1, 0, False)] * len(codes), [0] * len(codes)
        ask = partial(self._checked, Kind.IMAGE, network=network_identity(self.network))
        if self.network.binning:
            tick_cycles = (
                self.design.estimate.latency_cycles / activity_of(self.design.network).ticks
            )
            tick_bytes = tick_cycles / exchange.clock_hz * self._board.baud / BITS_PER_BYTE
            replies = send_recordings(self.network, codes, ask, tick_bytes)
        else:
            replies = ask(image.tobytes() for image in codes)
        with tqdm(desc=self.port, total=len(codes), unit="image", disable=None, delay=1) as bar:
            for image, reply in replies:
                results[image], malformed = unpack_result(reply.word)
                if malformed:
                    raise HwgenError(
                        f"the core on {self.port} found image {image} malformed; flash it again"
                    )
                cycles[image] = reply.cycles
                bar.update()
        return Run(
            results,
            cycles,
            link_seconds=exchange.wire_seconds - wire_seconds,
            core_seconds=sum(cycles) / (self.clock_mhz * 1e6),
            seconds=None if self.simulated else self._port.now() - start,
            retries=exchange.retries - retries,
        )

    def load(self, network: Network) -> None:
        """Put `network` in place of the board's, until the next load or power-up."""
        if not self.design.loadable:
            raise HwgenError(
                "this design's weights are part of its logic; for one that takes other networks, "
                "build it with --reloadable"
            )
        first, *between, last = self.design.load_packets(network, frame_capacity(self.design))
        # The board holds no network from the first packet to the last, so a load that is cut
        # short cannot give results.
        stages = ([first], NO_NETWORK), (between, NO_NETWORK), ([last], network_identity(network))
        with tqdm(desc="loading", total=len(between) + 2, disable=None, delay=1) as bar:
            for packets, held in stages:
                for _ in self._checked(Kind.LOAD, packets, held):
                    bar.update()
        self.network = network

    def restore_network(self) -> None:
        """Make sure that the board holds the design's own network."""
        design, held = self.design, self.identity.network
        if held == network_identity(design.network):
            self.network = design.network
            return
        if held == NO_NETWORK:
            cause = "a blank or damaged flash, or " * design.boots_from_flash + "a load cut short"
            print(f"the board on {self.port} holds no network ({cause}); loading", file=sys.stderr)
        elif not design.reloadable:
            raise HwgenError(
                f"the board on {self.port} holds this design, but with another network "
                f"({held:08x}); run `hwgen flash` again"
            )
        self.load(design.network)

    def _checked(
        self, kind: Kind, payloads: Iterable[bytes], network: int
    ) -> Iterator[tuple[int, Reply]]:
        for number, reply in self._exchange.replies(kind, payloads):
            if (reply.design, reply.network) != (self.design.identity, network):
                raise HwgenError(
                    f"the board on {self.port} now holds design {reply.design:08x} with network "
                    f"{reply.network:08x}, not {self.design.identity:08x} with {network:08x}; "
                    "it was restarted or changed, so connect again"
                )
            yield number, reply

    def _refusal(self, held: Identity) -> str:
        name = self.design.network.name
        if self.design.reloadable:
            what = "other hardware"
            remedy = "give the hardware options of `hwgen flash`, and its network as --flashed NET"
        elif held.network == network_identity(self.design.network):
            what = f"{name} with other hardware options"
            remedy = "give the same --board, --arch and other hardware options as for `hwgen flash`"
        else:
            what = "another network" if held.network != NO_NETWORK else "another design"
            remedy = "give the same network, settings, --board and --arch as for `hwgen flash`"
        return (
            f"the board on {self.port} holds {what} (design {held.design:08x}, not "
            f"{self.design.identity:08x}); {remedy}, or flash this design"
        )


@contextmanager
def connect(
    design: Design, port: str | os.PathLike[str] = AUTO, network: Network | None = None
) -> Iterator[Connection]:
    """The board that holds `design`, ready to classify with `network`, or else with its own.

    `port` is a serial port's name, "auto" to search by the board's USB ids, "sim" for a
    simulated board, or "netlist" for a simulation of the synthesised one.
    """
    names = find_ports(board_of(design)) if port == AUTO else [os.fspath(port)]
    refusals = []
    for name in names:
        with ExitStack() as opened:
            try:
                board = Connection(design, opened.enter_context(closing(_open(design, name))))
            except HwgenError as refusal:
                refusals.append(str(refusal))
                continue
            if network is None or network is design.network:
                board.restore_network()
            else:
                board.load(network)
            yield board
            return
    heading = [f"none of {len(names)} ports has this design:"] * (len(names) > 1)
    raise HwgenError("\n  ".join(heading + refusals))


def _open(design: Design, name: str) -> Port:
    board = board_of(design)
    if name not in (SIM, NETLIST):
        return SerialPort(name, board.baud)
    from hwgen.virtual import netlist_board, rtl_board

    return (rtl_board if name == SIM else netlist_board)(design)
