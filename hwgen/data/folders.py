"""Data sets with a folder of pictures for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen.data.checks import reading
from hwgen.data.images import Box, empty_batch, read_picture
from hwgen.data.labels import match_classes, own_names
from hwgen.data.split import Request, Shape, Split
from hwgen.errors import HwgenError

# The sorted names of the pictures in each folder.
Pictures = dict[Path, list[str]]


@dataclass(frozen=True)
class ClassFolders:
    path: Path
    splits: dict[str, Pictures]

    def looks_whole(self) -> bool:
        return any(len(folders) > 1 for folders in self.splits.values())

    def read(self, request: Request) -> Split:
        folders = self.splits.get(request.split)
        if not folders:
            raise HwgenError(
                f"{self.path} has no {request.split} split; add {request.split}/ with a folder "
                "for each class, or pass the other split's folder to use that"
            )
        # The training split names the classes, since the test split may lack some.
        names = request.class_names or own_names(
            [folder.name for folder in self.splits.get("train", folders)]
        )
        with reading(self.path, "a folder for each class"):
            classes = match_classes([folder.name for folder in folders], names)
        # Classes take turns, so that a limit samples all of them.
        entries = sorted(
            (turn, label, name, folder)
            for label, (folder, pictures) in zip(classes, folders.items(), strict=True)
            for turn, name in enumerate(pictures[: request.limit])
        )[: request.limit]
        images = read_pictures(
            [(folder / name, None) for *_, name, folder in entries], request.shape
        )
        labels = np.array([label for _, label, *_ in entries], np.int64)
        return Split(images, labels, np.arange(len(labels), dtype=np.int64), names)


def read_pictures(pictures: Sequence[tuple[Path, Box | None]], shape: Shape) -> NDArray[np.uint8]:
    images = empty_batch(len(pictures), shape)
    with tqdm(pictures, "reading pictures", leave=False, delay=1, disable=None) as progress:
        for index, (path, box) in enumerate(progress):
            images[index] = read_picture(path, shape, box=box)
    return images
