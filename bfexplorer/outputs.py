"""The one rule for every file that bfexplorer writes.

A file is replaced only when that is asked for, and an input or a saved study never is. It appears whole or
not at all.
"""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from bfexplorer.errors import InputError

Location = str | os.PathLike[str]

_STUDY_NAMES = ("*.sqlite", "*.sqlite-journal", "chains.npz")
_SQLITE_HEADER = b"SQLite format 3\0"
# Reading passes over these in a folder, so an earlier report there is no input.
_NEVER_READ = (".html", ".svg", ".pdf")

_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


def save_file(path: Location, content: str | bytes, *, overwrite: bool = False) -> Path:
    """Write one file, and any folders that lead to it.

    Args:
        path: Where to write.
        content: Bytes, or text to be written as UTF-8 with its line ends unchanged.
        overwrite: Replace a file that is there and holds something else.

    Returns:
        The path written.
    """
    return save_files({Path(path).name: content}, Path(path).parent, overwrite=overwrite)[0]


def save_files(files: Mapping[str, str | bytes], folder: Location, *, overwrite: bool = False) -> list[Path]:
    """Write files into a folder. If one would be lost, none is written.

    Args:
        files: Each file's name, and its text or bytes.
        folder: It is made if it is missing.
        overwrite: Replace files that are there and hold something else. A saved study is never replaced.

    Returns:
        The paths written.
    """
    contents = {
        Path(folder, name).expanduser(): content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    changed = [path for path, data in contents.items() if not (path.is_file() and path.read_bytes() == data)]
    check_outputs(changed, overwrite=overwrite)
    for path in changed:
        with replacing(path) as file:
            file.write(contents[path])
    return list(contents)


def check_outputs(
    files: Iterable[Location], *, folders: Iterable[Location] = (), overwrite: bool = False
) -> None:
    """Raise an InputError unless all of these may be written. Nothing is created.

    Args:
        files: The files that some work will write.
        folders: The folders that it will write in.
        overwrite: Whether files that are there may be replaced.
    """
    paths = [path for each in files if not _is_stream(path := Path(each).expanduser())]
    places = [_real(Path(each).expanduser()) for each in folders] + [_real(path).parent for path in paths]
    # Without case, as macOS and Windows compare names.
    taken = {str(each).casefold() for place in places for each in (place, *place.parents)}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if (name := str(_real(path)).casefold()) in taken:
            raise InputError(f"Two outputs would be written to {path}. Give each its own name.")
        taken.add(name)
        if _is_study(path):
            raise InputError(f"{path} is where a study is saved, and is never replaced. Choose another name.")
    for place in set(places):
        _check_writable(place)
    _check_replaceable([path for path in paths if path.exists()], overwrite)


@contextmanager
def protecting(inputs: Iterable[Location]) -> Iterator[None]:
    """Let the enclosed work replace none of these files, nor any that is read from these folders."""
    token = _inputs.set((*_inputs.get(), *(Path(each).expanduser() for each in inputs)))
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. The caller has checked that it may."""
    if _is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    path = _real(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        with unfinished.open("xb") as file:
            if path.exists():
                shutil.copymode(path, unfinished)
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def files_under(
    folder: Path,
    skip: Callable[[str], bool] = lambda name: False,
    onerror: Callable[[OSError], None] | None = None,
) -> Iterator[Path]:
    """The files in a folder, and in those that it holds or links to, but for any name to `skip`."""
    seen = set(_real(folder).parents)  # so that no link leads back up, or round in a circle
    for parent, folders, names in os.walk(folder, onerror=onerror, followlinks=True):
        seen.add(_real(Path(parent)))
        folders[:] = [name for name in folders if not skip(name) and _real(Path(parent, name)) not in seen]
        yield from (Path(parent, name) for name in names if not skip(name))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, holds nothing to lose and must not be renamed over."""
    return path.is_fifo() or path.is_char_device()


def _is_study(path: Path) -> bool:
    names = {path.name.lower(), _real(path).name.lower()}
    if any(Path(name).match(pattern) for name in names for pattern in _STUDY_NAMES):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:  # a download may have been renamed
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _check_writable(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so nothing can be written inside it. Name a folder.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {nearest}: {error.strerror}.") from None


def _check_replaceable(existing: list[Path], overwrite: bool) -> None:
    if not existing:
        return
    inputs = set(map(_identity, _input_files()))
    for path in existing:
        if _identity(path) in inputs:
            raise InputError(f"{path} is an input, and is never replaced. Write somewhere else.")
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Write somewhere else.")
    if not overwrite:
        others = f" and {len(existing) - 1} more are" if existing[1:] else " is"
        raise InputError(
            f"{existing[0]}{others} already there. "
            "Write somewhere else, or add --overwrite (overwrite=True in Python)."
        )


def _input_files() -> Iterator[Path]:
    for given in _inputs.get():
        inside = (each for each in files_under(given) if each.suffix.lower() not in _NEVER_READ)
        yield from filter(Path.is_file, inside if given.is_dir() else [given])


def _identity(path: Path) -> tuple[int, int]:
    """The same for a file under any of its names and links."""
    status = path.stat()
    return status.st_dev, status.st_ino
