"""Finds the network that a user names: a bundled one, or a file."""

from pathlib import Path

from hwgen.errors import HwgenError, check_choice
from hwgen.netfile import SUFFIX, read_network
from hwgen.network import Network
from hwgen.options import CODINGS, DEFAULT_CODING, EVENTS

_FOLDER = Path(__file__).parent / "networks"


def bundled_names() -> list[str]:
    return sorted({path.stem.rpartition("-")[0] for path in _FOLDER.glob(f"*{SUFFIX}")})


def open_network(net: str | Path, coding: str | None) -> Network:
    if coding is not None:
        check_choice("coding", coding, (*CODINGS, EVENTS))
    if net in bundled_names():
        files = (_FOLDER / f"{net}-{name}{SUFFIX}" for name in (coding, DEFAULT_CODING, EVENTS))
        path = next(filter(Path.exists, files))
    elif not (path := Path(net)).is_file():
        raise HwgenError(
            f"unknown network {str(net)!r}; give the path of a {SUFFIX} file, or a bundled name: "
            f"{', '.join(bundled_names())}"
        )
    network = read_network(path)
    if coding not in (None, network.coding.name):
        raise HwgenError(
            f"{net} was made for the coding {network.coding.name}, not {coding}; "
            f"leave the coding out, or train with --coding {coding}"
        )
    return network
