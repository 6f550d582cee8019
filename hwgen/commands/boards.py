"""The commands that put a design on a board."""

import os
import shlex
import shutil
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.commands.common import (
    EVENT_SETTINGS,
    SETTINGS,
    Report,
    design_of,
    folder_of,
    given_options,
    hardware_options,
)
from hwgen.files import owning

if TYPE_CHECKING:
    from hwgen.board.build import Build
    from hwgen.design import Design


def build(args: Namespace) -> Report:
    from hwgen.board.build import build_bitstream

    design = design_of(args)
    folder = _board_folder(args, design)
    with owning(folder):
        made = build_bitstream(design, folder, clock_mhz=args.clock_mhz, seed=args.placer_seed)
    return _built(made, design, args.target_fps)


def flash(args: Namespace) -> Report:
    from hwgen.board.flash import flash
    from hwgen.design import board_of

    design = design_of(args)
    folder = _board_folder(args, design)
    with owning(folder):
        done = flash(
            design, folder, persist=args.persist, clock_mhz=args.clock_mhz, seed=args.placer_seed
        )
    built = _built(done.build, design, args.target_fps)
    program = "hwgen" if shutil.which("hwgen") else os.path.relpath(sys.argv[0])
    port = "--port=auto" if board_of(design).usb else "--port=DEVICE"
    same = *given_options(args, "coding", *SETTINGS, *EVENT_SETTINGS), *hardware_options(args)
    file = "RECORDING" if design.network.binning else "PICTURE"
    return Report(
        built.values | {"persistent": done.persistent},
        f"{built.text}\nprogrammed {'the flash' if done.persistent else 'until power is lost'}; "
        f"classify with\n  {shlex.join([program, 'run', args.net, *same, port])} {file}",
        built.failure,
    )


def doctor(args: Namespace) -> Report:
    from hwgen.doctor import describe, examine

    checks = examine()
    missing = [check.name for check in checks if check.essential and not check.ok]
    return Report(
        {"checks": list(map(asdict, checks))},
        describe(checks),
        f"hwgen cannot work without {', '.join(missing)}" if missing else None,
    )


def _board_folder(args: Namespace, design: "Design") -> Path:
    from hwgen.design import board_of

    return folder_of(args, design) / board_of(design).name


def _built(made: "Build", design: "Design", target_fps: float | None) -> Report:
    fps = made.clock_mhz * 1e6 / design.estimate.latency_cycles
    return Report(
        asdict(made) | {"bitstream": str(made.bitstream), "standing": "routed"},
        f"wrote {made.bitstream}\nrouted: clock {made.clock_mhz:g} MHz, fmax {made.fmax_mhz:.1f} "
        f"MHz, {made.luts:,} LUTs, {made.flip_flops:,} flip-flops, {made.brams} block RAMs"
        + f", {made.sprams} SPRAMs" * bool(made.sprams)
        + f"\nestimated latency at that clock: {1e6 / fps:,.1f} µs",
        f"at the routed clock the design does an estimated {fps:,.0f} images a second, not "
        f"{target_fps:,.0f}; ask for more with --target-fps, or try another --placer-seed"
        if target_fps and fps < target_fps
        else None,
    )
