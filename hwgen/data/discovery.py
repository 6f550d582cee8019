"""Finding the data sets under a path, mostly from the names of files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from hwgen.data.checks import MAX_DEPTH, MAX_FILES, MAX_FOLDERS, listing
from hwgen.data.event_files import NUMPY_SUFFIXES, is_recording
from hwgen.data.folders import ClassFolders, Pictures
from hwgen.data.gtsrb import TEST_TABLE, TRAIN_TABLE, Gtsrb
from hwgen.data.idx import Idx, idx_files
from hwgen.data.images import PICTURE_SUFFIXES
from hwgen.data.npz import Npz
from hwgen.data.split import Source, split_named
from hwgen.errors import HwgenError

Tree = dict[Path, list[str]]
Found = TypeVar("Found", bound=Source)

_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar")
_STRAY = {"__macosx", "__pycache__", "@eadir", "lost+found"}


def find_sources(root: Path) -> list[Source]:
    """Every data set of images at or below `root`."""
    if not root.is_dir():
        return [Npz(root)] if _is_image_npz(root) else []
    tree = _walk(root)
    sources: list[Source] = []
    pictures = _pictures(tree)
    for folder, names in tree.items():
        archives = (folder / name for name in names if name.lower().endswith(".npz"))
        sources += map(Npz, filter(_is_image_npz, archives))
        if files := idx_files(names):
            sources.append(Idx(folder, files))
    if gtsrb := _gtsrb(tree, pictures):
        sources.append(gtsrb)
        for folder in gtsrb.train_folders + gtsrb.test_folders:
            del pictures[folder]
    sources += _class_folders(root, pictures)
    # A lone class folder may be a real class that sits deeper than the others, so it gives way
    # only to another format.
    whole = [source for source in sources if source.looks_whole()]
    if any(isinstance(source, ClassFolders) for source in whole):
        return [s for s in sources if s in whole or isinstance(s, ClassFolders)]
    return whole or sources


def find_pictures(root: Path) -> Pictures:
    """The pictures at or below `root`, or only those of its training folder if it has one."""
    return _for_training(_pictures(_walk(root))) if root.is_dir() else {}


def find_recording_sets(root: Path) -> list[ClassFolders]:
    """Every data set of recordings at or below `root`."""
    return _class_folders(root, _recordings(_walk(root))) if root.is_dir() else []


def find_recordings(root: Path) -> Pictures:
    """As `find_pictures`, but `root` may itself be a recording."""
    if root.is_dir():
        return _for_training(_recordings(_walk(root)))
    return {root.parent: [root.name]} if is_recording(root) else {}


def holds_recordings(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a recording, or a folder whose data is recordings rather than images.

    Either kind may have strays of the other, so the commoner one counts.
    """
    root = Path(path).expanduser()
    if not root.is_dir():
        return root.is_file() and is_recording(root)
    tree = _walk(root)
    recordings, pictures = (sum(map(len, of(tree).values())) for of in (_recordings, _pictures))
    return recordings > pictures + len(archives_in(root)) and not any(
        source.looks_whole() and not isinstance(source, ClassFolders)
        for source in find_sources(root)
    )


def only_source(root: Path, sources: Sequence[Found]) -> Found | None:
    if len(sources) > 1:
        places = listing(sorted(source.path for source in sources))
        raise HwgenError(f"{root} holds several data sets: {places}; pass a path that has only one")
    return sources[0] if sources else None


def names_at(root: Path) -> list[str]:
    return sorted(path.name for path in root.iterdir()) if root.is_dir() else [root.name]


def archives_in(root: Path) -> list[str]:
    return [name for name in names_at(root) if name.lower().endswith(_ARCHIVES)]


def _is_image_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and not is_recording(path)


def _for_training(files: Pictures) -> Pictures:
    train = {path: names for path, names in files.items() if split_named(path.name) == "train"}
    return train or files


def _recordings(tree: Tree) -> Pictures:
    def among(if_damaged: bool) -> Pictures:
        return {
            folder: found
            for folder, names in tree.items()
            if (found := [n for n in names if is_recording(folder / n, if_damaged=if_damaged)])
        }

    # Among recordings in NumPy's files, a damaged one must be reported rather than skipped.
    intact = among(False)
    in_numpy = any(n.lower().endswith(NUMPY_SUFFIXES) for names in intact.values() for n in names)
    return among(True) if in_numpy else intact


def _pictures(tree: Tree) -> Pictures:
    return {
        folder: found
        for folder, names in tree.items()
        if (found := [name for name in names if name.lower().endswith(PICTURE_SUFFIXES)])
    }


def _walk(root: Path) -> Tree:
    def refuse(error: OSError) -> NoReturn:
        raise HwgenError(f"cannot list {error.filename} ({error.strerror}); it must be readable")

    def visible(names: list[str]) -> list[str]:
        kept = (name for name in names if name[0] != "." and name.lower() not in _STRAY)
        return sorted(kept, key=lambda name: (name.lower(), name))

    tree: Tree = {}
    count = 0
    for top, children, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(top)
        children[:] = visible(children) if len(folder.parts) - len(root.parts) < MAX_DEPTH else []
        tree[folder] = visible(files)
        count += len(files)
        if count > MAX_FILES or len(tree) > MAX_FOLDERS:
            raise HwgenError(
                f"{root} holds more than {MAX_FILES:,} files or {MAX_FOLDERS:,} folders; "
                "pass the folder of one data set"
            )
    return tree


def _gtsrb(tree: Tree, pictures: Pictures) -> Gtsrb | None:
    # A class folder that lost its table still belongs, so that it is reported and not skipped.
    parents = {f.parent for f in pictures if any(map(TRAIN_TABLE.fullmatch, tree[f]))}
    train = [f for f in pictures if f.parent in parents and f.name.isdecimal()]
    test = [f for f in pictures if f.resolve().as_posix().lower().endswith("/final_test/images")]
    if not train and not test:
        return None
    tables = [f / n for f, names in tree.items() for n in names if n.lower() == TEST_TABLE.lower()]
    common = os.path.commonpath([*train, *test, *(table.parent for table in tables)])
    return Gtsrb(Path(common), train, test, tables)


def _class_folders(root: Path, pictures: Pictures) -> list[ClassFolders]:
    # A picture beside class folders, such as a preview, does not make their parent a class.
    ancestors = {parent for folder in pictures for parent in folder.parents} | {root}
    by_parent: dict[Path, Pictures] = {}
    for folder, names in pictures.items():
        if folder not in ancestors:
            by_parent.setdefault(folder.parent, {})[folder] = names
    sets: dict[Path, dict[str, Pictures]] = {}
    for parent, classes in by_parent.items():
        if parent != root and (split := split_named(parent.name)):
            sets.setdefault(parent.parent, {})[split] = classes
    for parent, classes in by_parent.items():
        is_split = parent != root and split_named(parent.name)
        # Loose pictures in train/ and test/ have no labels, but one class may be called "train".
        unlabelled = all(split_named(folder.name) for folder in classes)
        if not is_split and not unlabelled:
            sets.setdefault(parent, {"train": classes, "test": classes})
    return [ClassFolders(path, splits) for path, splits in sets.items()]
