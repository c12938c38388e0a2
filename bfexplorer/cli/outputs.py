"""The options that name what a command writes. `main` checks all that are declared here before any work."""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bfexplorer.errors import InputError
from bfexplorer.outputs import check_outputs, protecting

Default = str | Callable[[argparse.Namespace], str | None] | None


@dataclass(frozen=True)
class _Output:
    """One option. `kind` is "file", "folder" or "study"."""

    name: str
    kind: str
    default: Default = None
    suffixes: Sequence[str] = ()
    holds: Sequence[str] = ()


def add_output_file(
    parser: argparse.ArgumentParser,
    flag: str,
    help: str,
    *,
    suffixes: Sequence[str] = (),
    default: Default = None,
) -> None:
    """An option that names one file, to be written with `save_file(..., overwrite=arguments.overwrite)`.

    Args:
        suffixes: The endings that its name may have; any by default.
        default: Its name if the option is left out, or a function that finds that from the arguments.
    """
    name = parser.add_argument(flag, type=_path, metavar="FILE", help=help).dest
    _declare(parser, _Output(name, "file", default, suffixes=suffixes))


def add_output_folder(
    parser: argparse.ArgumentParser, flag: str, help: str, *, holds: Sequence[str], default: Default = None
) -> None:
    """An option that names a folder, to be filled with `save_files(..., overwrite=arguments.overwrite)`.

    Args:
        holds: The names of the files that may be written there, as glob patterns.
        default: As for `add_output_file`.
    """
    name = parser.add_argument(flag, type=_path, metavar="DIR", help=help).dest
    _declare(parser, _Output(name, "folder", default, holds=holds))


def add_study_folder(
    parser: argparse.ArgumentParser,
    help: str,
    *,
    flag: str = "--out",
    group: "argparse._ArgumentGroup | None" = None,
) -> None:
    """An option that names where work is saved as it goes. Work that is there is resumed, not replaced."""
    name = (group or parser).add_argument(flag, type=_path, metavar="DIR", help=help).dest
    _declare(parser, _Output(name, "study"))


@contextmanager
def checked_outputs(arguments: argparse.Namespace) -> Iterator[None]:
    """Check the command's outputs, and keep the enclosed work from replacing its inputs.

    Those are INPUT, and any file that another argument names, so a new option needs no declaring as one.
    """
    declared: Sequence[_Output] = getattr(arguments, "declared_outputs", ())
    files: list[Path] = []
    folders: list[Path] = []
    for output in declared:
        default = output.default(arguments) if callable(output.default) else output.default
        path = getattr(arguments, output.name) or (Path(default) if default else None)
        setattr(arguments, output.name, path)
        if path is None:
            continue
        if output.suffixes and path.suffix.lower() not in output.suffixes:
            raise InputError(f"The name {path} must end in {' or '.join(output.suffixes)}.")
        if output.kind == "file":
            files.append(path)
        elif not (output.kind == "study" and path.is_file()):  # a downloaded study resumes in its own file
            folders.append(path)
            for pattern in output.holds:
                files += sorted(path.glob(pattern)) if set(pattern) & set("*?[") else [path / pattern]
    names = {output.name for output in declared}
    others = [value for name, value in vars(arguments).items() if name not in names]
    with protecting([*getattr(arguments, "inputs", ()), *_files_named(others)]):
        check_outputs(files, folders=folders, overwrite=getattr(arguments, "overwrite", False))
        yield


def _declare(parser: argparse.ArgumentParser, output: _Output) -> None:
    parser.set_defaults(declared_outputs=(*(parser.get_default("declared_outputs") or ()), output))
    if output.kind != "study" and parser.get_default("overwrite") is None:
        parser.add_argument(
            "--overwrite", action="store_true", help="replace files that are there; never an input or a study"
        )


def _path(text: str) -> Path:
    if not text:  # an unset shell variable would otherwise mean this folder
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text).expanduser()


def _files_named(values: Sequence[object]) -> Iterator[str | Path]:
    for value in values:
        if isinstance(value, list):
            yield from _files_named(value)
        # Unlike Path's methods, these take any text, however long.
        elif isinstance(value, str | Path) and os.path.isfile(os.path.expanduser(value)):  # noqa: PTH111, PTH113
            yield value
