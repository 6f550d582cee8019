import numpy as np
import pytest
from PIL import Image

from hwgen.beats import pack_events
from hwgen.errors import HwgenError


@pytest.fixture
def refusal():
    """Calls a function that must refuse in one line, and returns that line."""

    def call(function, *args, **kwargs):
        with pytest.raises(HwgenError) as caught:
            function(*args, **kwargs)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return call


@pytest.fixture
def events():
    """Events of a 34 x 30 sensor in tonic's type, more than are read at once."""
    rng, count = np.random.default_rng(0), 40_000
    made = np.empty(count, [(field, np.int64) for field in "xytp"])
    for field, end in zip("xytp", (34, 30, 50, 2), strict=True):
        made[field] = rng.integers(0, end, count)
    made["t"] = made["t"].cumsum()
    return made


@pytest.fixture
def beats(events):
    return pack_events(*(events[field] for field in "txyp"))


@pytest.fixture
def paint(tmp_path):
    """Writes flat grey pictures under `tmp_path`, from a mapping of names to shades."""

    def write(shades):
        for name, shade in shades.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (7, 5), shade).save(tmp_path / name)
        return tmp_path

    return write
