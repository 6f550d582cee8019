"""The part of a training split that is kept for validation."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.data.split import Split
from hwgen.errors import HwgenError


def hold_out(split: Split, share: float, seed: int) -> NDArray[np.bool_]:
    """Mark a share of each class for validation, keeping each group of near copies together."""
    rng = np.random.default_rng(seed)
    held = np.zeros(len(split.labels), np.bool_)
    for label in np.unique(split.labels):
        own = split.labels == label
        groups = rng.permutation(np.unique(split.groups[own]))
        count = min(max(1, round(len(groups) * share)), len(groups) - 1)
        # A group may span classes, as a writer does. Those held already count.
        free = groups[~np.isin(groups, split.groups[own & held])]
        held |= np.isin(split.groups, free[: max(0, count - (len(groups) - len(free)))])
    if not held.any() or (~held).sum() < 2:
        raise HwgenError(
            f"{len(held)} images are too few to hold some out; "
            "give each class two or more that are not frames of one track"
        )
    return held


def training_hash(codes: NDArray[Any], labels: NDArray[np.int64]) -> str:
    """Recognises the images or recordings that were not held out."""
    return hashlib.sha256(b"".join(row.tobytes() for row in (*codes, labels))).hexdigest()
