"""Larger instances and edge cases, for `make prove`."""

import pytest

from formal import instances
from formal.instances import Case
from formal.prover import prove

SECONDS = 1200
CASES = [
    Case(instances.fifo, bits=1, in_flight=1, buffer=3),
    Case(instances.fifo, bits=1, in_flight=2),
    Case(instances.splitter, field_bits=4, width=4, pieces=1, fields=1),
    Case(instances.splitter, field_bits=16, width=3, pieces=14, fields=3),
    Case(instances.gearbox, values=1, bits=2, shape=(2, 3, 2), pixels=2),
    Case(instances.gearbox, values=4, bits=2, shape=(3, 3, 1), pixels=1),
    Case(instances.gearbox, values=4, bits=1, shape=(2, 3, 3), pixels=2),
    Case(instances.images, bits=2, beats=1),
    Case(instances.images, bits=1, beats=7),
    Case(instances.framer, codes=3, bytes=4, rate_bits=7, signed=True),
    Case(instances.framer, codes=9, bytes=1, rate_bits=1, signed=True),
    Case(instances.framer, codes=16, bytes=4, rate_bits=4, signed=False),
    Case(instances.decision, lanes=2, passes=1, potential=2, delta=1, max_ticks=4),
    Case(instances.decision, lanes=4, passes=1, potential=2, delta=2, max_ticks=3),
    Case(instances.decision, lanes=1, passes=3, potential=3, delta=3, max_ticks=5),
    Case(instances.serial_decision, classes=2, potential=2, delta=1, max_ticks=2),
    Case(instances.serial_decision, classes=4, potential=3, delta=3, max_ticks=6),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_proof(case, tmp_path):
    prove(case.build(), tmp_path, SECONDS)
