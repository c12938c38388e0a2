"""From paths or uploads to the files that they hold."""

import io
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NoReturn

from bfexplorer.data.archives import Unpacker, check_size, is_clutter, natural_order
from bfexplorer.data.limits import MAX_FILES, check_limit
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError
from bfexplorer.outputs import files_under

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Upload = tuple[str, bytes | str]  # a file's name and content; browsers send some text files as str
File = PathLike | Upload | bytes


def from_paths(inputs: Paths) -> Iterator[Source]:
    """Every file in these files, folders and archives."""
    files: dict[Path, tuple[Path, bool]] = {}
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        path = Path(given).expanduser()
        if not path.exists():
            raise InputError(f"There is no file or folder named {path}.")
        members = _walk(path) if path.is_dir() else [path]
        if not members:
            raise InputError(f"The folder {path} holds no files.")
        for member in members:
            files.setdefault(Path(os.path.realpath(member)), (member, member != path))
    unpacker = Unpacker()
    check_size(sum(path.stat().st_size for path in files if path.is_file()), "The input")
    for path, found in files.values():
        try:
            with path.open("rb") as stream:
                yield from unpacker.unpack(str(path), stream, found)
        except OSError as error:
            _unreadable(error, path)


def from_uploads(files: Iterable[Upload]) -> Iterator[Source]:
    """Every file in these uploads. Several are read as their zip would be. Nothing on disk is opened."""
    uploads = [
        (name, data.encode(errors="replace") if isinstance(data, str) else data) for name, data in files
    ]
    check_size(sum(len(data) for _, data in uploads), "The upload")
    if all("/" in name for name, _ in uploads):  # a folder, which a browser lists in any order
        uploads.sort(key=lambda upload: natural_order(upload[0]))
    unpacker, several = Unpacker(), len(uploads) > 1
    for name, data in uploads:
        if not (several and is_clutter(name)):
            yield from unpacker.unpack(name, io.BytesIO(data), several)


def from_file(file: File) -> Source:
    """The one file that a path, an upload or bytes hold."""
    if isinstance(file, bytes):
        file = ("The file", file)
    first, *others = islice(from_uploads([file]) if isinstance(file, tuple) else from_paths(file), 2)
    if others:
        raise InputError(f"Give one file, not several: there are {first.name} and {others[0].name}.")
    return first


def _walk(folder: Path) -> list[Path]:
    paths = files_under(folder, is_clutter, _unreadable)
    # A broken link is kept, to be an error.
    found = list(islice((path for path in paths if path.is_file() or not path.exists()), MAX_FILES + 1))
    check_limit(len(found), MAX_FILES, "files", str(folder))
    return sorted(found, key=lambda path: natural_order(path.as_posix()))


def _unreadable(error: OSError, path: Path | None = None) -> NoReturn:
    raise InputError(f"{path or error.filename} cannot be read: {error.strerror}.") from None
