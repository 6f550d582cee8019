"""What each command does. Each imports its own heavy parts, so that none waits for another's."""

from argparse import Namespace
from collections.abc import Callable

from hwgen.commands import boards, conversion, designs, networks, report, training
from hwgen.commands.common import Report

COMMANDS: dict[str, Callable[[Namespace], Report]] = {
    "convert": conversion.convert,
    "export": conversion.export,
    "train": training.train,
    "eval": networks.evaluate,
    "run": networks.run,
    "fit": designs.fit,
    "rtl": designs.rtl,
    "sim": designs.sim,
    "sweep": designs.sweep,
    "report": report.report,
    "build": boards.build,
    "flash": boards.flash,
    "doctor": boards.doctor,
}
