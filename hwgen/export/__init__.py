"""The files that `hwgen rtl` writes."""

import json
import sys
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
    """No file changes until all are written, and all are then of one design.

    The Verilog goes first and comes last, so wherever the manifest's is, the other files are whole
    and its own. A core of another name stays, since a project may have several in one folder.
    """
    core = verilog_name(design)
    _described_core(folder)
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
        if (other := _described_core(folder)) not in (None, core):
            print(f"the files beside {folder / str(other)} are now for {core}", file=sys.stderr)
        for name, text in files.items():
            (drafts / name).write_bytes(text.encode())
        stale = [LOADS] if other else []
        for name in core, *stale, *reversed(files):
            (folder / name).unlink(missing_ok=True)
        for name in files:
            (drafts / name).replace(folder / name)


def _described_core(folder: Path) -> str | None:
    """The name of the Verilog that the folder's manifest is for."""
    try:
        return Path(json.loads((folder / MANIFEST).read_bytes())["verilog"]).name
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):
        raise HwgenError(
            f"{folder / MANIFEST} is not hwgen's; name another folder with -o, or move that file"
        ) from None
