"""Loading one split of a data set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwgen.data.split import Shape, Split, SplitName


def load_split(
    path: str | Path,
    split: SplitName,
    shape: Shape,
    *,
    limit: int | None = None,
    class_names: Sequence[str] | None = None,
) -> Split:
    """Read the first `limit` images of one split of an .npz file."""
    path = Path(path)
    with np.load(next(path.glob("*.npz")) if path.is_dir() else path) as archive:
        images = archive[f"x_{split}"][:limit].reshape(-1, *shape)
        labels = archive[f"y_{split}"][:limit].astype(np.int64)
        groups = archive.get(f"group_{split}", np.arange(len(labels)))[:limit].astype(np.int64)
    return Split(images, labels, groups, None)
