"""Picks among a sweep's points, and gives a network the setting of one."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from hwgen.errors import HwgenError, check_choice, check_range
from hwgen.evaluate import evaluate
from hwgen.network import Network
from hwgen.sweep.grid import Point
from hwgen.sweep.validation import Validation
from hwgen.trials import cheapest_within

COSTS = ("cycles", "spikes", "ticks")
# Percentages are rounded in binary, which must not exclude a loss of exactly the limit.
_ROUNDING = 1e-9


def frontier(points: Sequence[Point], by: str) -> list[Point]:
    """The points that are more accurate than all cheaper ones, cheapest first.

    Of points with equal figures, the one with the lowest `max_ticks` stays.
    """
    check_choice("cost", by, COSTS)
    if any(getattr(point, by) is None for point in points):
        raise HwgenError("these points have no cycles; pass a design to the sweep")
    kept: list[Point] = []
    for point in sorted(points, key=lambda p: (getattr(p, by), -p.accuracy, p.spikes, p.max_ticks)):
        if not kept or point.accuracy > kept[-1].accuracy:
            kept.append(point)
    return kept


def check_loss(max_loss: float) -> None:
    check_range("the loss of accuracy", max_loss, 0, 100)


def cheapest(points: Sequence[Point], max_loss: float, by: str = "cycles") -> Point:
    """The cheapest point within `max_loss` points of the most accurate one."""
    check_loss(max_loss)
    best = frontier(points, by)
    accuracies, costs = [p.accuracy for p in best], [getattr(p, by) for p in best]
    return best[cheapest_within(max_loss + _ROUNDING, accuracies, costs)]


def adopt(network: Network, point: Point, validation: Validation) -> Network:
    """The network at that setting, with its activity and validation figures measured again."""
    changed = network.with_settings(**point.settings)
    found = evaluate(changed, validation.codes, validation.labels)
    figures, before = asdict(found), network.provenance.get("validation")
    # No setting changes the float network, but its score belongs to the held-out images.
    if validation.held_out and isinstance(before, dict) and "float_accuracy" in before:
        figures["float_accuracy"] = before["float_accuracy"]
    seed = {} if network.binning else {"seed": network.generator.seed}
    record = {**point.settings, **seed, "data": validation.description}
    return replace(
        changed,
        activity=found.activity,
        provenance={**network.provenance, "validation": figures, "sweep": record},
    )
