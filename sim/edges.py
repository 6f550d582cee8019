"""Which edges a scenario reaches. The spikes are the golden model's, on its frames."""

from dataclasses import replace

import numpy as np
from random_designs import has_hard_pools

from hwgen import golden
from hwgen.continuous import windows
from hwgen.layers import MAX_POTENTIAL, AveragePool, Conv, MaxPool
from hwgen.plan import Core, Npu


def edges_of(scenario):
    """Each edge by name, and whether it is reached."""
    design, episodes = scenario
    whole = [episode for episode in episodes if not episode.cut]
    runs = []
    for episode in whole:
        network = episode.load or design.network
        runs.append(_behaviour(network, windows(network, episode.codes(network))[0]))
    latency = design.estimate.latency_cycles
    reached = _hardware(design) | _topology(design.network)
    reached |= {name: any(run[name] for run in runs) for name in runs[0]}
    reached |= {
        "malformed frame": any(len(each.good) < len(each.frames) for each in whole),
        "gaps in the input": any(any(each.gaps) for each in whole),
        "long stall": any(max(each.stalls[:3]) > latency for each in whole),
    }
    return {name: bool(value) for name, value in reached.items()}


def _hardware(design):
    network, stages = design.network, design.stages
    if design.shared:
        steps = design.hardware.layout.steps
        spare = [step.fold.positions * step.task.shape.channels % step.fold.lanes for step in steps]
    else:
        spare = [stage.output.shape.channels % stage.lanes for stage in stages]
    return {
        "pipeline": not design.shared,
        "shared NPU": design.shared,
        "shared NPU, overlapping or repeated pools": design.shared and has_hard_pools(network),
        "boots from flash": design.boots_from_flash,
        "reloaded": design.reloadable,
        "Core engine": any(isinstance(stage.engine, Core) for stage in stages),
        "Npu engine": any(isinstance(stage.engine, Npu) for stage in stages),
        "several positions": any(stage.engine.positions > 1 for stage in stages),
        "lanes that do not divide": any(spare),
        **{name: network.coding.name == name for name in ("jitter", "spikesel", "firstspike")},
        "events": network.binning,
        "continuous": network.binning and network.binning.continuous,
    }


def _topology(network):
    layers, maps = network.layers, network.shapes[:-1]
    convs = [layer for layer in layers if isinstance(layer, Conv)]
    spans = [span for layer in layers for span in (layer.window.rows, layer.window.columns)]
    return {
        "1x1 map": any(shape[:2] == (1, 1) for shape in maps),
        "one channel": any(shape.channels == 1 for shape in maps),
        "stride above kernel": any(span.stride > span.kernel for span in spans),
        "padding": any(span.before or span.after for span in spans),
        "max pool": any(isinstance(layer, MaxPool) for layer in layers),
        "average pool": any(isinstance(layer, AveragePool) for layer in layers),
        "border": any(layer.border for layer in convs),
        "reset to zero": any(layer.reset == "zero" for layer in convs),
        "weights -128 and 127": any(np.ptp(layer.weights.astype(int)) == 255 for layer in convs),
        "threshold over 16 bits": any(layer.threshold.max() >> 16 for layer in convs),
    }


def _behaviour(network, codes):
    ticks = list(golden.run(network, codes))
    results = [result for tick in ticks for result in tick.decided.values()]
    fired, ran = np.zeros((2, len(network.shapes), len(codes)))
    for tick in ticks:
        fired[:, tick.images] += [np.abs(spikes).mean(axis=(0, 1, 2)) for spikes in tick.spikes]
        ran[:, tick.images] += 1
    rates = fired / ran
    by_count, by_potential = _ties(network, codes, ticks)
    return {
        "every layer fires": rates.all(axis=0).any(),
        "silent output": not rates[-1].all(),
        "every neuron fires on every tick": (rates == 1).all(axis=0).any(),
        "saturation changes a spike": any(
            not all(map(np.array_equal, own.spikes, free.spikes))
            for own, free in zip(ticks, golden.run(_unclamped(network), codes), strict=False)
        ),
        "tie in count": by_count,
        "tie in potential too": by_potential,
        "more than one tick": any(result.ticks > 1 for result in results),
        "delta decides after tick 1": any(r.by_delta and r.ticks > 1 for r in results),
        "tick limit": not all(result.by_delta for result in results),
        "results differ": len(set(results)) > 1,
    }


def _unclamped(network):
    clamp = -MAX_POTENTIAL // 2, MAX_POTENTIAL // 2
    layers = (
        replace(layer, clamp=clamp) if getattr(layer, "clamp", None) else layer
        for layer in network.layers
    )
    return replace(network, layers=tuple(layers))


def _ties(network, codes, ticks):
    """Whether any decision has two classes with the top count, and with the top potential too."""
    batch = golden.Batch(golden.Model(network.coding, network.layers, network.input_shape), codes)
    by_count = by_potential = False
    for tick in ticks:
        batch.step(tick.images)
        for counts, potentials in zip(*batch.outputs(list(tick.decided)), strict=True):
            leaders = potentials[counts == counts.max()]
            by_count |= len(leaders) > 1
            by_potential |= (leaders == leaders.max()).sum() > 1
    return by_count, by_potential
