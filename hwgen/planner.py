"""Chooses the plan with the lowest estimated latency that fits, or the smallest that is enough."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hwgen.beats import EVENT_BYTES
from hwgen.board.catalog import Board, find_board
from hwgen.board.devices import ICE40
from hwgen.design import Design
from hwgen.engines import prefers_core
from hwgen.errors import HwgenError
from hwgen.estimate import Estimate, estimate
from hwgen.footprint import Footprint, footprint, room_on
from hwgen.network import Network
from hwgen.options import DEFAULT_ARCHITECTURE, DEFAULT_BOARD
from hwgen.plan import Core, Plan
from hwgen.search import pipelines, weight
from hwgen.shared import estimate as shared
from hwgen.shared.plan import SharedPlan
from hwgen.shared.search import shared_layouts
from hwgen.wishes import Wishes

# Unless asked, a pipeline stays below these: a larger one routes slowly, at a low clock.
_MOST_LUTS = 41_820
_BRAM_SHARE = 0.8
# A network that is large in any plan may spend this much of what its smallest plan leaves free.
_SPARE_SHARE = 0.25
# What cores for dense layers may add, as a share of the device's LUTs.
_DENSE_SHARE = 0.2
# Of the plans this close to the fastest, the smallest wins.
_CLOSE_ENOUGH = 1.03
# The same within the budget, where the last few cycles cost much logic. `auto` still pays for them.
_CLOSE_IN_BUDGET = 1.08
# A target is met even if the latency's estimate reads this much too low.
TARGET_MARGIN = 1.15


class Option(NamedTuple):
    plan: Plan | SharedPlan
    core: Estimate
    whole: Footprint


class NoFit(HwgenError):
    """Even the `smallest` plan is too large."""

    def __init__(self, smallest: Option) -> None:
        self.smallest = smallest


def make_design(network: Network, board: Board | None, wishes: Wishes) -> Design:
    """With no `board`, plan as for the default one, but refuse no size."""
    if network.binning:
        if wishes.input_bytes not in (None, EVENT_BYTES):
            raise HwgenError(f"an event is a beat of {EVENT_BYTES} bytes; leave --input-bytes out")
        wishes = replace(wishes, input_bytes=None)
    try:
        return Design(network, choose(network, board, wishes).plan, board)
    except NoFit as error:
        from hwgen.remedies import explain

        assert board
        error.args = (explain(network, board, wishes, error.smallest),)
        raise


def choose(network: Network, board: Board | None, wishes: Wishes) -> Option:
    device = board or find_board(DEFAULT_BOARD)
    room = room_on(device, wishes.share)
    tried: list[Option] = []
    usual = ["auto"] if wishes.target_fps else [DEFAULT_ARCHITECTURE, "auto"]
    for arch in [wishes.arch] if wishes.arch else usual:
        best = []
        for options in _kinds(network, device, wishes, arch):
            tried += options
            if not board or _within(options, room):
                best.append(_best(network, device, wishes, arch, options))
        enough = [option for option in best if _enough(option, device, wishes)]
        if enough and wishes.target_fps:
            return min(enough, key=lambda option: weight(option.core))
        if enough:
            return min(enough, key=lambda option: option.core.latency_cycles)
    if not (fitting := _within(tried, room) if board else tried):
        raise NoFit(_smallest(tried, room))
    fps = max(_sure_fps(option, device) for option in fitting)
    raise HwgenError(
        f"{network.name} can be sure of an estimated {int(fps):,} images a second on {device.name} "
        f"at {device.clock_mhz:g} MHz, not {wishes.target_fps:,.0f}; lower --target-fps, or take a "
        "larger board"
    )


def _kinds(network: Network, board: Board, wishes: Wishes, arch: str) -> Iterator[list[Option]]:
    """The pipelines, and then the shared NPUs, as far as `arch` allows them."""
    only_shared = "--reloadable" if wishes.reloadable else board.family is ICE40 and board.name
    if only_shared and wishes.against_sharing:
        raise HwgenError(
            f"{only_shared} needs one NPU for all layers, which {wishes.against_sharing} rules "
            "out; leave that option out"
        )
    if not only_shared:
        plans = pipelines(network, arch, wishes.input_bytes, wishes.overrides)
        yield [Option(p, core, footprint(network, core, p, board)) for p, core in plans.items()]
    if replace(wishes, arch=arch).against_sharing:
        return
    options = []
    try:
        for layout in shared_layouts(network, board.sprams, wishes.reloadable):
            # A reloadable plan assumes a typical activity, but a target is for this network.
            measured = replace(layout, network=network) if wishes.target_fps else layout
            core = shared.estimate(measured, board.family)
            options.append(Option(layout.plan, core, footprint(network, core, layout, board)))
    except HwgenError:
        if only_shared:
            raise
    else:
        yield options


def _best(
    network: Network, board: Board, wishes: Wishes, arch: str, options: list[Option]
) -> Option:
    """Of one kind of options. If none fits, then as if the device were large enough."""
    room = room_on(board, wishes.share)
    least = _smallest(options, room)
    fits = not least.whole.short_of(room)
    roomy = _within(options, room) or options
    luts, slack = room.luts, _CLOSE_ENOUGH
    asked = wishes.share or wishes.target_fps
    if not fits or (room.luts > _MOST_LUTS and isinstance(least.plan, Plan) and not asked):
        luts = _budget(least.core.luts, board.luts, _MOST_LUTS)
        brams = _budget(least.core.brams, board.brams, _BRAM_SHARE * board.brams)
        roomy = [o for o in roomy if o.core.luts <= luts and o.core.brams <= brams]
        slack = _CLOSE_IN_BUDGET if luts < room.luts and arch != "auto" else slack
    if wishes.target_fps:
        close = [option for option in roomy if _enough(option, board, wishes)] or roomy
    else:
        fastest = min(option.core.latency_cycles for option in roomy)
        close = [o for o in roomy if o.core.latency_cycles <= fastest * slack]
    best = min(close, key=lambda option: weight(option.core))

    for index in prefers_core(network, arch, wishes.overrides):
        assert isinstance(best.plan, Plan)
        engines = best.plan.engines
        plan = replace(best.plan, engines=(*engines[:index], Core(), *engines[index + 1 :]))
        core = estimate(network, plan)
        trial = Option(plan, core, footprint(network, core, plan, board))
        too_large = fits and trial.whole.short_of(room)
        if core.luts <= luts + _DENSE_SHARE * board.luts and not too_large:
            best = trial
    return best


def _within(options: list[Option], room: Footprint) -> list[Option]:
    return [option for option in options if not option.whole.short_of(room)]


def _smallest(options: list[Option], room: Footprint) -> Option:
    return min(options, key=lambda option: (option.whole.fill(room), option.whole.luts))


def _budget(least: int, capacity: int, usual: float) -> float:
    """How much of a resource a plan may use, if the smallest plan uses `least`."""
    if least > capacity:
        return least + usual
    return max(usual, least + _SPARE_SHARE * (capacity - least))


def _sure_fps(option: Option, board: Board) -> float:
    return board.clock_mhz * 1e6 / option.core.latency_cycles / TARGET_MARGIN


def _enough(option: Option, board: Board, wishes: Wishes) -> bool:
    return _sure_fps(option, board) >= (wishes.target_fps or 0)
