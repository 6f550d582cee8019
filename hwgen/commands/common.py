"""What the commands share: their outcome, and the things that their options name."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import hwgen
from hwgen.data import find_dataset
from hwgen.errors import HwgenError
from hwgen.network import Codes, Network
from hwgen.options import DEFAULT_BOARD, flag
from hwgen.splits import codes_of, split_for

if TYPE_CHECKING:
    from hwgen.design import Design
    from hwgen.evaluate import Evaluation


SETTINGS = "select", "delta", "max_ticks", "seed"
EVENT_SETTINGS = "sensor", "crop", "downscale", "tick_us", "continuous"
_MANY_IMAGES = 1000
_WISHES = "arch", "input_bytes", "share", "target_fps", "reloadable"


@dataclass(frozen=True)
class Report:
    """A command's outcome, for `--json` and for people. A `failure` follows it as an error."""

    values: dict[str, Any]
    text: str
    failure: str | None = None


def network_of(args: Namespace) -> Network:
    settings = {name: getattr(args, name) for name in SETTINGS}
    return hwgen.load(args.net, args.coding, **settings, **event_settings(args))


def event_settings(args: Namespace) -> dict[str, Any]:
    """The `BinningOptions` that were given."""
    settings = {name: getattr(args, name, None) for name in EVENT_SETTINGS}
    return {name: value for name, value in settings.items() if value is not None}


def design_of(args: Namespace, network: Network | None = None) -> "Design":
    from hwgen.overrides import split_options

    return hwgen.compile(
        network or network_of(args),
        board=args.board or DEFAULT_BOARD,
        layers=split_options(args.layer),
        **{name: getattr(args, name) for name in _WISHES},
    )


def hardware_options(args: Namespace) -> list[str]:
    """Those that were given, as they are typed."""
    return given_options(args, "board", *_WISHES) + [f"--layer={text}" for text in args.layer]


def given_options(args: Namespace, *names: str) -> list[str]:
    values = {flag(name): getattr(args, name, None) for name in names}
    values |= {name: "{},{}".format(*v) for name, v in values.items() if isinstance(v, tuple)}
    return [
        option if value is True else f"{option}={value}"
        for option, value in values.items()
        if value is not None and value is not False
    ]


def folder_of(args: Namespace, design: "Design") -> Path:
    """A file's design is named after the file, since two files may hold networks of one name."""
    coding = design.network.coding.name
    name = Path(args.net).stem.removesuffix(f"-{coding}")
    folder: Path = args.output or Path("build") / f"{name}-{coding}"
    return folder


def data_of(args: Namespace, dataset: str | None) -> Path:
    if args.data:
        return Path(args.data)
    if not dataset:
        raise HwgenError("this network names no data set; pass one with --data")
    return find_dataset(dataset)


def test_set(args: Namespace, network: Network) -> tuple[Codes, NDArray[np.int64]]:
    split = split_for(network, data_of(args, network.dataset), "test", args.limit)
    return codes_of(network, split, overwrite=True), split.labels


def noun(network: Network) -> str:
    """What each of the network's results is for."""
    if not network.binning:
        return "image"
    return "decision" if network.continuous else "recording"


def describe(network: Network, found: "Evaluation", source: str) -> str:
    low, high = found.accuracy_interval
    # A recording's decisions are not independent of each other.
    loose = found.images < _MANY_IMAGES and not network.continuous
    interval = f" (95 % interval: {low:.1f} to {high:.1f})" * loose
    layers = ", ".join(f"{name} {mean:,.1f}" for name, mean in found.spikes_by_layer.items())
    return (
        f"{noun(network) + 's':<14}{found.images:,} ({source})\n"
        f"accuracy      {found.accuracy:.2f} %{interval}\n"
        f"ticks         {found.ticks:.2f}\n"
        f"spikes        {found.spikes:,.0f} ({layers})\n"
        f"synaptic ops  {found.synaptic_ops:,.0f}"
    )
