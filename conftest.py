"""Options of the cocotb regressions. pytest reads options only from the root."""


def pytest_addoption(parser):
    add = parser.getgroup("hwgen").addoption
    add("--net", help="the design that sim/regress.py checks: a bundled name or a file")
    add("--coding")
    add("--arch")
    add("--board")
    add("--data", help="take its images from this data set, not from generated patterns")
    add("--images", type=int, default=2, help="how many images it sends")
    add("--waves", action="store_true", help="save an FST waveform of each bench")
    add("--random-designs", type=int, default=16, help="how many random designs to check")
