import numpy as np
import pytest


@pytest.fixture
def tiny(conv, network):
    weights = np.random.default_rng(0).integers(-4, 5, (2, 4))
    return network((1, 1, 4), conv("output", weights, 5))
