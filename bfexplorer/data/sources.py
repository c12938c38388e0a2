"""From paths or uploads to the files they hold: folders walked, and archives unpacked in memory."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from bfexplorer.data.limits import MAX_ARCHIVE_NESTING, MAX_BYTES, MAX_FILES, check_limit
from bfexplorer.data.names import shown
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Upload = tuple[str, bytes | str]  # a file's name and content; browsers send some text files as str
File = PathLike | Upload | bytes

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")
_SIGNATURES = {
    b"{\\rtf": "an RTF document",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file",
    b"%PDF": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
}
_OFFICE_MEMBERS = {
    "word/document.xml": "a Word document",
    "xl/workbook.xml": "an Excel workbook",
    "content.xml": "an OpenDocument file",
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Source:
    """One file. If it is not text, `foreign` says what it is; `found` means it was in a folder or zip."""

    name: str
    text: str = ""
    foreign: str = ""
    found: bool = False

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(re.sub(r"(?i)(?<=[^/])\.gz$", "", self.name.replace("\\", "/")))

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def lines(self) -> Iterator[tuple[int, str]]:
        return numbered_lines(self.text)


def numbered_lines(
    text: str, line: int = 1, start: int = 0, end: int | None = None
) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, one at a time. A CR stands for a line break inside a removed comment."""
    for count, match in enumerate(
        re.compile(r"[^\n]+").finditer(text, start, len(text) if end is None else end)
    ):
        line += text.count("\n", start, match.start())
        start, content = match.end(), match[0]
        if not content.isspace():
            yield line, content
        line += content.count("\r")
        if count % 50_000 == 0:
            checkpoint()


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
            files.setdefault(member.resolve(), (member, member != path))
    unpacker = _Unpacker()
    _check_size(sum(path.stat().st_size for path in files if path.is_file()), "The input")
    for path, found in files.values():
        try:
            with path.open("rb") as stream:
                yield from unpacker.unpack(str(path), unpacker.read(stream, str(path)), found)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def from_uploads(files: Iterable[Upload]) -> Iterator[Source]:
    """Every file in these uploads. A name is only a label: nothing on disk is opened."""
    uploads = [
        (name, data.encode(errors="replace") if isinstance(data, str) else data) for name, data in files
    ]
    _check_size(sum(len(data) for _, data in uploads), "The upload")
    unpacker = _Unpacker()
    for name, data in uploads:
        if len(uploads) == 1 or not _is_clutter(name.replace("\\", "/").rpartition("/")[2]):
            yield from unpacker.unpack(name, unpacker.read(io.BytesIO(data), name), False)


def from_file(file: File) -> Source:
    """The one file that a path, an upload or bytes hold."""
    if isinstance(file, bytes):
        file = ("The file", file)
    first, *others = islice(from_uploads([file]) if isinstance(file, tuple) else from_paths(file), 2)
    if others:
        raise InputError(f"Give one file, not several: there are {first.name} and {others[0].name}.")
    return first


def _walk(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        paths = (Path(parent, name) for name in names if not _is_clutter(name))
        found += [path for path in paths if path.is_file() or not path.exists()]  # a broken link is an error
        check_limit(len(found), MAX_FILES, "files", str(folder))
    return sorted(found, key=lambda path: _natural_order(path.as_posix()))


def _is_clutter(name: str) -> bool:
    """Whether an operating system or an editor left this file."""
    return name.endswith("~") or any(
        (part.startswith((".", "~$")) and part != "..") or part.lower() in _CLUTTER
        for part in PurePosixPath(name).parts
    )


def _natural_order(name: str) -> str:
    """A sort key that puts gene2 before gene10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def _check_size(size: int, where: str) -> None:
    check_limit(-(-size // 2**20), MAX_BYTES // 2**20, "MB, once unpacked", where, "Use fewer genes or taxa.")


class _Unpacker:
    """Keeps count of files and bytes, so that the limits hold for all inputs together."""

    def __init__(self) -> None:
        self.files = self.text_bytes = self.archive_bytes = 0

    def read(self, stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
        content = io.BytesIO()
        while chunk := stream.read(2**20):
            content.write(chunk)
            _check_size(self.text_bytes + content.tell(), f"With {name}, the input")
            checkpoint()
        self.files += 1
        check_limit(self.files, MAX_FILES, "files", "The input")
        return content.getvalue()

    def unpack(self, name: str, data: bytes, found: bool, depth: int = 0) -> Iterator[Source]:
        if not data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")):
            self.text_bytes += len(data)
            source = _decoded(name, data, found)
            del data  # up to 200 MB that the parser can use
            yield source
            return
        self.archive_bytes += len(data)
        _check_size(self.archive_bytes, f"With {name}, the input")
        check_limit(depth + 1, MAX_ARCHIVE_NESTING, "nested archives", name, "Unpack it first.")
        try:
            if data.startswith(b"PK"):
                yield from self._unzip(name, data, found, depth)
            else:
                stream = gzip.GzipFile(fileobj=io.BytesIO(data))
                yield from self.unpack(name, self.read(stream, name), found, depth + 1)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{name} is a damaged or locked archive ({shown(str(error))}). Make it again."
            ) from None

    def _unzip(self, name: str, data: bytes, found: bool, depth: int) -> Iterator[Source]:
        # Counted by their signature, since merely listing millions of entries would exhaust memory.
        check_limit(data.count(b"PK\x01\x02"), MAX_FILES, "files", name)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if office := sorted(_OFFICE_MEMBERS.keys() & set(archive.namelist())):
                yield Source(name, foreign=_OFFICE_MEMBERS[office[0]], found=found)
                return
            members = [
                member
                for member in archive.infolist()
                if not member.filename.endswith("/") and not _is_clutter(member.filename.replace("\\", "/"))
            ]
            if not members:
                yield Source(name, foreign="an empty zip file", found=found)
            _check_size(self.text_bytes + sum(member.file_size for member in members), name)
            for member in sorted(members, key=lambda member: _natural_order(member.filename)):
                inner = f"{name}/{member.filename}"
                # zipfile expands the other methods without bound before it looks at the stated size.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(
                        f"{inner} is not compressed the standard way (deflate). Unpack it first."
                    )
                with archive.open(member) as stream:
                    yield from self.unpack(inner, self.read(stream, inner), True, depth + 1)


def _decoded(name: str, data: bytes, found: bool) -> Source:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return Source(name, foreign=kind, found=found)
    if data[257:262] == b"ustar" and data[262:263] in b"\0 " and b"\0" in data[:257]:
        return Source(name, foreign="a tar archive", found=found)
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    try:
        # The wrapper turns CRLF and CR into LF.
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read() if encoding else "\0"
    except UnicodeError:
        return Source(name, foreign="not text in UTF-8, UTF-16 or Windows-1252", found=found)
    if "\0" in text:
        return Source(name, foreign="a binary file", found=found)
    text = text.replace("\ufeff", "")  # files joined end to end keep their byte order marks
    return Source(name, text, "" if text and not text.isspace() else "an empty file", found)
