"""Saving a run as it goes, and taking it up again. The file is a .npz of plain arrays, never a pickle."""

import hashlib
import json
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.inference.mcmc.chain import State
from bfexplorer.inference.mcmc.sampler import CHAINS, Position, Sampler
from bfexplorer.inference.mcmc.sweep import Draws, empty_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, Tree
from bfexplorer.likelihood.partials_model import PARAMETERS
from bfexplorer.models.priors import Priors
from bfexplorer.outputs import replacing
from bfexplorer.records import from_record, to_record

FORMAT = 1

_SAVE_SECONDS = 20.0
_COUNTS = ("sweeps", "stride", "round_start", "round_end", "crossing")


def stored_seed(path: Path) -> int | None:
    if not path.exists():
        return None
    with _reading(path) as (header, _):
        return int(header["settings"]["seed"][0])


@contextmanager
def saved_in(path: Path, sampler: Sampler) -> Iterator[None]:
    """Take up the run in `path`, if there is one. Save every so often, and however the enclosed work ends."""
    settings, saved_at = _settings(sampler), time.monotonic()
    if path.exists():
        sampler.position = _load(path, settings, sampler.target)
    path.parent.mkdir(parents=True, exist_ok=True)

    def save_if_due() -> None:
        nonlocal saved_at
        if sampler.position and time.monotonic() - saved_at > _SAVE_SECONDS:
            _save(path, settings, sampler.position)
            saved_at = time.monotonic()

    sampler.on_turn = save_if_due
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("The chains are saved: run the same command to resume.")
        raise
    finally:
        sampler.on_turn = lambda: None
        if sampler.position:
            _save(path, settings, sampler.position)


def _settings(sampler: Sampler) -> dict[str, Any]:
    target = sampler.target
    settings = {
        "data": [hashlib.sha256(gene.states.tobytes()).hexdigest() for gene in target.genes],
        "taxa": target.taxa,
        "model": str(target.model),
        "priors": to_record(target.priors),
        "treatment": target.treatment,
        "link": target.link,
        "seed": sampler.seed,
    }
    return json.loads(json.dumps(settings))


def _save(path: Path, settings: dict[str, Any], position: Position) -> None:
    header = {"format": FORMAT, "settings": settings} | {name: getattr(position, name) for name in _COUNTS}
    arrays: dict[str, Any] = {"header": np.array(json.dumps(header))}
    for name in ("across", "edge_of"):
        arrays[name] = np.array([getattr(state.tree, name) for state in position.states])
    for name in State._fields[1:]:
        arrays[name] = np.array([getattr(state, name) for state in position.states])
    for name in Draws._fields:
        arrays[f"drawn_{name}"] = np.array([getattr(trace, name) for trace in position.traces])
    with replacing(path) as file:
        np.savez(file, **arrays)


@contextmanager
def _reading(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            header = json.loads(str(arrays["header"]))
            if header["format"] > FORMAT:
                raise InputError(f"{path} was saved by a later bfexplorer. Upgrade to open it.")
            yield header, arrays
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or does not hold chains. Choose another folder.") from error


def _load(path: Path, settings: dict[str, Any], target: Target) -> Position:
    with _reading(path) as (header, arrays):
        priors = from_record(Priors, header["settings"]["priors"], "the saved priors")  # defaults fill in
        saved = header["settings"] | {"priors": to_record(priors)}
        if changed := [name for name in settings if saved[name] != settings[name]]:
            raise InputError(
                f"{path} holds a run with different {' and '.join(changed)}. Choose another folder."
            )
        sweeps, stride, start, end, crossing = (int(header[name]) for name in _COUNTS)
        _require(stride > 0 and 0 <= start <= sweeps <= end and start < end and stride.bit_count() == 1)

        def read(name: str, shape: tuple[int, ...], dtype: Any = float) -> NDArray:
            array = arrays[name]
            _require(array.shape == (CHAINS, *shape) and array.dtype == dtype and np.isfinite(array).all())
            return np.ascontiguousarray(array)

        taxa = target.taxa
        links = [read(name, (6 * taxa - 6,), np.int64) for name in ("across", "edge_of")]
        trees = [Tree(taxa, *pair) for pair in zip(*links, strict=True)]
        shapes = (target.edge_sets, target.edges), (target.rates,), (len(target.genes) + 1, PARAMETERS)
        parts = [read(name, shape) for name, shape in zip(State._fields[1:], shapes, strict=True)]
        drawn = [
            read(f"drawn_{name}", (sweeps // stride, *like.shape[1:]), like.dtype)
            for name, like in empty_draws(target, 0)._asdict().items()
        ]
        clades, children = drawn[0][..., CLADE], drawn[0][..., CHILD]
        _require(all(map(_is_tree, trees)) and np.all((clades > 0) & (clades >> (taxa - 1) == 0)))
        _require(np.all((children & clades == children) & (children < clades)))
        states = tuple(State(*each) for each in zip(trees, *parts, strict=True))
        return Position(
            states,
            tuple(Draws(*each) for each in zip(*drawn, strict=True)),
            sweeps,
            stride,
            start,
            end,
            bool(crossing),
        )


def _require(condition: Any) -> None:
    """Kernels check no bounds, so what they are given is checked here."""
    if not condition:
        raise ValueError("inconsistent chains")


def _is_tree(tree: Tree) -> bool:
    used = {*range(0, 3 * tree.taxa, 3), *range(3 * tree.taxa, len(tree.across))}
    edges: list[int] = []
    waiting = [0]
    while waiting and len(edges) < len(used):
        half = waiting.pop()
        other = int(tree.across[half])
        if other not in used or tree.across[other] != half or tree.edge_of[other] != tree.edge_of[half]:
            return False
        edges.append(int(tree.edge_of[half]))
        waiting += sorted(used & set(range(other - other % 3, other - other % 3 + 3)) - {other})
    return sorted(edges) == list(range(2 * tree.taxa - 3))
