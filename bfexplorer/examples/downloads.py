"""Public alignments, fetched on request. They belong to their authors, so only checksums are kept."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bfexplorer.data.sources import PathLike
from bfexplorer.errors import InputError

SERVER = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class PublicFile:
    """A file in a GitHub repository, pinned by commit and checksum."""

    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        return f"{SERVER}/{self.repository}/{self.commit}/{self.path}"

    def locate(self, folder: PathLike | None = None) -> Path:
        """The file in `folder` or its subfolders; with no folder, in the cache, downloaded once."""
        return self._download() if folder is None else self._find(Path(folder).expanduser())

    def _find(self, folder: Path) -> Path:
        copies = sorted(folder.rglob(self.name))
        for path in copies:
            data = path.read_bytes()
            # Git on Windows changes line endings.
            if self.sha256 in (
                hashlib.sha256(each).hexdigest() for each in (data, data.replace(b"\r\n", b"\n"))
            ):
                return path
        problem = (
            f"{copies[0]} is not the published file" if copies else f"There is no {self.name} in {folder}"
        )
        raise InputError(f"{problem}. Save it from {self.url}")

    def _download(self) -> Path:
        import pooch

        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        try:
            return Path(
                pooch.retrieve(self.url, self.sha256, self.name, cache_folder(), downloader=downloader)
            )
        except OSError as error:  # which the errors of `requests` are too
            raise InputError(
                f"{self.name} could not be downloaded ({type(error).__name__}): this computer may be "
                f"offline. Try again online, or save {self.url} in a folder and give that folder."
            ) from error
        except ValueError as error:
            raise InputError(
                f"The download of {self.name} does not match its checksum, and was discarded. Try again, "
                f"or save {self.url} in a folder and give that folder."
            ) from error


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("bfexplorer") / "examples"
