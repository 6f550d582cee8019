"""The command line: runs a command, and shows its result or its error."""

import json
import os
import sys
from collections.abc import Sequence

from hwgen.arguments import make_parser
from hwgen.errors import HwgenError


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    # On matrices this small, BLAS's threads mostly spin.
    if args.command != "train":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from hwgen.commands import COMMANDS

        report = COMMANDS[args.command](args)
        print(json.dumps(report.values) if args.json else report.text)
        if report.failure:
            raise HwgenError(report.failure)
    except (HwgenError, OSError) as error:
        print(f"hwgen: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hwgen: interrupted", file=sys.stderr)
        return 130
    return 0
