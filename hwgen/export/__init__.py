"""The files that `hwgen rtl` writes."""

import json
from contextlib import ExitStack
from pathlib import Path

from hwgen.design import Design
from hwgen.export.datasheet import datasheet
from hwgen.export.manifest import manifest
from hwgen.export.testbench import testbench_files
from hwgen.files import replacing

MANIFEST = "manifest.json"


def verilog_name(design: Design) -> str:
    return f"{design.top}.v"


def write_rtl(design: Design, folder: Path) -> None:
    """No file changes until all of them have been made and written."""
    facts = manifest(design, verilog_name(design))
    files = {
        verilog_name(design): design.verilog,
        MANIFEST: json.dumps(facts, indent=2) + "\n",
        "datasheet.md": datasheet(facts),
        **testbench_files(design),
    }
    with ExitStack() as drafts:
        for name, text in files.items():
            drafts.enter_context(replacing(folder / name)).write_bytes(text.encode())
