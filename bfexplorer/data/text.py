"""One input file as text, or as the kind of thing that it is instead."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import chardet

from bfexplorer.progress import checkpoint

Lines = Iterator[tuple[int, str]]

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SIGNATURES = {
    b"{\\rtf": "an RTF document",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file",
    b"%PDF": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
}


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


def decoded(name: str, data: bytes, found: bool) -> Source:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return Source(name, foreign=kind, found=found)
    guess = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    if not guess["encoding"] or "\0" in (text := data.decode(guess["encoding"], errors="replace")):
        return Source(name, foreign="a binary file, not text in UTF-8, UTF-16 or Windows-1252", found=found)
    # Files joined end to end keep their byte order marks.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    return Source(name, text, "" if text and not text.isspace() else "an empty file", found)
