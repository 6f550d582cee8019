"""Loading one split of whichever data set a path holds."""

from collections.abc import Sequence
from pathlib import Path

from hwgen.data.checks import listing, reading
from hwgen.data.discovery import find_sources
from hwgen.data.split import Request, Shape, Split, SplitName
from hwgen.errors import HwgenError

_VALID = (
    "an .npz file, or a folder with idx files, with a folder of pictures for each class, "
    "or with GTSRB's unpacked archives"
)


def load_split(
    path: str | Path,
    split: SplitName,
    shape: Shape,
    *,
    limit: int | None = None,
    class_names: Sequence[str] | None = None,
) -> Split:
    """Read the first `limit` images of one split, fitted to `shape`.

    `class_names` are the network's. When given, the labels index them and the result carries them.
    """
    if split not in ("train", "test"):
        raise HwgenError(f"there is no split {split!r}; choose train or test")
    if limit is not None and limit < 1:
        raise HwgenError(f"the limit is {limit} images; it must be at least 1")
    root = Path(path).expanduser()
    with reading(root, _VALID):
        root.stat()
    sources = find_sources(root)
    if not sources:
        raise HwgenError(f"{root} holds no data set; expected {_VALID}")
    if len(sources) > 1:
        places = listing(sorted(source.path for source in sources))
        raise HwgenError(f"{root} holds several data sets: {places}; pass a path that has only one")
    names = tuple(class_names) if class_names else None
    return sources[0].read(Request(split, shape, limit, names))
