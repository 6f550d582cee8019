"""Finding the data sets of the bundled networks, on this machine or by download."""

import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hwgen.data.checks import listing, reading
from hwgen.data.discovery import find_recording_sets, find_sources
from hwgen.data.gtsrb import Gtsrb
from hwgen.data.idx import Idx
from hwgen.errors import HwgenError
from hwgen.files import cache_folder, replacing


@dataclass(frozen=True)
class Published:
    """Where a data set is published, its format there, and the MD5 sum of each file.

    `layout` is None for recordings. `links` follow `url` in place of the names of files.
    """

    url: str
    layout: type | None
    md5: dict[str, str]
    links: dict[str, str] = field(default_factory=dict)


PUBLISHED = {
    "gtsrb": Published(
        "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/",
        Gtsrb,
        {
            "GTSRB_Final_Test_GT.zip": "fe31e9c9270bbcd7b84b7f21a9d9d9e5",
            "GTSRB_Final_Test_Images.zip": "c7e4e6327067d32654124b0fe9e82185",
            "GTSRB_Final_Training_Images.zip": "f33fd80ac59bff73c82d25ab499e03a3",
        },
    ),
    "mnist": Published(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        Idx,
        {
            "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
            "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
            "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
        },
    ),
    "nmnist": Published(
        "https://data.mendeley.com/public-files/datasets/468j46mzdv/files/",
        None,
        {
            "test.zip": "69ca8762b2fe404d9b9bad1103e97832",
            "train.zip": "20959b8e626244a1b502305a9e6e2031",
        },
        {
            "test.zip": "05a4d654-7e03-4c15-bdfa-9bb2bcbea494/file_downloaded",
            "train.zip": "39c25547-014b-4137-a934-9d29fa53c7a0/file_downloaded",
        },
    ),
}


def find_dataset(name: str) -> Path:
    """The path of a published data set: under `HWGEN_DATA`, else in the cache, downloaded once."""
    if name not in PUBLISHED:
        raise HwgenError(f"data set {name!r} is not one of {listing(PUBLISHED)}; pass --data")
    setting = os.environ.get("HWGEN_DATA")
    if setting and (found := _find_under(Path(setting).expanduser(), name)):
        return found
    try:
        return _download(name)
    # Network errors are OSErrors, and pooch reports a wrong checksum as a ValueError.
    except (OSError, ValueError) as error:
        reason = "wrong checksum" if isinstance(error, ValueError) else error.strerror
        raise HwgenError(
            f"cannot download {name} from {PUBLISHED[name].url} "
            f"({reason or type(error).__name__}); "
            f"pass --data, or set HWGEN_DATA to a folder that holds {name}/"
        ) from error


def _find_under(root: Path, name: str) -> Path | None:
    with reading(root, "HWGEN_DATA to name a data set, or a folder of them"):
        children = [root.resolve(strict=True)] if not root.is_dir() else sorted(root.iterdir())
    for child in children:
        if _plain(child) in (name, f"{name}.npz"):
            return child
    if _plain(root) == name:
        return root
    # A folder of unrelated data may be too large to search, and then the download serves.
    with suppress(HwgenError):
        if not PUBLISHED[name].layout:
            return root if any(found.path == root for found in find_recording_sets(root)) else None
        for source in find_sources(root):
            foreign = any(
                type(source) is other.layout or key in source.path.name.lower()
                for key, other in PUBLISHED.items()
                if key != name
            )
            # Only GTSRB is known by its layout: idx files further down may be Fashion-MNIST's.
            if not foreign and (source.path == root or isinstance(source, Gtsrb)):
                return source.path
    return None


def _plain(path: Path) -> str:
    """N-MNIST's own name has a hyphen."""
    return re.sub("^n[-_]", "n", path.name.lower())


def _download(name: str) -> Path:
    folder = cache_folder("data") / name
    if folder.is_dir():
        return folder

    import pooch
    from filelock import FileLock

    published = PUBLISHED[name]
    # Files that have arrived wait here, so that a second attempt need not fetch them again.
    arrived = folder.with_suffix(".partial")
    with FileLock(folder.with_suffix(".lock")):
        if folder.is_dir():
            return folder
        for file, md5 in published.md5.items():
            url = published.url + published.links.get(file, file)
            pooch.retrieve(url, f"md5:{md5}", file, arrived, progressbar=sys.stderr.isatty())
        with replacing(folder) as draft:
            draft.mkdir()
            for file in published.md5:
                place = shutil.unpack_archive if file.endswith(".zip") else shutil.copy
                place(arrived / file, draft)
        shutil.rmtree(arrived)
    return folder
