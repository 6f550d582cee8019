"""Proves each block at a small size, and shows that the proof fails on planted bugs."""

import pytest

from formal import instances
from formal.instances import Case
from formal.prover import check, prove

# By the wall clock, so far more than a proof needs on an idle machine.
SECONDS = 300
RULE = {"delta": 2, "max_ticks": 3}

FIFO = Case(instances.fifo, bits=1, in_flight=2, buffer=2)
SPLITTER = Case(instances.splitter, field_bits=5, width=2, pieces=5, fields=2)
GEARBOX = Case(instances.gearbox, values=3, bits=1, shape=(2, 5, 1), pixels=2)
IMAGES = Case(instances.images, bits=2, beats=3)
UNSIGNED = Case(instances.framer, codes=5, bytes=2, rate_bits=4, signed=False)
SIGNED = Case(instances.framer, codes=5, bytes=2, rate_bits=4, signed=True)
OUTPUT = Case(instances.hand_over)
ONE_PASS = Case(instances.decision, lanes=3, passes=1, potential=2, **RULE)
PASSES = Case(instances.decision, lanes=2, passes=2, potential=2, **RULE)
SERIAL = Case(instances.serial_decision, classes=3, potential=2, **RULE)

# The assertion that must fail, a piece of the block's source, and what replaces it.
BUGS = {
    FIFO: [
        ("in_order", "in_flight + FIFO_NEWS", "in_flight + FIFO_NEWS - 2"),
        ("no_overflow", "in_flight + FIFO_NEWS", "in_flight + FIFO_NEWS - 2"),
        ("holds", "read.en.eq(self.o.ready | ~self.o.valid)", "read.en.eq(1)"),
    ],
    SPLITTER: [("takes_once", "(ends | {len(pieces) - 1})", "ends")],
    GEARBOX: [("in_order", "m.If(going & takes)", "m.If(takes)")],
    IMAGES: [
        ("says_loaded", "self.release & ~writing.wraps", "self.release"),
        ("in_order", "Cat(read_slot.value,", "Cat(write_slot.value,"),
    ],
    UNSIGNED: [
        ("in_order", "Mux(filling, 0, self.i.tkeep)", "self.i.tkeep"),
        ("right_flag", "payload.eq(spoilt | wrong)", "payload.eq(wrong)"),
    ],
    SIGNED: [("in_order", " & ~level.all()", "")],
    OUTPUT: [
        ("holds", "m.Elif(m_axis.tready)", "m.Else()"),
        ("restarts", "finished & ~m_axis.tvalid & ~restart", "finished & ~restart"),
    ],
    ONE_PASS: [
        ("on_time", "best.count >= best.second", "best.count > best.second"),
        ("right_class", "later.count) > Cat", "later.count) >= Cat"),
    ],
    PASSES: [
        ("by_max_ticks", "ticks == self._max_ticks - 1", "ticks == self._max_ticks"),
        ("right_reason", "_larger(later.second, self.count)", "self.count"),
    ],
    SERIAL: [
        ("right_class", "~self.potential[-1]", "self.potential[-1]"),
        ("right_ticks", "neuron.wraps, 1) & ~self.decided", "neuron.wraps, 1)"),
    ],
}


@pytest.mark.parametrize("case", BUGS, ids=str)
def test_proof(case, tmp_path):
    prove(case.build(), tmp_path, SECONDS)


@pytest.mark.parametrize(
    ("case", "assertion", "bug"),
    [(case, assertion, bug) for case, bugs in BUGS.items() for assertion, *bug in bugs],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_a_planted_bug_breaks_its_assertion(case, assertion, bug, tmp_path):
    outcome = check(case.build(bug), tmp_path, SECONDS, assertion)[assertion]
    assert (outcome.verdict, outcome.label) == ("SAT", assertion)


def test_a_failed_proof_names_the_assertion_and_leaves_a_trace(tmp_path):
    broken = SPLITTER.build(("register(m, piece)", "piece"))
    with pytest.raises(AssertionError, match=r"in_order fails in cycle 1: .*trace\.vcd"):
        prove(broken, tmp_path, SECONDS)
    assert "o_payload" in (tmp_path / "trace.vcd").read_text()


def test_a_proof_that_misses_a_cover_fails(tmp_path):
    """No count can lead by 3 within 2 ticks."""
    never = Case(instances.decision, lanes=2, passes=1, potential=1, delta=3, max_ticks=2)
    with pytest.raises(AssertionError, match="not reached: stops_early"):
        prove(never.build(), tmp_path, SECONDS)
