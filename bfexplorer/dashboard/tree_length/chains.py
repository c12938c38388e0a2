"""The files that chains leave in a visitor's locker, for download."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from bfexplorer.data.exports.writing import zip_files

SAMPLES = "samples.zip"


def sample_files(root: Path, folders: Iterable[str]) -> dict[str, Callable[[], bytes]]:
    """An answer's `files`: a zip of the trees and parameters in these folders, unless they have expired."""
    paths = [
        path
        for folder in folders
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in (".p", ".t", ".tre")
    ]
    return {SAMPLES: partial(_zipped, root, paths)} if paths else {}


def _zipped(root: Path, paths: list[Path]) -> bytes:
    return zip_files({path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths})
