import json
from dataclasses import replace

import pytest
from board_bench import stand_in_sources

import hwgen
from hwgen.board import build, flows
from hwgen.board.build import NETLIST, build_bitstream, synthesise
from hwgen.board.catalog import find_board
from hwgen.errors import HwgenError
from hwgen.link.protocol import boot_image


@pytest.fixture
def tools(monkeypatch):
    """The names of the tools that a build has run."""
    names, run_tool = [], build.run_tool

    def record(tool, *args):
        names.append(tool)
        run_tool(tool, *args)

    for module in build, flows:
        monkeypatch.setattr(module, "run_tool", record)
    return names


@pytest.fixture
def stand_in(monkeypatch, tmp_path, tiny):
    """Makes a design that routes in seconds."""
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path / "cache"))

    def make(board, *body):
        files = stand_in_sources(board, *body)
        monkeypatch.setattr(build, "board_sources", lambda design: files)
        return replace(hwgen.compile(tiny), board=board)

    return make


def test_builds_for_an_ecp5_and_routes_only_once(tiny, tmp_path, tools, monkeypatch, capfd):
    design = hwgen.compile(tiny, board="ulx3s-12f")
    made = build_bitstream(design, tmp_path)
    image = made.bitstream.read_bytes()
    assert b"LFE5U-12F-6CABGA381" in image[:100]
    assert 0.95 * made.fmax_mhz < made.clock_mhz <= 0.98 * made.fmax_mhz
    assert 100 < made.luts < 3000 and 100 < made.flip_flops < 3000
    assert (tmp_path / "core.v").read_text() == design.verilog
    assert tools == ["yosys", "nextpnr-ecp5", "nextpnr-ecp5", "ecppack"]
    out, err = capfd.readouterr()
    assert out == "" and "placing and routing" in err

    tools.clear()
    assert build_bitstream(design, tmp_path / "again").bitstream.read_bytes() == image
    assert tools == []

    monkeypatch.setattr(build, "generator_version", lambda: "with a comment edited")
    slower = build_bitstream(design, tmp_path, clock_mhz=100.1)
    assert slower == replace(made, clock_mhz=100)
    assert slower.bitstream.read_bytes() != image
    assert tools == ["ecppack"]

    with pytest.raises(HwgenError, match=r"at 400 MHz: fmax is \d+\.\d MHz; .* lower --clock-mhz"):
        build_bitstream(design, tmp_path, clock_mhz=400)
    assert not list(tmp_path.glob("*.bit"))
    assert "Critical path" in (tmp_path / "nextpnr.log").read_text()


def test_builds_one_flash_image_for_an_ice40(tiny, tmp_path):
    design = hwgen.compile(tiny, board="icebreaker", arch="auto")
    made = build_bitstream(design, tmp_path)
    assert 0.95 * made.fmax_mhz < made.clock_mhz <= 0.98 * made.fmax_mhz
    assert made.sprams > 0 and made.flip_flops < made.luts

    image, offset = made.bitstream.read_bytes(), design.board.flash_offset
    assert bytes.fromhex("7eaa997e") in image[:16]
    assert set(image[104_090:offset]) == {0xFF}
    assert image[offset:] == boot_image(design)
    cells = json.loads((synthesise(design) / NETLIST).read_text())["modules"]["hwgen_board"][
        "cells"
    ]
    assert sum(cell["type"] == "SB_SPRAM256KA" for cell in cells.values()) == made.sprams


@pytest.mark.parametrize(("name", "clock_mhz"), [("orangecrab-25f", 77), ("icebreaker", 27)])
def test_a_changed_clock_gives_the_bitstream_of_a_route_at_that_clock(
    stand_in, tmp_path, monkeypatch, name, clock_mhz
):
    board = find_board(name)
    changed = build_bitstream(stand_in(board), tmp_path / "changed", clock_mhz=clock_mhz)
    monkeypatch.setattr(flows, "retune_ecp5", lambda config, sites, clocking: config)
    monkeypatch.setattr(flows, "retune_ice40", lambda routed, clocking: None)
    design = stand_in(replace(board, clock_mhz=clock_mhz))
    direct = build_bitstream(design, tmp_path / "direct", clock_mhz=clock_mhz)
    assert changed.brams == 1
    assert changed.bitstream.read_bytes() == direct.bitstream.read_bytes()


@pytest.mark.parametrize(("name", "needed", "held"), [("ulx3s-12f", 33, 32), ("ulx3s-25f", 57, 56)])
def test_a_design_too_large_leaves_no_bitstream(stand_in, tmp_path, name, needed, held):
    memories = f"""
    wire [{needed - 1}:0] chain;
    assign chain[0] = rx;
    assign activity = chain[{needed - 1}];
    DP16KD #(.DATA_WIDTH_A(18)) more [{needed - 2}:0] (
        .CLKA(clk), .CEA(rx), .CEB(rx),
        .DIA0(chain[{needed - 2}:0]), .DOA0(chain[{needed - 1}:1]));
    """
    design = stand_in(find_board(name), memories)
    (tmp_path / f"{design.top}.bit").write_bytes(b"stale")
    with pytest.raises(HwgenError, match=f"not fit {name}: it needs {needed} block RAMs of {held}"):
        build_bitstream(design, tmp_path)
    assert not list(tmp_path.glob("*.bit"))


@pytest.mark.parametrize(
    ("board", "clock_mhz", "message"),
    [
        ("ecpix5-85f", 40, "too slow for 12000000 baud"),
        ("ulx3s-85f", 900, "10 to 400 MHz"),
        ("none", None, "needs a board"),
    ],
)
def test_refuses_bad_settings_before_any_work(tiny, tmp_path, board, clock_mhz, message):
    with pytest.raises(HwgenError, match=message):
        build_bitstream(hwgen.compile(tiny, board=board), tmp_path, clock_mhz=clock_mhz)
    assert not list(tmp_path.iterdir())


def test_a_tool_error_is_one_line(stand_in, tmp_path):
    with pytest.raises(HwgenError, match=r"\Ayosys failed: link\.v:\d+: syntax error.*\Z"):
        build_bitstream(stand_in(find_board("ulx3s-25f"), "assign;"), tmp_path)
