"""Builds Verilog in Icarus and runs a cocotb bench on it."""

import contextlib
import pickle
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner
from harness import JOB_VARIABLE

from hwgen.gateware.layer import layer_chains
from hwgen.verify.probe import PROBE_TOP, probe_verilog
from hwgen.verilog import to_verilog


def run_bench(bench, top, sources, job, folder, waves=False, only=None):
    for name, text in sources.items():
        (folder / name).write_text(text)
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    runner = get_runner("icarus")
    runner.build(
        sources=[folder / name for name in sources], hdl_toplevel=top, build_dir=folder, waves=waves
    )
    # Under pytest the runner exits on a failure; the results file says more, so it is read anyway.
    results = folder / "results.xml"
    with contextlib.suppress(SystemExit):
        runner.test(
            bench,
            top,
            seed=1,
            test_filter=only,
            waves=waves,
            results_xml=str(results),
            extra_env={JOB_VARIABLE: str(folder / "job.pickle")},
        )
    cases = list(ElementTree.parse(results).iter("testcase"))
    assert cases, f"{bench} ran no test"
    failures = [
        f"{case.get('name')}: {problem.get('message')}"
        for case in cases
        for problem in case
        if problem.tag in ("failure", "error", "skipped")
    ]
    assert not failures, "\n".join(failures)


def run_block(job, folder, **options):
    chain = layer_chains(job.design.network, job.design.plan)[job.layer]
    run_bench(
        "bench_block", "block", {"block.v": to_verilog(chain, "block")}, job, folder, **options
    )


def run_core(job, folder, **options):
    sources = {"core.v": job.design.verilog, "probe.sv": probe_verilog(job.design)}
    bench = "bench_events" if job.design.network.binning else "bench_core"
    run_bench(bench, PROBE_TOP, sources, job, folder, **options)
