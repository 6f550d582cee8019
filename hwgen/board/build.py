"""From a core's Verilog to a bitstream, through Yosys, nextpnr and ecppack."""

import json
import pkgutil
import re
from dataclasses import dataclass
from pathlib import Path

from hwgen.board.bridge import beat_layout
from hwgen.board.catalog import Board
from hwgen.board.pll import plan_pll
from hwgen.board.top import BoardTop
from hwgen.board.uart import check_baud
from hwgen.errors import HwgenError
from hwgen.progress import step
from hwgen.yowasp import run_tool

# On a half-full 85F the static placer takes about half the default one's time, for a like clock.
NEXTPNR_OPTIONS = ("--placer", "static")
ECPPACK_OPTIONS = ("--compress",)

_BOARD_MODULE = "hwgen_board"
_PRODUCTS = ("yosys.log", "netlist.json", "nextpnr.log", "report.json", "routed.config")
_SITE_NAMES = {"TRELLIS_COMB": "LUTs", "TRELLIS_FF": "flip-flops", "DP16KD": "block RAMs"}


@dataclass(frozen=True)
class Build:
    """A bitstream that meets timing. The figures are routed ones, and include the serial bridge."""

    bitstream: Path
    clock_mhz: float
    fmax_mhz: float
    luts: int
    flip_flops: int
    brams: int


def build_bitstream(
    verilog: str,
    top: str,
    input_bytes: int,
    board: Board,
    folder: Path,
    *,
    clock_mhz: float,
    seed: int = 1,
) -> Build:
    """Put the module `top` of `verilog` on `board`, at the fastest clock not above `clock_mhz`.

    `folder` keeps the tools' inputs, logs and report. It holds `{top}.bit` only after a success.
    """
    sources, built_mhz = _sources(verilog, top, input_bytes, board, clock_mhz)
    folder.mkdir(parents=True, exist_ok=True)
    bitstream = folder / f"{top}.bit"
    for name in (bitstream.name, *_PRODUCTS):
        (folder / name).unlink(missing_ok=True)
    for name, text in sources.items():
        (folder / name).write_bytes(text.encode())

    with step("synthesising (1/3)"):
        run_tool("yosys", ["-q", "-l", "yosys.log", "synth.ys"], folder)
    with step("placing and routing (2/3)"):
        _place_and_route(board, folder, seed)

    report = json.loads((folder / "report.json").read_text())
    fmax_mhz = _fmax_mhz(report["fmax"], built_mhz)
    if fmax_mhz < built_mhz:
        raise HwgenError(
            f"timing is not met at {built_mhz:g} MHz: fmax is {fmax_mhz:.1f} MHz; pass a lower "
            f"--clock-mhz (the critical path is in {folder / 'nextpnr.log'})"
        )

    with step("packing (3/3)"):
        run_tool("ecppack", [*ECPPACK_OPTIONS, "routed.config", "bitstream.part"], folder)
    (folder / "bitstream.part").replace(bitstream)
    used = {site: count["used"] for site, count in report["utilization"].items()}
    return Build(
        bitstream, built_mhz, fmax_mhz, used["TRELLIS_COMB"], used["TRELLIS_FF"], used["DP16KD"]
    )


def _sources(
    verilog: str, top: str, input_bytes: int, board: Board, clock_mhz: float
) -> tuple[dict[str, str], float]:
    """The files that Yosys and nextpnr read, and the PLL's frequency in MHz."""
    # Refused up front: Amaranth follows an error in elaboration with warnings about unused blocks.
    beat_layout(input_bytes)
    platform = pkgutil.resolve_name(board.platform)()
    pll = plan_pll(platform.default_clk_frequency / 1e6, clock_mhz)
    check_baud(pll.output_mhz * 1e6, board.baud)

    # Source locations would make the netlist depend on where hwgen is installed.
    plan = platform.prepare(BoardTop(top, input_bytes, board, pll), _BOARD_MODULE, emit_src=False)
    script = (
        "read_verilog core.v",
        "read_rtlil board.il",
        f"synth_ecp5 -top {_BOARD_MODULE}",
        "write_json netlist.json",
    )
    sources = {
        "core.v": verilog,
        "board.il": plan.files[f"{_BOARD_MODULE}.il"],
        "board.lpf": plan.files[f"{_BOARD_MODULE}.lpf"],
        "synth.ys": "\n".join(script) + "\n",
    }
    return sources, pll.output_mhz


def _place_and_route(board: Board, folder: Path, seed: int) -> None:
    args = [
        *board.device_options,
        *NEXTPNR_OPTIONS,
        *("--seed", str(seed)),
        *("--json", "netlist.json", "--lpf", "board.lpf", "--textcfg", "routed.config"),
        *("--quiet", "--log", "nextpnr.log", "--report", "report.json"),
        # Timing is judged from the report, which gives the message its figure.
        "--timing-allow-fail",
    ]
    try:
        run_tool("nextpnr-ecp5", args, folder)
    except HwgenError as error:
        # A failed run writes no report, but its log has the table of sites.
        log = folder / "nextpnr.log"
        table = log.read_text(errors="replace") if log.exists() else ""
        excess = [
            f"{used} {_SITE_NAMES.get(site, site)} of {available}"
            for site, used, available in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", table)
            if int(used) > int(available)
        ]
        if not excess:
            raise
        raise HwgenError(
            f"the design does not fit {board.name}: it needs {' and '.join(excess)}; "
            "make the core smaller"
        ) from error


def _fmax_mhz(clocks: dict[str, dict[str, float]], clock_mhz: float) -> float:
    """The routed limit of the PLL's clock."""
    # nextpnr derives the constraint from the PLL's dividers, in whole picoseconds. Finding our
    # frequency there shows that it placed for that clock, and checks the dividers as well.
    limits = [c["achieved"] for c in clocks.values() if abs(c["constraint"] / clock_mhz - 1) < 0.01]
    if not limits:
        raise HwgenError(f"nextpnr timed no clock of {clock_mhz:g} MHz, so timing is unchecked")
    return min(limits)
