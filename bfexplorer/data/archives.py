"""Unpacking zip, tar, gzip, bzip2 and xz in memory, within the limits."""

import bz2
import gzip
import io
import lzma
import math
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any

from bfexplorer.data.limits import MAX_ARCHIVE_NESTING, MAX_BYTES, MAX_FILES, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.text import Source, decoded, media_type
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")
_ZIP, _TAR = "application/zip", "application/x-tar"
_COMPRESSED: dict[str, Callable[[io.BytesIO], Any]] = {
    "application/gzip": gzip.open,
    "application/x-bzip2": bz2.open,
    "application/x-xz": lzma.open,
}
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError, OverflowError),
)


def is_clutter(name: str) -> bool:
    """Whether an operating system or an editor left this file."""
    return name.endswith("~") or any(
        (part.startswith((".", "~$")) and part != "..") or part.lower() in _CLUTTER
        for part in PurePosixPath(name.replace("\\", "/")).parts
    )


def natural_order(name: str) -> str:
    """A sort key that puts gene2 before gene10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def check_size(size: int, where: str) -> None:
    check_limit(
        math.ceil(size / 2**20), MAX_BYTES // 2**20, "MB, once unpacked", where, "Use fewer genes or taxa."
    )


class Unpacker:
    """Keeps count of files and bytes, so that the limits hold for all inputs together."""

    def __init__(self) -> None:
        self.files = self.text_bytes = self.archive_bytes = 0

    def unpack(self, name: str, stream: IO[bytes], found: bool, depth: int = 0) -> Iterator[Source]:
        """The file itself, or every file in it."""
        data = self._read(stream, name)
        kind = media_type(data)
        if kind not in (_ZIP, _TAR, *_COMPRESSED):
            self.text_bytes += len(data)
            source = decoded(name, data, found)
            del data  # up to 200 MB that the parser can use
            yield source
            return
        self.archive_bytes += len(data)
        check_size(self.archive_bytes, f"With {name}, the input")
        check_limit(depth + 1, MAX_ARCHIVE_NESTING, "nested archives", name, "Unpack it first.")
        try:
            if decompress := _COMPRESSED.get(kind):
                yield from self.unpack(name, decompress(io.BytesIO(data)), found, depth + 1)
            else:
                yield from (self._unzip if kind == _ZIP else self._untar)(name, data, found, depth)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{name} is a damaged or locked archive ({shown(str(error))}). Make it again."
            ) from None

    def _read(self, stream: IO[bytes], name: str) -> bytes:
        content = io.BytesIO()
        while chunk := stream.read(2**20):
            content.write(chunk)
            check_size(self.text_bytes + content.tell(), f"With {name}, the input")
            checkpoint()
        self.files += 1
        check_limit(self.files, MAX_FILES, "files", "The input")
        return content.getvalue()

    def _unzip(self, name: str, data: bytes, found: bool, depth: int) -> Iterator[Source]:
        # Counted by their signature, since merely listing millions of entries would exhaust memory.
        check_limit(data.count(b"PK\x01\x02"), MAX_FILES, "files", name)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [
                member
                for member in archive.infolist()
                if not member.filename.endswith("/") and not is_clutter(member.filename)
            ]
            if not members:
                yield Source(name, foreign="an empty zip file", found=found)
            check_size(self.text_bytes + sum(member.file_size for member in members), name)
            for member in sorted(members, key=lambda member: natural_order(member.filename)):
                inner = f"{name}/{member.filename}"
                # zipfile expands the other methods without bound before it looks at the stated size.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(
                        f"{inner} is not compressed the standard way (deflate). Unpack it first."
                    )
                with archive.open(member) as stream:
                    yield from self.unpack(inner, stream, True, depth + 1)

    def _untar(self, name: str, data: bytes, found: bool, depth: int) -> Iterator[Source]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            members = []
            for count, member in enumerate(archive, start=1):
                check_limit(count, MAX_FILES, "files", name)
                if not member.isdir() and not is_clutter(member.name):
                    members.append(member)
            # tarfile takes a damaged header for the end of the archive, and would lose the files after it.
            if set(data[archive.offset : archive.offset + tarfile.BLOCKSIZE]) != {0}:
                raise tarfile.ReadError("it ends too soon")
            if not members:
                yield Source(name, foreign="an empty tar file", found=found)
            check_size(self.text_bytes + sum(member.size for member in members), name)
            for member in sorted(members, key=lambda member: natural_order(member.name)):
                inner = f"{name}/{member.name.removeprefix('./')}"
                if member.isfile() and (stream := archive.extractfile(member)):
                    yield from self.unpack(inner, stream, True, depth + 1)
                else:
                    yield Source(inner, foreign="a link, not the file itself", found=True)
