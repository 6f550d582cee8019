"""The commands' options. Nothing heavy is imported, so that `--help` is quick."""

import argparse
from pathlib import Path
from typing import NoReturn

from hwgen import nirgraph, options


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        usage = " ".join(self.format_usage().split())
        self.exit(2, f"hwgen: error: {message}; {usage}\n")

    def parse_known_args(self, *args, **kwargs):  # type: ignore[no-untyped-def]
        """Let the subcommand refuse an unknown option, so that the message lists its own."""
        known, unknown = super().parse_known_args(*args, **kwargs)
        if unknown:
            self.error(f"unknown arguments {' '.join(unknown)}")
        return known, unknown


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(part.strip()) for part in text.split(",")]


def _shape(text: str) -> tuple[int, ...]:
    if text.lower().count("x") != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not HEIGHTxWIDTHxCHANNELS, as 28x28x1 is")
    return tuple(map(_count, text.lower().split("x")))


def _pair(text: str) -> tuple[int, ...]:
    parts = text.lower().replace("x", ",").split(",")
    if len(parts) != 2 or not all(part.strip().isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not two whole numbers, as 640x480 or 8,0")
    return tuple(map(int, parts))


def _add_events(parser: argparse.ArgumentParser, *, deciding: bool) -> None:
    add = parser.add_argument_group("event input; default: the network's own").add_argument
    add("--sensor", type=_pair, metavar="WIDTHxHEIGHT", help="the camera's pixels")
    add(
        "--downscale", type=_count, metavar="N", help="default for a new sensor: the most that fits"
    )
    add("--crop", type=_pair, metavar="LEFT,TOP", help="default for a new sensor: its middle")
    add("--tick-us", type=_count, metavar="N", help="a tick's length in microseconds")
    if deciding:
        meaning = "start again after each decision"
        add("--continuous", action="store_true", default=None, help=meaning)


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _add_hardware(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("hardware; equal options mean the same design").add_argument
    add(
        "--board",
        help=f"a name or a file; default: {options.DEFAULT_BOARD}; none lifts the size limit",
    )
    add(
        "--arch",
        choices=options.ARCHITECTURES,
        help=f"default: {options.DEFAULT_ARCHITECTURE} if it fits, and else auto",
    )
    add("--share", type=float, metavar="F", help="the most of the device to use, such as 0.3")
    add("--target-fps", type=float, metavar="F", help="take the smallest design that is this fast")
    add("--reloadable", action="store_true", help="take retrained networks over the link")
    add(
        "--input-bytes",
        type=int,
        choices=options.INPUT_BYTES,
        help="codes in a beat; default: planned",
    )
    add(
        "--layer",
        action="append",
        default=[],
        metavar="NAME=SETTINGS",
        help="fix a layer's hardware, as conv2=npu,lanes=1 or all=serial; may be repeated",
    )


def _add_conversion(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an ONNX file, or a .nir file")
    add("--data", type=Path, help="images or recordings like those that trained the model")
    add("-o", "--output", type=Path, metavar="FILE", required=True, help="the network to write")
    drop = f"the points of accuracy that may be lost; default: {options.DEFAULT_MAX_DROP:g}"
    add("--max-drop", type=float, metavar="F", help=drop)
    add("--tune", action="store_true", help="train the spiking network; needs torch")
    add("--tune-epochs", type=_count, metavar="N", help="default: by the count of images")
    add("--classes", nargs="+", metavar="NAME", help="the outputs' names; default: the data's")
    add("--input-shape", type=_shape, metavar="HxWxC", help="if the model leaves it open")
    add("--weight-bits", type=int, metavar="N", help="2 to 8; default: chosen for each layer")
    add = parser.add_argument_group(
        "input scaling; default: the usual one that scores best"
    ).add_argument
    add("--input-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of black and white")
    add("--mean", type=float, nargs="+", metavar="F", help="then subtracted; one, or by channel")
    add("--std", type=float, nargs="+", metavar="F", help="then divided by")
    add("--bgr", action="store_true", help="the model takes blue first, as OpenCV gives it")
    add = parser.add_argument_group(
        "what a NIR file leaves unsaid, as it does --tick-us; default: settled on the data"
    ).add_argument
    add("--reset", choices=nirgraph.RESETS, help="what a spike does to the potential")
    add("--floor", choices=nirgraph.FLOORS, help="the lowest potential: minus the threshold, or 0")
    add("--polarity", choices=nirgraph.POLARITIES, help="the order of the model's input channels")
    add = parser.add_argument_group(
        "an ONNX model of event counts, which also takes --polarity, --mean, --std and --tick-us"
    ).add_argument
    add(
        "--frame-us",
        type=_count,
        metavar="N",
        help="a frame's length; default: settled",
    )


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hwgen", description="Compile a CNN into a spiking-network FPGA design.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == "train":
            sub.add_argument(
                "source",
                metavar="TOPOLOGY|RECIPE",
                help="such as 28x28x1-16c4s2-10, or a TOML file",
            )
        elif name == "convert":
            _add_conversion(sub)
        else:
            sub.add_argument(
                "net", metavar="NET", help="a bundled name, such as lenet3d, or a network file"
            )
        add = sub.add_argument
        add(
            "--coding",
            choices=(*options.CODINGS, options.EVENTS),
            help=f"default: {options.DEFAULT_CODING}, or the file's own",
        )
        for option, values, meaning in (
            ("--select", "selects", "the factor on the first layer's thresholds"),
            ("--delta", "deltas", "the lead in spikes that decides"),
            ("--max-ticks", "limits", "the tick limit"),
        ):
            if name == "sweep":
                add(option, dest=values, type=_counts, metavar="N,N", help=f"{meaning}: a list")
            else:
                add(option, type=int, metavar="N", help=meaning)
        add(
            "--seed",
            type=int,
            metavar="N",
            help="of training" if name == "train" else "of the spike generator",
        )
        _add_json(sub)
        _add_events(sub, deciding=name in ("run", "eval", "fit", "rtl", "sim"))
        if name in ("train", "eval", "sim", "sweep", "report"):
            add(
                "--data",
                type=Path,
                help="default: the network's own, under HWGEN_DATA or downloaded",
            )
        if name in ("eval", "sim", "report"):
            add("--limit", type=_count, metavar="N", help="take the first N test images")
        if name in ("eval", "run"):
            add("--port", help="run on a board: auto, a serial device, sim, or netlist (iCE40)")
            add("--flashed", metavar="NET", help="what a reloadable board was flashed with")
        if name not in ("train", "convert", "export"):
            _add_hardware(sub)
        if name in ("rtl", "build", "flash"):
            add("-o", "--output", type=Path, metavar="DIR", help="default: build/NET-CODING")
        return sub

    command("convert", "turn a trained ONNX model or NIR graph into a spiking network")
    add = command("export", "write a network as a NIR graph, for other simulators").add_argument
    add("-o", "--output", type=Path, metavar="FILE", required=True, help="the .nir file to write")
    add = command("train", "train a CNN, convert it, and tune it as a spiking network").add_argument
    add(
        "-o", "--output", type=Path, metavar="FILE", required=True, help="the network file to write"
    )
    add("--epochs", type=int, metavar="N", help="of float training")
    add("--tune-epochs", type=int, metavar="N", help="of spiking tuning; 0 gives plain conversion")
    command("eval", "score a network in the golden model, or on a board")
    add = command(
        "run", "classify pictures or recordings in the golden model, or on a board"
    ).add_argument
    add("files", type=Path, nargs="+", metavar="FILE")
    command("fit", "plan a design, and estimate its size and speed by layer")
    command("rtl", "write the Verilog, a manifest, a data sheet and a testbench")
    add = command("sim", "run the Verilog in Verilator, against the golden model").add_argument
    add(
        "--vcd",
        type=Path,
        metavar="FILE",
        help="save a waveform of the first mismatch, else of the first image",
    )
    report = command("report", "write one HTML page on a network and its design")
    report.set_defaults(output=None)
    default = "default: build/NET-CODING/report.html"
    report.add_argument("-o", "--output", dest="page", type=Path, metavar="FILE", help=default)
    build = command("build", "make a bitstream, at the fastest clock that meets timing")
    flash = command("flash", "make a bitstream, and program the board with openFPGALoader")
    for add in build.add_argument, flash.add_argument:
        add("--clock-mhz", type=float, metavar="F", help="this clock; fails if timing is not met")
        add("--placer-seed", type=_count, default=1, metavar="N", help="default: %(default)s")
    flash.add_argument("--persist", action="store_true", help="overwrite the board's flash")
    summary = "say what this machine lacks, and how to get it"
    _add_json(commands.add_parser("doctor", help=summary, description=summary, allow_abbrev=False))
    sweep = command("sweep", "trade accuracy against spikes and cycles, on validation data")
    sweep.set_defaults(select=None, delta=None, max_ticks=None, output=None)
    add = sweep.add_argument
    add("--unseen", action="store_true", help="--data trained nothing: use all its training split")
    add("--max-loss", type=float, default=0.2, metavar="F", help="in points; default: %(default)s")
    add("--by", choices=("cycles", "spikes"), default="cycles", help="default: %(default)s")
    add("--plot", type=Path, metavar="FILE", help="SVG or PNG; default: build/NET-CODING/sweep.svg")
    add("-o", "--output", dest="save", type=Path, metavar="FILE", help="save the cheapest setting")
    return parser
