"""Options of the cocotb regressions. pytest reads options only from the root."""

import pytest


def pytest_addoption(parser):
    add = parser.getgroup("hwgen").addoption
    add("--net", help="the design that sim/regress.py checks: a bundled name or a file")
    for name in "coding", "arch", "board":
        add(f"--{name}", help="as for hwgen rtl")
    for name in "select", "delta", "max-ticks", "seed", "input-bytes":
        add(f"--{name}", type=int, help="as for hwgen rtl")
    for name in "share", "target-fps":
        add(f"--{name}", type=float, help="as for hwgen rtl")
    add("--reloadable", action="store_true", help="as for hwgen rtl")
    add("--layer", action="append", default=[], help="as for hwgen rtl")
    add("--data", help="take its images from this data set, not from generated patterns")
    add("--images", type=int, default=3, help="how many images it sends")
    add("--waves", action="store_true", help="save an FST waveform of each bench")
    add("--random-designs", type=int, default=1, help="how many designs of each kind cocotb gets")


def pytest_configure(config):
    """Load the job here, so that a mistake is one line, and not a traceback from each worker."""
    if config.option.net:
        from harness import Job

        from hwgen import HwgenError

        try:
            config.hwgen_job = Job.from_options(config.option)
        except HwgenError as error:
            raise pytest.UsageError(str(error)) from None
