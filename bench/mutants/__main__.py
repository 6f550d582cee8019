"""Plants small faults one at a time in a copy of a commit, and says which test catches each."""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bench.common import ROOT, kept
from bench.mutants.faults import FAULTS, Fault
from bench.mutants.report import Outcome, rewrite_page, summary
from bench.mutants.tree import SURVIVED, Tree, git
from hwgen.files import owning


def _outcome(tree: Tree, fault: Fault, folder: Path) -> Outcome:
    """The tests of the fault's area, and only if it survives those, the one added for it."""

    def trial(*tests: str) -> dict[str, str]:
        with tree.planted(fault):
            return asdict(Outcome(*tree.first_failure(tests)))

    def resumed(*tests: str) -> Outcome:
        key = hashlib.sha256(repr((fault.file, fault.old, fault.new, tests)).encode())
        return Outcome(**kept(folder / f"{key.hexdigest()[:16]}.json", trial, *tests))

    first = resumed(*fault.tests)
    return resumed(fault.added) if first.test == SURVIVED and fault.added else first


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make mutants", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these faults; the page is not rewritten")
    parser.add_argument("--commit", default="HEAD")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "mutants")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for a fault's tests")
    args = parser.parse_args(argv)
    if unknown := set(args.names) - set(FAULTS):
        parser.error(f"no fault is named {min(unknown)}; bench/mutants/faults.toml has the names")
    folder, outcomes = args.folder.resolve(), {}
    commit = git("rev-parse", "--verify", args.commit).decode().strip()
    with owning(folder):
        tree = Tree(folder / "tree", commit, args.timeout)
        for name in args.names or FAULTS:
            outcomes[name] = outcome = _outcome(tree, FAULTS[name], folder / commit)
            print(f"{name}: {outcome.test}  {outcome.message}".rstrip(), flush=True)
        # A test that fails anyway has caught nothing.
        if catchers := sorted({outcome.test for outcome in outcomes.values() if outcome.caught}):
            test, message = tree.first_failure(catchers)
            if test != SURVIVED:
                raise SystemExit(f"{test} with no fault planted: {message}; no result counts")
    if not args.names:
        rewrite_page(outcomes)
    counts = summary(outcomes)
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return int(counts["missed"] > 0)


if __name__ == "__main__":
    raise SystemExit(main())
