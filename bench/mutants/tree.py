"""A copy of a commit, in which faults are planted and tests run."""

import io
import os
import re
import signal
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.common import ROOT
from bench.mutants.faults import Fault

SURVIVED, HUNG = "survived", "hung"
# Only the name and the first line of a failure are read.
_PYTEST = "-m", "pytest", "-x", "-q", "--tb=no", "-rf", "-p", "no:cacheprovider"
_FAILURE = re.compile(r"^FAILED (.+?)(?: - (.*))?$", re.MULTILINE)


def git(*args: str) -> bytes:
    return subprocess.check_output(["git", *args], cwd=ROOT)


class Tree:
    """Files that did not change keep their times, so that Numba keeps its compiled loops."""

    def __init__(self, folder: Path, commit: str, timeout_s: float) -> None:
        self._folder, self._timeout_s = folder, timeout_s
        # The path comes before an editable install, in the tests' own subprocesses too.
        self._env = os.environ | {"PYTHONPATH": str(folder), "COLUMNS": "300"}
        stale = set(folder.rglob("*.py"))
        with tarfile.open(fileobj=io.BytesIO(git("archive", commit))) as archive:
            for member in archive:
                path, source = folder / member.name, archive.extractfile(member)
                stale.discard(path)
                content = source.read() if source else None
                if content is not None and not (path.exists() and path.read_bytes() == content):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        for path in stale:
            path.unlink()
        _, imported = self._python("-c", "import hwgen; print(hwgen.__file__)")
        if not Path(imported.strip()).is_relative_to(folder):
            raise SystemExit(f"the tests would not import the hwgen in {folder}: {imported}")

    @contextmanager
    def planted(self, fault: Fault) -> Iterator[None]:
        path = self._folder / "hwgen" / fault.file
        source, before = path.read_text("utf-8"), path.stat()
        try:
            path.write_text(fault.planted(source), "utf-8")
            yield
        finally:
            path.write_text(source, "utf-8")
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def first_failure(self, tests: Sequence[str]) -> tuple[str, str]:
        """The test and its message, or else `SURVIVED` or `HUNG`."""
        try:
            status, output = self._python(*_PYTEST, f"--basetemp={self._folder}-work", *tests)
        except subprocess.TimeoutExpired:
            return HUNG, f"no end within {self._timeout_s:g} seconds"
        if failure := _FAILURE.search(output):
            return failure[1], failure[2] or ""
        if status:
            raise SystemExit(f"pytest stopped with no failed test, which is no catch:\n{output}")
        return SURVIVED, ""

    def _python(self, *args: str) -> tuple[int, str]:
        with subprocess.Popen(
            [sys.executable, *args],
            cwd=self._folder,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=self._timeout_s)
            except BaseException:
                # Its simulators must end with it.
                os.killpg(process.pid, signal.SIGKILL)
                raise
        return process.returncode, output
