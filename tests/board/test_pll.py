import pytest

from hwgen.board.pll import plan_pll
from hwgen.errors import HwgenError


@pytest.mark.parametrize(
    ("clock_mhz", "dividers"),
    [(100, (24, 6)), (110, (22, 5)), (120, (24, 5)), (125, (25, 5)), (130, (26, 5))],
)
def test_round_clocks_are_exact(clock_mhz, dividers):
    pll = plan_pll(25, clock_mhz)
    assert pll.output_mhz == clock_mhz
    assert (pll.input_divider, pll.multiplier, pll.output_divider) == (1, *dividers)


@pytest.mark.parametrize("clock_mhz", [10, 24, 33.3, 99.9, 104, 117, 124.9, 139, 149.9, 400])
def test_a_clock_is_just_below_the_request_and_within_limits(clock_mhz):
    pll = plan_pll(25, clock_mhz)
    assert 0.98 * clock_mhz <= pll.output_mhz <= clock_mhz
    assert 10 <= 25 / pll.input_divider <= 400
    assert 400 <= 25 / pll.input_divider * pll.multiplier <= 800
    assert plan_pll(25, pll.output_mhz) == pll


@pytest.mark.parametrize("clock_mhz", [0, -100, 9.9, 401, float("nan"), float("inf")])
def test_refuses_a_clock_out_of_range(clock_mhz):
    with pytest.raises(HwgenError, match="10 to 400 MHz"):
        plan_pll(25, clock_mhz)
