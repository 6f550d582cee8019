"""The table of `make mutants` fits the source, and its runner tells a catch from all else."""

import io
import tarfile

import pytest

from bench.common import ROOT
from bench.mutants import __main__ as mutants
from bench.mutants import report, tree
from bench.mutants.faults import FAULTS, Fault

TOY = {
    "hwgen/__init__.py": "LOW, HIGH, SPARE = 1, 2, 3\n",
    "test_toy.py": "import hwgen\n"
    "def test_low(): assert hwgen.LOW == 1\n"
    "def test_high(): assert hwgen.HIGH == 2\n"
    "def test_broken(): assert False\n",
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_has_one_place_and_its_tests_exist(name):
    fault = FAULTS[name]
    source = (ROOT / "hwgen" / fault.file).read_text("utf-8")
    compile(planted := fault.planted(source), fault.file, "exec")
    assert planted != source and fault.tests
    assert f"| `{name}` |" in report.PAGE.read_text("utf-8")
    for test in filter(None, [*fault.tests, fault.added]):
        file, _, function = test.partition("[")[0].partition("::")
        assert f"def {function}" + "(" * bool(function) in (ROOT / file).read_text("utf-8")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Plants faults in a toy package, whose one test is `first`."""
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for name, text in TOY.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    monkeypatch.setattr(tree, "git", lambda *_: archive.getvalue())
    monkeypatch.setattr(mutants, "git", lambda *_: b"toy")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(first, **faults):
        monkeypatch.setattr(Fault, "tests", [f"test_toy.py::{first}"])
        for name, fields in faults.items():
            monkeypatch.setitem(FAULTS, name, Fault("__init__.py", "", *fields))
        return mutants.main([*faults, "--folder", str(tmp_path)])

    return run


def test_each_outcome_is_counted_and_kept(run, capsys, monkeypatch):
    faults = {"low": ("1", "10"), "high": ("2", "20", "test_toy.py::test_high")}
    faults["spare"] = "3", "30"
    last = "3 faults, 1 caught at first, 1 caught by an added test, 0 harmless, 1 missed\n"
    assert run("test_low", **faults) == 1
    assert (text := capsys.readouterr().out).endswith(last)
    assert text.startswith("low: test_toy.py::test_low  assert 10 == 1\n")
    monkeypatch.delattr(tree.Tree, "planted")
    assert run("test_low", **faults) == 1 and capsys.readouterr().out == text


@pytest.mark.parametrize(
    ("test", "new", "words"),
    [("test_broken", "10", "with no fault planted"), ("test_low", "1 / 0", "is no catch")],
)
def test_a_broken_test_or_a_crash_at_import_is_no_catch(run, test, new, words):
    with pytest.raises(SystemExit, match=words):
        run(test, low=("1", new))
