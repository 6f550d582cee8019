"""Recordings of event cameras, from files, arrays and data sets."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from tqdm import tqdm

from hwgen.beats import Beats, Recordings, recordings_of
from hwgen.binning import Sensor
from hwgen.data.cameras import Opened, open_aedat, open_dat, open_raw
from hwgen.data.checks import check_events, listing, reading
from hwgen.data.discovery import (
    archives_in,
    find_pictures,
    find_recording_sets,
    find_recordings,
    find_sources,
    holds_recordings,
    only_source,
)
from hwgen.data.event_files import BYTES_PER_EVENT, nmnist_pieces, npy_pieces, npz_pieces
from hwgen.data.events import NOT_FOR_EVENTS, checked_beats, pack, pieces_of, places
from hwgen.data.folders import read_unlabelled
from hwgen.data.images import PICTURE_SUFFIXES
from hwgen.data.labels import names_in, read_labels
from hwgen.data.split import NO_LABEL, Request, Split, SplitName
from hwgen.errors import HwgenError, concerning

__all__ = ["as_recordings", "holds_recordings", "load_recordings", "own_sensor", "read_recording"]

_FORMATS = "N-MNIST's .bin, .npy, .npz, .aedat4, or Prophesee's .raw or .dat"
_LAYOUT = f"a folder for each class, with a file for each recording ({_FORMATS})"
_INTACT = f"a recording that is neither truncated nor damaged: {_FORMATS}"
_PLAIN = {".bin": nmnist_pieces, ".npy": npy_pieces, ".npz": npz_pieces}
_CAMERAS = {".aedat4": open_aedat, ".aedat": open_aedat, ".raw": open_raw, ".dat": open_dat}


def read_recording(path: str | os.PathLike[str], sensor: Sensor | None) -> Beats:
    """The file's suffix tells its format. With no `sensor`, any size will do."""
    return _Reader(sensor).file(Path(path).expanduser())


def as_recordings(given: Any, sensor: Sensor | None) -> Recordings:
    """One recording or a list. Each is a path, a structured array, a dict of columns, or beats."""
    return _Reader(sensor).all(_listed(given))


def load_recordings(
    data: Any,
    split: SplitName,
    sensor: Sensor | None,
    *,
    limit: int | None = None,
    class_names: Sequence[str] | None = None,
    seed: int | None = None,
) -> Split:
    """Read the first `limit` recordings of one split of a path, or of (recordings, labels).

    A `seed` asks for a sample, as `load_sample` takes it: the data needs no labels, and its test
    split serves if it has no other.
    """
    request = Request(split, None, limit, tuple(class_names) if class_names else None, seed)
    reader = _Reader(sensor)
    if isinstance(data, str | os.PathLike):
        found = _read_path(Path(data).expanduser(), request, reader)
    else:
        found = _read_arrays(data, request, reader)
    return replace(found, sensor=reader.sensor)


def own_sensor(recordings: Recordings) -> Sensor:
    """The smallest sensor that holds every event."""
    corners = [(x.max(), y.max()) for beats in recordings for _, x, y in places(beats)]
    return Sensor(*(int(last) + 1 for last in np.max(corners, axis=0)))


class _Reader:
    """Reads recordings of one sensor. If none is given, the first header to state one sets it."""

    def __init__(self, sensor: Sensor | None) -> None:
        self.sensor = sensor and Sensor(*sensor)
        self._given = bool(sensor)

    def all(self, recordings: Sequence[Any], chosen: Sequence[int] | None = None) -> Recordings:
        chosen = chosen or range(len(recordings))
        paths = [Path(recordings[n]).expanduser() for n in chosen if _is_path(recordings[n])]
        check_events(sum(map(_fewest_events, paths)))
        found, count = [], 0
        with tqdm(chosen, "reading recordings", leave=False, delay=1, disable=None) as progress:
            for index in progress:
                if _is_path(recording := recordings[index]):
                    found.append(self.file(Path(recording).expanduser()))
                else:
                    with concerning(f"recording {index}"):
                        found.append(self._array(recording))
                count += len(found[-1])
                check_events(count)
        return recordings_of(found)

    def file(self, path: Path) -> Beats:
        _fewest_events(path)
        with reading(path, _INTACT), _open(path) as (stated, pieces):
            if stated and self.sensor and stated != self.sensor:
                raise HwgenError(
                    f"it was recorded by a sensor of {stated}, and "
                    + (
                        f"the network's is {self.sensor}; pass --sensor {stated}"
                        if self._given
                        else f"those before it by one of {self.sensor}; use one camera's recordings"
                    )
                )
            self.sensor = self.sensor or stated
            return pack(pieces, self.sensor)

    def _array(self, recording: Any) -> Beats:
        if isinstance(recording, np.ndarray) and (recording.dtype, recording.ndim) == ("u8", 1):
            return checked_beats(recording, self.sensor)
        return pack(pieces_of(recording), self.sensor)


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _fewest_events(path: Path) -> int:
    """Refuses what the file's name and size are enough to refuse."""
    suffix = path.suffix.lower()
    with reading(path, f"a recording: {_FORMATS}"):
        size = path.stat().st_size
        if suffix in PICTURE_SUFFIXES:
            raise HwgenError(f"it is a picture, and {NOT_FOR_EVENTS}: {_FORMATS}")
        if suffix not in BYTES_PER_EVENT or not path.is_file():
            raise HwgenError(f"it is no recording; expected a file in {_FORMATS}")
        check_events(count := size // BYTES_PER_EVENT[suffix])
    return count


def _open(path: Path) -> AbstractContextManager[Opened]:
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        return nullcontext((None, iter(())))
    if suffix in _PLAIN:
        return nullcontext((None, _PLAIN[suffix](path)))
    return _CAMERAS[suffix](path)


def _listed(given: Any) -> Sequence[Any]:
    """A structured array with two axes holds a recording in each row."""
    rows = isinstance(given, np.ndarray) and (
        given.ndim == 2 if given.dtype.names else given.ndim == 1 and given.dtype.kind in "OU"
    )
    recordings = list(given) if rows or isinstance(given, list | tuple) else [given]
    if not recordings:
        raise HwgenError("there are no recordings; pass at least one")
    return recordings


def _read_arrays(data: Any, request: Request, reader: _Reader) -> Split:
    paired = isinstance(data, tuple) and len(data) == 2
    given, targets = data if paired else (data, None)
    recordings, names = _listed(given), request.class_names
    groups = np.arange(len(recordings), dtype=np.int64)
    if targets is None:
        if not request.sample:
            raise HwgenError("the recordings have no labels; pass a pair (recordings, labels)")
        labels = np.full(len(recordings), NO_LABEL, np.int64)
    else:
        targets = np.atleast_1d(targets)
        if len(targets) != len(recordings):
            raise HwgenError(
                f"there are {len(recordings)} recordings but {len(targets)} labels; "
                "there must be one for each recording"
            )
        names = names or names_in(targets)
        labels = read_labels(targets, names)
    chosen = request.pick(labels, groups)
    return Split(reader.all(recordings, chosen.tolist()), labels[chosen], groups[chosen], names)


def _read_path(root: Path, request: Request, reader: _Reader) -> Split:
    with reading(root, _LAYOUT):
        root.stat()
    if source := only_source(root, find_recording_sets(root)):
        return source.read(request.served_by(source), reader.all)
    if request.sample and (loose := find_recordings(root)):
        return read_unlabelled(loose, request, reader.all)
    _refuse(root)


def _refuse(root: Path) -> NoReturn:
    if find_recordings(root):
        remedy = "its recordings have no labels; give each class a folder"
    elif find_sources(root) or find_pictures(root) or root.suffix.lower() in PICTURE_SUFFIXES:
        remedy = f"it holds pictures, and {NOT_FOR_EVENTS}"
    elif archives := archives_in(root):
        remedy = f"unpack {listing(archives)}"
    else:
        remedy = f"expected {_LAYOUT}"
    raise HwgenError(f"{root} holds no data set of recordings; {remedy}")
