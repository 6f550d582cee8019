"""The commands that plan a design, write it or simulate it."""

from argparse import Namespace
from dataclasses import asdict
from statistics import fmean

from hwgen.commands.common import (
    Report,
    data_of,
    describe,
    design_of,
    folder_of,
    test_set,
)
from hwgen.files import check_writable


def fit(args: Namespace) -> Report:
    from hwgen.fit import fit_facts, fit_text

    facts = fit_facts(design_of(args))
    return Report(facts, fit_text(facts))


def rtl(args: Namespace) -> Report:
    from hwgen.export import MANIFEST, verilog_name, write_rtl

    design = design_of(args)
    folder = folder_of(args, design)
    check_writable(folder / MANIFEST)
    write_rtl(design, folder)
    verilog = folder / verilog_name(design)
    return Report(
        {"verilog": str(verilog), "top": design.top, "manifest": str(folder / MANIFEST)},
        f"wrote {verilog}, with its manifest, data sheet and testbench",
    )


def sim(args: Namespace) -> Report:
    from hwgen.evaluate import Outcome, score
    from hwgen.verify.profile import bottleneck, profile_text
    from hwgen.verify.simulate import save_waveform, simulate

    design = design_of(args)
    codes, labels = test_set(args, design.network)
    if args.vcd:
        check_writable(args.vcd, args.data, args.net)
    done = simulate(design, codes)
    if args.vcd:
        save_waveform(design, codes, done.mismatches[0] if done.mismatches else None, args.vcd)
    found = score(design.network, Outcome(done.results, done.spike_counts), labels[done.owners])
    latency, interval = fmean(done.latencies or [0]), fmean(done.intervals or [0])
    longest = max(done.latencies, default=0)
    values = {
        "mismatches": len(done.mismatches),
        "latency_cycles": latency,
        "latency_cycles_max": longest,
        "interval_cycles": interval,
        "profile": {layer: asdict(cycles) for layer, cycles in done.profile.items()},
        "bottleneck": bottleneck(done.profile),
        "input_bytes": design.input_bytes,
        "standing": "simulated",
    }
    pace = ""
    if binning := design.network.binning:
        values["tick_cycles"] = tick_cycles = latency / max(found.ticks, 1)
        pace = (
            f"a tick        {tick_cycles:,.1f} cycles, so real time needs a clock of "
            f"{tick_cycles / binning.tick_us:.3g} MHz\n"
        )
    return Report(
        asdict(found) | values,
        f"{describe(design.network, found, 'Verilog, simulated')}\n"
        f"mismatches    {len(done.mismatches)}\n"
        f"latency       {latency:,.1f} cycles, at most {longest:,}, "
        f"with {design.input_bytes} bytes a beat\n"
        f"interval      {interval:,.1f} cycles\n{pace}\n"
        f"{profile_text(done.profile)}",
        f"the Verilog differs from the golden model; first at {done.mismatches[0]}"
        if done.mismatches
        else None,
    )


def sweep(args: Namespace) -> Report:
    from hwgen.sweep.command import run_sweep

    design = design_of(args)
    plot = args.plot or folder_of(args, design) / "sweep.svg"
    return Report(*run_sweep(args, design, data_of(args, design.network.dataset), plot))
