"""Data sets with a folder of pictures, or of recordings, for each class."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hwgen.data.checks import reading
from hwgen.data.images import Box, empty_batch, read_picture
from hwgen.data.labels import match_classes, own_names
from hwgen.data.split import NO_LABEL, Request, Shape, Split, SplitName
from hwgen.errors import HwgenError

# The sorted names of the pictures in each folder.
Pictures = dict[Path, list[str]]
# Reads files that are not pictures.
ReadFiles = Callable[[list[Path]], NDArray[Any]]


@dataclass(frozen=True)
class ClassFolders:
    path: Path
    splits: dict[str, Pictures]

    def looks_whole(self) -> bool:
        return any(len(folders) > 1 for folders in self.splits.values())

    def has(self, split: SplitName) -> bool:
        return bool(self._folders(split))

    def read(self, request: Request, read_files: ReadFiles | None = None) -> Split:
        folders = self._folders(request.split)
        if not folders:
            raise HwgenError(
                f"{self.path} has no {request.split} split; add {request.split}/ with a folder "
                "for each class, or pass the other split's folder to use that"
            )
        if request.sample and len(folders) == 1 and not request.class_names:
            return read_unlabelled(folders, request, read_files)
        # The training split names the classes, since the test split may lack some.
        names = request.class_names or own_names(_names(self.splits.get("train", folders)))
        spelt = _names(folders)
        with reading(self.path, "a folder for each class"):
            classes = match_classes(spelt, names)
        split = _read_folders(folders, classes, request, read_files)
        return replace(split, class_names=names, folders=spelt)

    def _folders(self, split: SplitName) -> Pictures:
        spare = self.splits.get("validation", {}) if split == "test" else {}
        return self.splits.get(split, spare)


def _names(folders: Pictures) -> tuple[str, ...]:
    """A name that is not UTF-8 could be written to no network file."""
    return tuple(os.fsencode(path.name).decode(errors="backslashreplace") for path in folders)


def read_unlabelled(
    folders: Pictures, request: Request, read_files: ReadFiles | None = None
) -> Split:
    return _read_folders(folders, [NO_LABEL] * len(folders), request, read_files)


def _read_folders(
    folders: Pictures, classes: list[int], request: Request, read_files: ReadFiles | None
) -> Split:
    # Classes take turns, so that a limit samples all of them.
    entries = sorted(
        (turn, label, name, folder)
        for label, (folder, pictures) in zip(classes, folders.items(), strict=True)
        for turn, name in enumerate(pictures)
    )
    labels = np.array([label for _, label, *_ in entries], np.int64)
    groups = np.arange(len(labels), dtype=np.int64)
    chosen = request.pick(labels, groups)
    paths = [folder / name for *_, name, folder in (entries[index] for index in chosen)]
    if read_files:
        images = read_files(paths)
    else:
        images = read_pictures([(path, None) for path in paths], request.shape)
    return Split(images, labels[chosen], groups[chosen], request.class_names)


def read_pictures(
    pictures: Sequence[tuple[Path, Box | None]], shape: Shape | None
) -> NDArray[np.uint8]:
    if shape is None:
        shapes = [read_picture(path, None, box=box).shape for path, box in pictures]
        height, width = mode(own[:2] for own in shapes)
        shape = height, width, max(own[2] for own in shapes)
    images = empty_batch(len(pictures), shape)
    with tqdm(pictures, "reading pictures", leave=False, delay=1, disable=None) as progress:
        for index, (path, box) in enumerate(progress):
            images[index] = read_picture(path, shape, box=box)
    return images
