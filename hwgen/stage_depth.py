"""How deep a stage's pipes and table are, which both its latency and its area depend on."""

from hwgen.plan import LUT_MEMORY_ROWS, Core, Npu, Pool, Stage

FIFO_CYCLES = 2


def front_cycles(stage: Stage) -> int:
    """From a stage's input to the head of its last pipe: an NPU's scanner, or else the windows."""
    cycles = (2 + FIFO_CYCLES) * bool(stage.stack)
    if not isinstance(stage.engine, Npu):
        return cycles
    chunks = 1 if stage.streams else 2 + (1 + FIFO_CYCLES) * (stage.splits > 1)
    tally = 2 + (stage.slice_bits > 8)
    return cycles + chunks + tally + FIFO_CYCLES + 1


def back_cycles(stage: Stage) -> int:
    """The length of a stage's last pipe. A core's tree is taken at its deepest."""
    lead = stage.state_depth > LUT_MEMORY_ROWS
    if isinstance(stage.engine, Pool):
        return 2 + lead + 3
    if isinstance(stage.engine, Core):
        return 2 + max(1 + stage.word_bits.bit_length(), lead + 2) + 1
    rows = table_rows(stage)
    fetch = (rows > stage.slice_bits + 1) + 2 * (rows > LUT_MEMORY_ROWS)
    sums = fetch + (stage.groups - 1).bit_length() + 2
    return 1 + max(sums, lead + 2) + 1 + (stage.passes > 1)


def table_rows(stage: Stage) -> int:
    return stage.words * stage.splits * stage.passes * (stage.slice_bits + 1)
