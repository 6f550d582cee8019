"""The boards that hwgen knows. Importing this does not import Amaranth."""

from dataclasses import dataclass

from hwgen.errors import HwgenError


@dataclass(frozen=True)
class Board:
    """A board, and the capacity of its FPGA in LUT4 sites and block RAMs."""

    name: str
    luts: int
    brams: int
    platform: str
    """Its Amaranth platform, as `module:class`."""
    device_options: tuple[str, ...]
    """What tells nextpnr the device, the package and the speed grade."""
    baud: int
    held_high: tuple[tuple[str, str], ...] = ()
    """Pins that the board needs driven high, as the platform's resource and subsignal."""


BOARDS = (
    Board(
        name="ulx3s-85f",
        luts=83_640,
        brams=208,
        platform="amaranth_boards.ulx3s:ULX3S_85F_Platform",
        device_options=("--85k", "--package", "CABGA381", "--speed", "6"),
        baud=3_000_000,
        # With its GPIO0 low, the ESP32 can restart the board.
        held_high=(("esp32", "gpio0"),),
    ),
)


def find_board(name: str) -> Board:
    """The board called `name`."""
    for board in BOARDS:
        if board.name == name:
            return board
    raise HwgenError(f"unknown board {name!r}; valid boards: {', '.join(b.name for b in BOARDS)}")
