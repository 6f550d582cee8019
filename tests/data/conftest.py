import pytest
from PIL import Image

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
def paint(tmp_path):
    """Writes flat grey pictures under `tmp_path`, from a mapping of names to shades."""

    def write(shades):
        for name, shade in shades.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (7, 5), shade).save(tmp_path / name)
        return tmp_path

    return write
