import pytest
from onnx_task import make_task


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("task"))


@pytest.fixture
def other_task(tmp_path):
    return lambda **changes: make_task(tmp_path, **changes)
