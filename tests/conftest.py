import numpy as np
import pytest

from hwgen.cli import main
from hwgen.coding import Coding
from hwgen.geometry import Shape, Window
from hwgen.layers import Conv
from hwgen.network import Network


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HWGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("HWGEN_DATA", raising=False)
        yield


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    """Runs the command line in `tmp_path`, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        try:
            status = main(list(map(str, args)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def conv():
    """Makes a layer from plain lists. Scalars stand for every channel."""

    def make(name, weights, threshold, *, bias=0, start=0, clamp=None, window=None, **more):
        weights = np.array(weights, np.int8)
        weights = weights.reshape(len(weights), 1, 1, -1) if weights.ndim == 2 else weights
        vectors = (np.full(len(weights), v, np.int32) for v in (bias, threshold, start))
        window = window or Window.whole(Shape(*weights.shape[1:]))
        return Conv(name, window, weights, *vectors, clamp, **more)

    return make


@pytest.fixture
def network():
    """Makes a network whose generator has no jitter: the code 127 fires on every tick."""

    def make(shape, *layers, coding=None, delta=1000, max_ticks=6):
        names = tuple(map(str, range(layers[-1].channels)))
        coding = coding or Coding("jitter", signed=True, sdev=0)
        return Network("test", Shape(*shape), None, coding, layers, 1, delta, max_ticks, names)

    return make
