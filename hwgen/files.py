"""The cache folder, and writing files so that neither a kill nor a second command spoils them.

All locks are the operating system's, so they end with their process.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

import platformdirs

from hwgen.errors import HwgenError

_SCRATCH_PREFIX, _LOCK, _WORK = ".hwgen-", "lock", "work"


def cache_folder(purpose: str) -> Path:
    """The folder for one kind of cached file, under `HWGEN_CACHE` or the user's cache."""
    folder = Path(os.environ.get("HWGEN_CACHE") or platformdirs.user_cache_dir("hwgen")) / purpose
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def tool_path() -> str:
    """`PATH`, and then the folder into which `make simulators` installs."""
    installed = Path.home() / ".cache" / "hwgen-simulators" / "bin"
    return os.pathsep.join([*os.get_exec_path(), str(installed)])


def cache_entry(purpose: str, inputs: object) -> Path:
    """A path in the cache that is named after the `repr` of `inputs`."""
    return cache_folder(purpose) / hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]


@contextmanager
def exclusive(entry: Path, waiting: str) -> Iterator[None]:
    """Wait for others that work on a cache's `entry`, and show `waiting` if that takes a while."""
    from filelock import FileLock, Timeout

    from hwgen.progress import step

    lock = FileLock(entry.with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        with step(waiting):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def owning(folder: Path) -> AbstractContextManager[None]:
    """Take turns with other commands that write to `folder`. The lock is kept in the cache."""
    entry = cache_entry("outputs", str(folder.resolve()))
    return exclusive(entry, f"waiting for another command that writes to {folder}")


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder. If a kill leaves it behind, the next one in `parent` removes it."""
    from filelock import FileLock

    with ExitStack() as stack:
        own = Path(tempfile.mkdtemp(dir=parent, prefix=_SCRATCH_PREFIX))
        stack.callback(shutil.rmtree, own, ignore_errors=True)
        _remove_abandoned(own)
        stack.enter_context(FileLock(own / _LOCK))
        stack.callback(shutil.rmtree, own / _WORK, ignore_errors=True)
        (own / _WORK).mkdir()
        yield own / _WORK


def _remove_abandoned(own: Path) -> None:
    """Of the folders beside `own`. A link, or another user's folder, has another mode or owner."""
    from filelock import FileLock

    stamp = attrgetter("st_mode", "st_uid")
    for folder in list(own.parent.glob(f"{_SCRATCH_PREFIX}*")):
        with suppress(OSError):
            alike = stamp(folder.lstat()) == stamp(own.lstat())
            if alike and {path.name for path in folder.iterdir()} == {_LOCK, _WORK}:
                # An owner makes `_WORK` once it holds the lock, so a free lock means it is gone.
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder / _WORK, ignore_errors=True)
                shutil.rmtree(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as scratch:
        draft = scratch / path.name
        yield draft
        draft.replace(path)


def check_writable(path: Path, *inputs: Path | str | None) -> None:
    """Fail before a long run if `replacing(path)` cannot succeed, or would lose an input."""
    if path.resolve() in (Path(source).resolve() for source in inputs if source):
        raise HwgenError(f"{path} is one of this command's inputs; name another file to write")
    if path.is_dir():
        raise HwgenError(f"{path} is a folder; name a file to write")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise HwgenError(f"cannot write {path}: {folder} is not a writable folder")
