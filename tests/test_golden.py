"""The golden model against cases worked out on paper, and against a plain reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from random_designs import random_bordered_design, random_codes, random_design

from hwgen import golden
from hwgen.coding import Coding
from hwgen.evaluate import classify, evaluate
from hwgen.geometry import Span, Window
from hwgen.layers import AveragePool, Conv, MaxPool
from hwgen.network import MAX_TICKS, Result

WIDE = (-1000, 1000)


def trains(network, codes, layer):
    """The spikes of one image in one layer, by neuron and tick."""
    codes = np.array(codes, np.int8).reshape(1, *network.input_shape)
    return np.array([tick.spikes[layer].ravel() for tick in golden.run(network, codes)]).T


@pytest.fixture
def silent(conv):
    def make(*shape):
        return conv("output", np.zeros((2, *shape)), 1)

    return make


@pytest.mark.parametrize(
    ("weight", "settings", "expected"),
    [
        (5, {}, [0, 1, 0, 1, 0, 1]),
        (7, {}, [0, 1, 1, 0, 1, 1]),
        (7, {"reset": "zero"}, [0, 1, 0, 1, 0, 1]),
        (3, {"start": 7}, [1, 0, 0, 0, 1, 0]),
        (-2, {"bias": 6}, [0, 0, 1, 0, 1, 0]),
        # 12 fires before the ceiling can cut it to 8; then 2, 8, 14 and so on.
        (6, {"clamp": (0, 8)}, [0, 1, 0, 1, 1, 0]),
        (4, {"clamp": (0, 5)}, [0, 0, 0, 0, 0, 0]),
    ],
)
def test_neuron(conv, network, silent, weight, settings, expected):
    layer = conv("fc", [[weight]], 10, **{"clamp": WIDE} | settings)
    assert trains(network((1, 1, 1), layer, silent(1, 1, 1)), [127], 1).tolist() == [expected]


def test_the_floor_forgets_inhibition(conv, network, silent):
    once = Coding("firstspike", signed=True)
    for floor, expected in (-2, [0, 0, 0, 1, 0, 0]), (-1000, [0] * 6):
        layer = conv("fc", [[-100]], 10, bias=4, clamp=(floor, 100))
        net = network((1, 1, 1), layer, silent(1, 1, 1), coding=once, max_ticks=6)
        assert trains(net, [127], 1).tolist() == [expected]


def test_stride_and_uneven_padding(conv, network, silent):
    window = Window(Span(1), Span(3, stride=2, before=2, after=0))
    weights = np.array([1, 2, 4]).reshape(1, 1, 3, 1)
    layer = conv("conv", weights, 8, clamp=WIDE, window=window)
    net = network((1, 5, 1), layer, silent(1, 3, 1), max_ticks=8)
    # The windows hold (pad, pad, +), (+, -, +) and (+, +, 0).
    assert trains(net, [127, -127, 127, 127, 0], 1).sum(axis=1).tolist() == [4, 3, 3]


def test_a_pool_follows_the_highest_count_and_is_no_or(conv, network, silent):
    # Two neurons fire at the same rate in opposite phase.
    weights = np.array([1]).reshape(1, 1, 1, 1)
    first = conv("conv", weights, 1, clamp=(0, 1), window=Window.square(1))
    pool = MaxPool("pool", Window(Span(1), Span(2)))
    half = Coding("jitter", signed=True, sdev=0, fmax=0.5, seed=1)
    net = network((1, 16, 1), first, pool, silent(1, 15, 1), coding=half)
    inputs, pooled = (trains(net, [127] * 16, layer) for layer in (1, 2))
    opposite = (inputs[:-1] != inputs[1:]).all(axis=1)
    assert opposite.any()
    assert pooled[opposite].tolist() == [[1, 0, 1, 0, 1, 0]] * opposite.sum()


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([127, 127, 127], [1, 1, 0, 1, 1, 1]),
        ([127, 0, 127], [1, 0, 1, 0, 1, 0]),
        ([0, 127, 0], [0, 1, 0, 0, 0, 1]),
    ],
)
def test_an_average_pool_starts_half_full_and_counts_its_padding(
    conv, network, silent, codes, expected
):
    first = conv("conv", np.ones((1, 1, 1, 1)), 1, clamp=(0, 1), window=Window.square(1))
    pool = AveragePool("pool", Window(Span(1), Span(4, after=1)))
    assert trains(network((1, 3, 1), first, pool, silent(1, 1, 1)), codes, 2).tolist() == [expected]


def test_equation_2_with_spikes_of_both_signs(conv, network, silent):
    # One input fires +1 on every tick, and the other -1 on every second. With weights of 7 and 4
    # the sums are 7, 3, 7, 3, ..., and with 1 and -3 they are 1, 4, 1, 4, ... The threshold is 5:
    #   s      7  5  7  5      s      1  5  1  5
    #   keeps  2  0  2  0      keeps  1  0  1  0
    # With 12 and 12 they are 12, 0, 12, 0, and s = 12, 7, 14, 9: what one spike cannot take stays.
    half = Coding("jitter", True, sdev=0, rate_bits=7)
    layer = conv("fc", [[7, 4], [1, -3], [12, 12]], 5, clamp=WIDE)
    net = network((1, 1, 2), layer, silent(1, 1, 3), coding=half)
    assert trains(net, [127, -64], 0).tolist() == [[1] * 6, [0, -1] * 3]
    assert trains(net, [127, -64], 1).tolist() == [[1] * 6, [0, 1] * 3, [1] * 6]


def test_spike_select_from_1_to_3_thins_every_later_layer(conv, network):
    # fc gains 4 a tick. Against 4 it always fires. Against 12, s = 4, 8, 12: every third tick.
    # The outputs keep their threshold of 2, and need one or two of fc's spikes, with no delay.
    layers = conv("fc", [[4]], 4, clamp=(0, 3)), conv("output", [[2], [1]], 2)
    net = network((1, 1, 1), *layers, coding=Coding("spikesel", True, sdev=0))
    assert trains(net, [127], 2).tolist() == [[1] * 6, [0, 1] * 3]
    selected = net.with_settings(select=3)
    assert trains(selected, [127], 0).tolist() == [[1] * 6]
    assert trains(selected, [127], 2).tolist() == [[0, 0, 1, 0, 0, 1], [0, 0, 0, 0, 0, 1]]


def test_terminate_delta_measures_the_lead_over_whichever_is_second(conv, network):
    # Against a threshold of 10, the counts after each tick are
    #   weight 10            1  2  3  4  5  6  7
    #   weight 1, start 19   1  2  2  2  2  2  2
    #   weight 6             0  1  1  2  3  3  4
    #   the lead             0  0  1  2  2  3  3     Over the early runner-up it is 3 at tick 5.
    output = conv("output", [[10], [1], [6]], 10, start=[0, 19, 0])
    for delta, ticks in (1, 3), (2, 4), (3, 6):
        net = network((1, 1, 1), output, delta=delta, max_ticks=7)
        found = classify(net, np.full((1, 1, 1, 1), 127, np.int8))
        assert found.results == [Result(0, ticks, True)]


# Seed 0 starts the LFSR at 0x2D9C6AAA. A lone input reads ten bits a tick, lowest first: 010101 is
# its starting phase, 42 of 64. The last four of each ten choose a normal quantile, z:
#   tick     0     1     2      3      4     5     6      7     8     9
#   bits   0101  0011  1101   0100   0100  0101  0001   0100  0101  0011
#   z      .402  .776  .579  -1.01  -1.01  .402  .078  -1.01  .402  .776
#   kick    13    25    19    -32    -32    13     3    -32    13    25     at sdev 0.5: 32 z
@pytest.mark.parametrize(
    ("name", "settings", "code", "fires"),
    [
        # Eq. 4 with v = 0 gives 1/4, so 16 a tick: 58, 74 -> 10, 26, 42, 58, 74 -> 10, ...
        ("jitter", {"fmin": 0.25, "sdev": 0}, 0, [1, 5, 9]),
        # With v = 1 it gives fmax, so 32 a tick: 74 -> 10, 42, 74 -> 10, ...
        ("jitter", {"fmin": 0.25, "fmax": 0.5, "sdev": 0}, 127, [0, 2, 4, 6, 8]),
        # v = (50 >> 3) / 15 = 0.4, so 26 a tick: 68 -> 4 + 13, 43, 69 -> 5 + 19, 50,
        # 76 -> 12 - 32, 6, 32, 58, 84 -> 20 + 13, 59.
        ("jitter", {"sdev": 0.5}, -50, [0, 2, 4, 8]),
        ("spikesel", {"sdev": 0.5}, -50, [0, 2, 4, 8]),
        # 64 a tick leaves 55, 80 held to 63, 82 held to 63, 31, -1, and then 63 does not fire.
        # Without the clamp it would leave 55, 80, 99, 67, 35, and never miss a tick.
        ("jitter", {"sdev": 0.5}, 127, [0, 1, 2, 3, 4, 6, 7, 8, 9]),
        # v = 2 / 15, so 9 a tick: 51, 60, 69. Jitter would fire again by tick 9.
        ("firstspike", {"sdev": 0.5}, 16, [2]),
    ],
)
def test_generator(network, silent, name, settings, code, fires):
    net = network((1, 1, 1), silent(1, 1, 1), coding=Coding(name, True, **settings), max_ticks=10)
    sign = -1 if code < 0 else 1
    assert trains(net, [code], 0).tolist() == [[sign * (tick in fires) for tick in range(10)]]


def test_first_spike_stays_silent_through_the_longest_run(network, silent):
    fastest = Coding("firstspike", True, phase_bits=16)
    net = network((1, 1, 1), silent(1, 1, 1), coding=fastest, max_ticks=MAX_TICKS)
    found = classify(net, np.full((1, 1, 1, 1), 127, np.int8))
    assert (found.results[0].ticks, found.spike_counts[0].item()) == (MAX_TICKS, 1)


def reference(layer, spikes):
    """A layer's spikes from its input's, both by tick, row, column and channel."""
    rows, columns = layer.window.rows, layer.window.columns
    padding = (0, 0), (rows.before, rows.after), (columns.before, columns.after), (0, 0)
    windows = sliding_window_view(
        np.pad(spikes.astype(np.int64), padding), (rows.kernel, columns.kernel), (1, 2)
    )[:, :: rows.stride, :: columns.stride]
    if isinstance(layer, MaxPool):
        return np.diff(windows.cumsum(axis=0).max(axis=(4, 5)), axis=0, prepend=0)
    if isinstance(layer, AveragePool):
        size = rows.kernel * columns.kernel
        return np.diff((windows.sum(axis=(4, 5)).cumsum(axis=0) + size // 2) // size, 1, 0, 0)
    potential, fired = layer.start, []
    bias, threshold = layer.bias, layer.threshold
    if layer.border:
        places = np.ix_(layer.border.rows, layer.border.columns)
        bias, threshold = layer.border.bias[places], layer.border.threshold[places]
    for charge in np.einsum("tyxcij,oijc->tyxo", windows, layer.weights) + bias:
        total = potential + charge
        fired.append(total >= threshold)
        potential = np.where(fired[-1], (total - threshold) * (layer.reset != "zero"), total)
        potential = potential.clip(*layer.clamp or (None, None))
    return np.array(fired)


def check_against_reference(net, codes):
    ticks = list(golden.run(net, codes))
    for image in range(len(codes)):
        own = [(tick, tick.images.tolist().index(image)) for tick in ticks if image in tick.images]
        spikes = [
            np.array([tick.spikes[index][..., n] for tick, n in own])
            for index in range(len(net.shapes))
        ]
        for layer, source, sink in zip(net.layers, spikes, spikes[1:], strict=False):
            assert np.array_equal(sink, reference(layer, source)), layer.name


@pytest.mark.parametrize("pool", [MaxPool, AveragePool])
def test_random_networks_match_the_reference(pool):
    for seed in range(120):
        net = random_design(seed).network
        layers = (
            old if isinstance(old, Conv) else pool(old.name, old.window) for old in net.layers
        )
        check_against_reference(replace(net, layers=tuple(layers)), random_codes(net, 4))


def test_random_borders_match_the_reference():
    for seed in range(60):
        net = random_bordered_design(seed).network
        check_against_reference(net, random_codes(net, 3))


def test_a_border_lets_an_average_leave_its_padding_out(conv, network, silent):
    window, ones = Window.square(3, padding=1), np.ones((1, 3, 3, 1), np.int8)
    inside = np.outer([2, 3, 2], [2, 3, 3, 2])[..., None]
    mean = Conv.from_maps("mean", window, ones, 0, inside, np.zeros(1, np.int32), WIDE)
    assert trains(network((3, 4, 1), mean, silent(3, 4, 1)), [127] * 12, 1).all()
    plain = conv("mean", ones, 9, clamp=WIDE, window=window)
    assert trains(network((3, 4, 1), plain, silent(3, 4, 1)), [127] * 12, 1).all(axis=1).sum() == 2


@pytest.mark.parametrize("stride", [1, 2, 5])
def test_many_channels_match_the_reference(conv, network, silent, stride):
    rng = np.random.default_rng(stride)
    weights = rng.integers(-128, 128, (21, 3, 3, 19))
    layer = conv("conv", weights, 300, clamp=WIDE, window=Window.square(3, stride, 1))
    net = network((6, 9, 19), layer, silent(5 // stride + 1, 8 // stride + 1, 21))
    check_against_reference(net, random_codes(net, 3))


@pytest.mark.parametrize("inputs", [255, 256, 600])
def test_a_sum_beyond_16_bits_is_exact(conv, network, silent, inputs):
    layer = conv("fc", np.full((2, inputs), -128), [128 * inputs, 128 * inputs + 1], clamp=(0, 0))
    net = network((1, 1, inputs), layer, silent(1, 1, 2), max_ticks=1)
    assert trains(net, [-127] * inputs, 1).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("weights", "delta", "expected"),
    [
        ([5, 10, 0], 2, Result(1, 3, True)),
        ([5, 10, 0], 4, Result(1, 6, False)),
        ([11, 12, 10], 1, Result(1, 6, False)),
        ([3, 12, 12], 1, Result(1, 6, False)),
        ([-100, -90, -127], 1, Result(1, 6, False)),
    ],
    ids=["lead", "limit", "tie to potential", "tie to index", "all negative"],
)
def test_decision(conv, network, weights, delta, expected):
    net = network((1, 1, 1), conv("output", [[w] for w in weights], 10), delta=delta)
    assert classify(net, np.full((1, 1, 1, 1), 127, np.int8)).results == [expected]


@pytest.mark.parametrize("code", [0, 20, 64, -100])
def test_rates_follow_the_code(network, silent, code):
    coding = Coding("jitter", True, fmin=0.1, fmax=0.7, rate_bits=7, phase_bits=10)
    spikes = trains(
        network((8, 8, 1), silent(8, 8, 1), coding=coding, max_ticks=400), [code] * 64, 0
    )
    rate = (0.1 + abs(code) / 127 * 0.6) * (-1 if code < 0 else 1)
    assert spikes.mean() == pytest.approx(rate, rel=0.02)


def test_intervals_spread_by_sdev(network, silent):
    coding = Coding("jitter", True, fmax=0.02, sdev=0.2, phase_bits=12)
    net = network((4, 4, 1), silent(4, 4, 1), coding=coding, max_ticks=2000)
    intervals = np.concatenate([np.diff(np.flatnonzero(t)) for t in trains(net, [127] * 16, 0)])
    assert intervals.std() / intervals.mean() == pytest.approx(0.2, rel=0.1)


def test_first_spike_keeps_only_the_first(network, silent):
    codes = np.linspace(-127, 127, 64)
    first, every = (
        trains(network((8, 8, 1), silent(8, 8, 1), coding=Coding(name, True)), codes, 0)
        for name in ("firstspike", "jitter")
    )
    assert np.array_equal(first, every * (np.abs(every).cumsum(axis=1) == 1))
    assert np.abs(every).sum() > np.abs(first).sum() > 0


def test_codes_outside_the_range(network, silent):
    signed, unsigned = (
        network((1, 1, 1), silent(1, 1, 1), coding=Coding("jitter", sign, sdev=0))
        for sign in (True, False)
    )
    assert trains(signed, [-128], 0).tolist() == [[-1] * 6]
    assert not trains(unsigned, [-128], 0).any()


@pytest.mark.parametrize("seed", range(8))
def test_a_result_does_not_depend_on_the_batch(seed):
    net = random_design(seed).network
    codes = random_codes(net, 40)
    alone = [classify(net, image[None]).results[0] for image in codes]
    assert classify(net, codes).results == alone


@pytest.mark.parametrize("kept_draws", [1, 2**20])
def test_classifying_equals_running_tick_by_tick(monkeypatch, kept_draws):
    monkeypatch.setattr(golden, "_MOST_KEPT_DRAWS", kept_draws)
    for seed in range(60):
        net = random_bordered_design(seed).network if seed % 3 else random_design(seed).network
        codes = random_codes(net, 5)
        ticks, outcome = list(golden.run(net, codes)), classify(net, codes)
        decided = {image: result for tick in ticks for image, result in tick.decided.items()}
        assert outcome.results == [decided[image] for image in range(5)]
        for index, counts in enumerate(outcome.spike_counts):
            assert np.array_equal(counts, sum(np.abs(t.spikes[index]).sum(-1) for t in ticks))


@pytest.mark.parametrize("limit", [8, 128])
@pytest.mark.parametrize("channels", [1, 6, 16, 37])
def test_colour_pixels_match_the_reference(conv, network, silent, channels, limit):
    weights = np.random.default_rng(channels).integers(-limit, limit, (channels, 3, 3, 3))
    layer = conv("conv", weights, limit, clamp=WIDE, window=Window.square(3, padding=1))
    net = network((9, 17, 3), layer, silent(9, 17, channels))
    check_against_reference(net, random_codes(net, 2))


@pytest.mark.parametrize("ceiling", [2**15 - 128, 2**15 - 127, 2**15])
def test_a_potential_beyond_16_bits_is_exact(conv, network, silent, ceiling):
    layer = conv("fc", [[127]], 2**15 - 1, start=ceiling, clamp=(0, ceiling))
    net = network((1, 1, 1), layer, silent(1, 1, 1))
    assert trains(net, [127], 1).tolist() == [[1, 0, 0, 0, 0, 0]]


def test_activity_figures(conv, network, silent):
    layer = conv("conv", np.ones((2, 1, 2, 1)), 2, clamp=WIDE, window=Window(Span(1), Span(2)))
    net = network((1, 3, 1), layer, silent(1, 2, 2), max_ticks=2)
    codes = np.array([[127, 127, 0], [0, -127, 0]], np.int8).reshape(2, 1, 3, 1)
    found = evaluate(net, codes, np.array([0, 1]))
    assert (found.images, found.accuracy, found.ticks, found.spikes) == (2, 50, 2, 6)
    assert found.spikes_by_layer == {"input": 3, "conv": 3, "output": 0}
    # An edge input reaches 2 neurons and the middle one 4; each of 6 conv spikes reaches 2.
    assert found.synaptic_ops == (2 * 2 + 4 * 4 + 6 * 2) / 2


def test_codes_of_another_size_never_reach_the_loops():
    network = random_design(0).network
    with pytest.raises(ValueError, match="reshape"):
        next(golden.run(network, random_codes(network, 2)[:, :, :-1]))
