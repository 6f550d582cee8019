"""What became of the faults, as counts and as the tables of docs/mutants.md."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.common import ROOT, place_tables, table
from bench.mutants.faults import FAULTS
from bench.mutants.tree import HUNG, SURVIVED
from hwgen.files import replacing

PAGE = ROOT / "docs" / "mutants.md"
_KINDS = _AT_FIRST, _ADDED, _HARMLESS, _MISSED = (
    "caught at first",
    "caught by an added test",
    "harmless",
    "missed",
)


@dataclass(frozen=True)
class Outcome:
    test: str
    message: str

    @property
    def caught(self) -> bool:
        """A run that the timeout ends names no test, and may only have been slow."""
        return self.test not in (SURVIVED, HUNG)


def _kind(name: str, outcome: Outcome) -> str:
    fault = FAULTS[name]
    if outcome.caught:
        return _ADDED if fault.added and outcome.test.startswith(fault.added) else _AT_FIRST
    return _HARMLESS if fault.harmless and outcome.test == SURVIVED else _MISSED


def summary(outcomes: Mapping[str, Outcome]) -> dict[str, int]:
    kinds = [_kind(*item) for item in outcomes.items()]
    return {"faults": len(kinds)} | {kind: kinds.count(kind) for kind in _KINDS}


def rewrite_page(outcomes: Mapping[str, Outcome]) -> None:
    def row(name: str, outcome: Outcome) -> list[str]:
        fault, test = FAULTS[name], outcome.test.partition("::")[2]
        verdict = {
            _AT_FIRST: f"`{test}`",
            _ADDED: f"**added:** `{test}`",
            _HARMLESS: f"**harmless:** {fault.harmless}",
            _MISSED: f"**{outcome.test}**",
        }
        return [f"`{name}`", f"`{fault.file}`", fault.slip, verdict[_kind(name, outcome)]]

    counts, header = summary(outcomes), ("fault", "in `hwgen/`", "slip", "first test to fail")
    tables = {
        "counts": table(list(counts), [list(counts.values())]),
        "faults": table(header, (row(*item) for item in outcomes.items())),
    }
    with replacing(PAGE) as draft:
        draft.write_text(place_tables(PAGE.read_text("utf-8"), "mutants", tables), "utf-8")
