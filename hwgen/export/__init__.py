"""The files that `hwgen rtl` writes."""

import json
from pathlib import Path

from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.export.datasheet import datasheet
from hwgen.export.manifest import manifest
from hwgen.export.testbench import LOADS, testbench_files
from hwgen.export.waivers import WAIVERS, waivers
from hwgen.files import owning, scratch_folder

MANIFEST = "manifest.json"


def verilog_name(design: Design) -> str:
    return f"{design.top}.v"


def write_rtl(design: Design, folder: Path) -> None:
    """No file changes until all are written, and the folder never has files of two designs.

    The Verilog goes first and comes last, so wherever it is, the other files are whole and its own.
    """
    core = verilog_name(design)
    _check_folder(folder, core)
    facts = manifest(design, core)
    files = {
        MANIFEST: json.dumps(facts, indent=2) + "\n",
        "datasheet.md": datasheet(facts),
        WAIVERS: waivers(core),
        **testbench_files(design),
        core: design.verilog,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with owning(folder), scratch_folder(folder) as drafts:
        _check_folder(folder, core)
        for name, text in files.items():
            (drafts / name).write_bytes(text.encode())
        for name in core, LOADS, *reversed(files):
            (folder / name).unlink(missing_ok=True)
        for name in files:
            (drafts / name).replace(folder / name)


def _check_folder(folder: Path, core: str) -> None:
    """Another core would be left beside this one's manifest and testbench."""
    try:
        other = Path(json.loads((folder / MANIFEST).read_bytes())["verilog"]).name
    except FileNotFoundError:
        return
    except (ValueError, LookupError, TypeError):
        raise HwgenError(
            f"{folder / MANIFEST} is not hwgen's; name another folder with -o, or move that file"
        ) from None
    if other != core and (folder / other).exists():
        raise HwgenError(
            f"{folder} holds another design, {other}; name another folder with -o, "
            "or delete that file"
        )
