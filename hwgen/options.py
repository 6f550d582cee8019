"""The choices that users have. Nothing heavy is imported, so that `--help` is quick."""

CODINGS = ("jitter", "spikesel", "firstspike")
DEFAULT_CODING = "spikesel"
# What an event network has in place of a coding.
EVENTS = "events"
DEFAULT_TICK_US = 1000
DEFAULT_MAX_DROP = 1.0
ARCHITECTURES = ("hybrid", "multiplexed", "parallel", "auto")
DEFAULT_ARCHITECTURE = "hybrid"
DEFAULT_BOARD = "ulx3s-85f"
INPUT_BYTES = (1, 2, 4, 8, 16, 32)
MAX_CLASSES = 2**16


def flag(name: str) -> str:
    """The option as it is typed."""
    return f"--{name.replace('_', '-')}"
