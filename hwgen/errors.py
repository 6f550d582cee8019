"""The error that hwgen raises for a mistake that the user can mend."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class HwgenError(Exception):
    """Says in one line what is wrong and what would be valid."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put `subject` before the message of any `HwgenError` from the block."""
    try:
        yield
    except HwgenError as error:
        raise HwgenError(f"{subject}: {error}") from None


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise HwgenError(f"{name} is {value}; it must be {low} to {high}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise HwgenError(f"unknown {name} {value!r}; choose from {', '.join(map(str, choices))}")
