"""Real data can take minutes, so a visitor's chains wait in a private folder, for Resume and for download."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bfexplorer.data.exports.writing import zip_files


class KeptChains:
    """Those of one analysis. The folder goes when another replaces it, or the visitor leaves."""

    def __init__(self) -> None:
        self._analysis: object = None
        self._folder: TemporaryDirectory[str] | None = None

    def folder_for(self, *analysis: object) -> Path:
        if self._folder is None or analysis != self._analysis:
            self._analysis = analysis
            self._folder = TemporaryDirectory(prefix="bfexplorer-", ignore_cleanup_errors=True)
        return Path(self._folder.name)

    def zipped(self) -> bytes:
        if self._folder is None:
            return zip_files({})
        root = Path(self._folder.name)
        paths = sorted(path for path in root.rglob("*") if path.suffix in (".p", ".t", ".tre"))
        return zip_files({path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths})
