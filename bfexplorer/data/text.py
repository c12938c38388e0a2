"""One input file as text, or as the kind of thing that it is instead."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import chardet

from bfexplorer.progress import checkpoint

Lines = Iterator[tuple[int, str]]

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# What to call a file that is not text, by a word in its media type.
_KINDS = {
    "wordprocessingml": "a Word document",
    "spreadsheetml": "an Excel workbook",
    "opendocument": "an OpenDocument file",
    "pdf": "a PDF document",
    "image": "an image",
    "7z": "a 7-Zip archive",
    "rar": "a RAR archive",
    "zstd": "a Zstandard archive",
}
_BINARY = "a binary file, such as an old Word or Excel file, and not text in UTF-8, UTF-16 or Windows-1252"


@dataclass(frozen=True)
class Source:
    """One file. If it is not text, `foreign` says what it is; `found` means it was in a folder or zip."""

    name: str
    text: str = ""
    foreign: str = ""
    found: bool = False

    @property
    def path(self) -> PurePosixPath:
        return file_path(self.name)

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def lines(self) -> Lines:
        return numbered_lines(self.text)


def file_path(name: str) -> PurePosixPath:
    """A file's name as a path, as it would be once unpacked."""
    return PurePosixPath(re.sub(r"(?i)(?<=[^/])\.(gz|bz2|xz)$", "", name.replace("\\", "/")))


def numbered_lines(text: str, line: int = 1, start: int = 0, end: int | None = None) -> Lines:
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


def media_type(data: bytes) -> str:
    # UTF-16 is no candidate, since a small gzip file can pass for it.
    return chardet.detect(data[:4096], include_encodings=["ascii", "utf-8", "cp1252"])["mime_type"] or ""


def decoded(name: str, data: bytes, found: bool) -> Source:
    guess = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    text = guess["encoding"] and io.TextIOWrapper(io.BytesIO(data), guess["encoding"], "replace").read()
    if text is None or "\0" in text:
        kind = next((kind for word, kind in _KINDS.items() if word in media_type(data)), _BINARY)
        return Source(name, foreign=kind, found=found)
    text = text.replace("\ufeff", "")  # files joined end to end keep their byte order marks
    if text.startswith("{\\rtf"):
        return Source(name, foreign="an RTF document", found=found)
    return Source(name, text, "" if text and not text.isspace() else "an empty file", found)
