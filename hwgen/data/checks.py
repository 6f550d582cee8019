"""The size limits and the messages that the readers share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hwgen.errors import HwgenError

MAX_ARRAY_BYTES = 8 << 30
MAX_IMAGES = 20_000_000
MAX_EVENTS = 1_000_000_000
MAX_TABLE_BYTES = 64 << 20
MAX_FILES = 1_000_000
MAX_FOLDERS = 20_000
MAX_DEPTH = 7


def check_size(shape: Sequence[int], item_bytes: int = 1) -> None:
    """Refuse an array from its shape, before any memory is spent on it."""
    size = math.prod(shape) * item_bytes
    if size > MAX_ARRAY_BYTES:
        raise HwgenError(
            f"an array of {dimensions(shape)} takes {size / 2**30:.1f} GiB, and the limit is "
            f"{MAX_ARRAY_BYTES >> 30} GiB; use fewer or smaller images"
        )


def check_count(count: int, row: Sequence[int]) -> None:
    """Refuse an array that is empty, or whose labels alone would fill the memory."""
    if not count:
        raise HwgenError("it holds no images")
    if not (count <= MAX_IMAGES and all(row)):
        raise HwgenError(
            f"the array is {dimensions((count, *row))}; it must have a row for each image, "
            f"of 1 to {MAX_IMAGES:,} images"
        )


def check_events(count: int) -> None:
    if count > MAX_EVENTS:
        raise HwgenError(
            f"there are at least {count:,} events, and the limit is {MAX_EVENTS:,}; "
            "use fewer or shorter recordings"
        )


def dimensions(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items, few enough for a message of one line."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest or "nothing"


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Name `path` in any failure to decode it."""
    try:
        yield
    except HwgenError as error:
        raise HwgenError(f"{path}: {error}") from None
    # The decoders of Pillow, zipfile and numpy raise a dozen unrelated types for a damaged file.
    except Exception as error:
        reason = " ".join((getattr(error, "strerror", None) or str(error)).split())
        raise HwgenError(f"cannot read {path} ({reason}); expected {expected}") from error
