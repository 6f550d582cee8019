"""The table of faults, and the tests that each one meets."""

import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

_SOAK = "sim/test_soak.py::test_random_design[{}]"


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


@dataclass(frozen=True)
class Fault:
    """The head of faults.toml explains the fields."""

    file: str
    slip: str
    old: str
    new: str
    added: str = ""
    harmless: str = ""

    def planted(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise ValueError(f"{self.file} must hold {self.old!r} exactly once; mend faults.toml")
        return source.replace(self.old, self.new)

    @property
    def tests(self) -> list[str]:
        """Those of the file's area, without the one that was `added` for this fault."""
        path = PurePosixPath("/", self.file)
        areas = (own for pattern, own in _read("tests.toml").items() if path.match(f"/{pattern}"))
        tests = (_SOAK.format(t) if isinstance(t, int) else t for area in areas for t in area)
        return list(dict.fromkeys(tests))


FAULTS = {name: Fault(**fields) for name, fields in _read("faults.toml").items()}
