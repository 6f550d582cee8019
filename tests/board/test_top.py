import re
from dataclasses import replace

import pytest
from board_bench import top_files

from hwgen.board.catalog import BOARDS, Board, FlashPins, Pins, find_board
from hwgen.board.pins import pinout
from hwgen.errors import HwgenError

ULX3S = {"clk": "G2", "uart_rx": "M1", "uart_tx": "L4", "held_high": "L2"}
ULX3S["led"] = "B2 C2 C1 D2 D1 E2 E1 H3"
FLASH = {"flash_cs": "16", "flash_clk": "15", "flash_copi": "14", "flash_cipo": "17"}
PINS = {
    "icebreaker": {"clk": "35", "uart_rx": "6", "uart_tx": "9", "held_high": "12 13"}
    | {"led": "26 27 25 23 21 11 37"}
    | FLASH,
    "ecpix5-85f": {"clk": "K23", "uart_rx": "R26", "uart_tx": "R24"}
    | {"led": "T23 R21 T22 U21 W21 T24 K21 K24 M21 P21 R23 P22"},
    "orangecrab-25f": {"clk": "A9", "uart_rx": "N17", "uart_tx": "M18", "led": "K4 M3 J3"},
    **{f"ulx3s-{size}f": ULX3S for size in (12, 25, 45, 85)},
}


def located(files):
    """The pins of each resource or subsignal."""
    text = files.get("board.lpf") or files["board.pcf"]
    pins = {}
    pattern = r'(?:LOCATE COMP "|set_io )(\w+?)_\d+(?:_(_\w+))?__io(?:" SITE "| )(\w+)'
    for resource, signal, pin in re.findall(pattern, text):
        pins.setdefault(resource + signal, []).append(pin)
    return {name: " ".join(found) for name, found in pins.items()}


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_each_board_uses_its_pins_and_no_others(board):
    assert located(top_files(board)) == PINS[board.name]


def test_the_flash_select_and_marked_leds_are_active_low():
    board = find_board("icebreaker")
    own = replace(board, pins=replace(board.pins, flash=FlashPins("16", "15", "14", "17")))
    for pins in pinout(board, flash=True), pinout(own, flash=True):
        assert (pins.flash.cs.invert, pins.flash.clk.invert) == ((True,), (False,))
        assert [led.invert[0] for led in pins.leds] == [False] * 5 + [True] * 2


@pytest.mark.parametrize(("clock", "primitive"), [("35", "SB_PLL40_PAD"), ("20", "SB_PLL40_CORE")])
def test_a_board_needs_no_platform(clock, primitive):
    pins = Pins(clock, "4", "6", flash=FlashPins("16", "15", "14", "17"))
    board = Board("mine", "iCE40UP5K", 115_200, package="SG48", oscillator_mhz=16, pins=pins)
    files = top_files(board)
    assert located(files) == {"clk": clock, "uart_rx": "4", "uart_tx": "6"} | FLASH
    assert "set_frequency clk_0__io 16.0" in files["board.pcf"]
    assert primitive in files["board.il"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("ulx3s-85f", {"platform": "amaranth_boards.nothing:Here"}, "has no platform"),
        ("ulx3s-85f", {"platform": "amaranth_boards.ulx3s:os"}, "has no platform"),
        ("ulx3s-85f", {"device": "LFE5U-45F"}, "device is LFE5U-45F, but"),
        ("ulx3s-85f", {"pins": Pins(held_high=("M1",))}, "a pin has two uses.*M1"),
        ("orangecrab-25f", {"pins": Pins()}, "no uart pins; give pins.rx and pins.tx"),
        ("icebreaker", {"platform": "amaranth_boards.upduino_v2:UpduinoV2Platform"}, "pins.clock"),
    ],
)
def test_a_file_that_does_not_suit_its_platform(name, change, message):
    with pytest.raises(HwgenError, match=f"{name}: .*{message}"):
        pinout(replace(find_board(name), **change))
