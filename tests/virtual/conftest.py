import numpy as np
import pytest


@pytest.fixture(autouse=True)
def seeded_numbers(monkeypatch):
    """The driver draws its tags and its recordings' numbers at random."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr("secrets.randbits", lambda bits: int(rng.integers(2**bits)))
