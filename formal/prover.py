"""Model-checks a block's emitted Verilog against its property module.

The engine is ABC's property-directed reachability, which finds an inductive invariant or a trace.
"""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from amaranth.lib import wiring

from hwgen.verilog import to_verilog
from hwgen.yowasp import run_tool

HERE = Path(__file__).parent
ASSERTIONS = "assertions"
# ABC only knows assertions, and a cover is reached when its opposite fails.
COVER_MAP = r"""
module \$cover (input A, EN);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
"""
# YoWASP has ABC only within Yosys's `abc` pass, which wants some logic to map and to get back.
GATE = "module gate (input a, b, output y); assign y = a & b; endmodule"


class Instance(NamedTuple):
    """A block, the name of its property module, and that module's parameters."""

    block: wiring.Component
    properties: str
    parameters: dict


class Outcome(NamedTuple):
    """`verdict` is UNSAT if no trace of any length exists, and UNK if time ran out.

    It is SAT if a trace breaks the assertion `label`, or reaches that cover, in `cycle`.
    """

    verdict: str
    label: str | None = None
    cycle: int | None = None


def check(instance, folder, seconds, assertion=None):
    """The outcome for `assertion`, or else for all `ASSERTIONS` together and for each cover."""
    sources = "monitors.sv", f"{instance.properties}.sv"
    for source in sources:
        shutil.copy(HERE / source, folder)
    (folder / "block.v").write_text(to_verilog(instance.block, "block"))
    (folder / "cover.v").write_text(COVER_MAP)
    (folder / "gate.v").write_text(GATE)

    goals = {assertion: f"c:*{assertion} t:$assert %i"}
    if not assertion:
        covers = _covers(*((folder / source).read_text() for source in sources))
        goals = {ASSERTIONS: "t:$assert"} | {name: f"c:*{name} t:$cover %i" for name in covers}
    settings = "".join(f" -chparam {name} {n}" for name, n in instance.parameters.items())
    yosys = [
        "read_verilog block.v",
        f"read_verilog -formal -sv -noautowire -defer {' '.join(sources)}",
        f"hierarchy -check -top {instance.properties}{settings}",
        "proc; flatten; memory_collect; memory_map; async2sync; chformal -lower",
        # What is undefined must be free before an optimisation can choose it.
        "setundef -undriven -anyseq; opt_expr -keepdc; opt_clean; wreduce -keepdc",
        "write_rtlil model.il",
        "techmap; setundef -anyseq; aigmap; opt_clean; design -save model",
    ]
    abc = ["write_blif gate.blif"]
    for name, cells in goals.items():
        yosys += [
            f"design -load model; select -assert-any {cells}",
            f"delete t:$assert t:$cover %u {cells} %d; techmap -map cover.v; aigmap; opt_clean",
            f"write_aiger -zinit -ywmap {name}.json {name}.aig",
        ]
        # Retiming lines the block's pipeline up with the monitor's, which shortens the invariant.
        abc += [
            f"read_aiger {name}.aig; fold; dretime; dc2; pdr -y -T {seconds}",
            f"write_status {name}.status",
        ]
    yosys += ["design -reset; read_verilog gate.v; simplemap; abc -script prove.abc"]
    (folder / "prove.abc").write_text("\n".join([*abc, "read_blif gate.blif\n"]))
    run_tool("yosys", ["-q", "-l", "yosys.log", "-p", "; ".join(yosys)], folder)
    return {name: _outcome(folder / name) for name in goals}


def prove(instance, folder, seconds):
    """Fail unless every assertion holds for ever and every cover is reached."""
    covers = check(instance, folder, seconds)
    verdict, label, cycle = covers.pop(ASSERTIONS)
    assert verdict != "SAT", f"{label} fails in cycle {cycle}: {_trace(folder, cycle, seconds)}"
    assert verdict == "UNSAT", f"no proof within {seconds} s"
    assert covers, "the property module has no cover"
    missed = [name for name, outcome in covers.items() if outcome.verdict != "SAT"]
    assert not missed, f"not reached: {', '.join(missed)}"


def _trace(folder, cycle, seconds):
    """ABC's trace has no names, so Yosys's own solver finds one of the same length."""
    script = (
        f"read_rtlil model.il; chformal -cover -remove; sat -seq {cycle + 1} -set-assumes "
        f"-prove-asserts -show-public -dump_vcd trace.vcd -timeout {seconds}"
    )
    run_tool("yosys", ["-q", "-p", script], folder)
    return folder / "trace.vcd"


def _covers(monitors, properties):
    """The labels of the covers in a property module, and in the monitors that it uses."""
    modules = re.findall(r"^module (\w+)(.*?)^endmodule", monitors, re.M | re.S)
    used = [text for name, text in modules if re.search(rf"^ +{name} ", properties, re.M)]
    return re.findall(r"(\w+): cover", "".join([properties, *used]))


def _outcome(goal):
    status, *fields = goal.with_suffix(".status").read_text().split()
    if status != "snl_SAT":
        return Outcome(status.removeprefix("snl_"))
    path = json.loads(goal.with_suffix(".json").read_text())["asserts"][int(fields[2])]
    return Outcome("SAT", re.findall(r"\w+", path[-1])[-1], int(fields[3]))
