import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bfexplorer as bf
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE

GENES = bf.read_genes(Path(__file__).parents[1] / "data" / "six_three.nex")


def engine_of(gene_set, seed=1, **options):
    return ImportanceEngine(gene_set, model=bf.SubstitutionModel(), priors=bf.Priors(), seed=seed, **options)


def fitted_alone(gene_set, name):
    engine = engine_of(gene_set.select(genes=[name]))
    return engine.evidence((SEPARATE,), Precision(0.1)).genes[0], engine.snapshot(0)


@pytest.fixture(scope="module")
def fits():
    return [fitted_alone(GENES, name) for name in GENES.names]


def test_a_gene_does_not_depend_on_its_name_its_place_or_the_others(fits):
    renamed = replace(GENES, genes=(GENES.genes[2], replace(GENES.genes[0], name="other")))
    engine = engine_of(renamed)
    assert engine.evidence((SEPARATE,), Precision(0.1), [1]).genes[0].estimate == fits[0][0].estimate
    assert engine.snapshot(1) == fits[0][1]


def test_a_snapshot_gives_its_gene_back_without_sampling(fits):
    engine = engine_of(GENES, snapshots=[snapshot for _, snapshot in fits])
    for gene, (evidence, snapshot) in enumerate(fits):
        (found,) = engine.evidence((SEPARATE,), Precision(0.1), [gene]).genes
        assert (found.estimate, found.tree) == (evidence.estimate, evidence.tree)
        assert engine.snapshot(gene) == snapshot


def test_sampling_goes_on_alike_from_fresh_and_loaded_snapshots(fits):
    fresh = [snapshot for _, snapshot in fits[:2]] + [None]
    one, other = (
        engine_of(GENES, snapshots=each).evidence(MODELS[1:], Precision(0.03)).models
        for each in (fresh, json.loads(json.dumps(fresh, allow_nan=False)))
    )
    assert one == other
    for name, expected in {"hetero": -4561.00, "separate": -4566.94}.items():
        assert abs(one[name].log_ml - expected) < 0.06 + 3 * one[name].se <= 0.15


@pytest.mark.parametrize(
    "change",
    [
        {"digest": "0"},
        {"cells": []},
        {"cells": [105], "log_ml": [0.0], "variance": [0.0]},
        {"cells": [1, 1], "log_ml": [0.0, 0.0], "variance": [0.0, 0.0]},
        {"cells": [1], "log_ml": [float("nan")], "variance": [0.0]},
        {"cells": [1], "log_ml": [0.0], "variance": [-1.0]},
        {"variance": [0.0]},
        {"mode": [0.1]},
        {"mode": [0.9] * 18},
        {"multimodal": "yes"},
    ],
)
def test_a_damaged_snapshot_is_refused_by_name(fits, change):
    with pytest.raises(bf.InputError, match=GENES.names[0]):
        engine_of(GENES, snapshots=[fits[0][1] | change, None, None])


def test_copies_of_a_gene_have_true_errors():
    pair = bf.read_genes(Path(__file__).parents[1] / "data" / "four_pair.nex")
    copies = replace(pair, genes=tuple(replace(pair.genes[0], name=name) for name in "abcd"))
    found = []
    for seed in range(40):
        engine = engine_of(copies, seed)
        evidence = engine.evidence(MODELS[1:], Precision(0.1))
        found.append([evidence.models[SEPARATE].log_ml, evidence.models[SEPARATE].se])
    values, errors = np.transpose(found)
    assert 0.6 < values.std(ddof=1) / errors.mean() < 1.35  # taken as independent, they would give 2
    batched = engine.topology_tests([[0]], [[1]], Precision(1.0))[0]
    direct = engine.evidence((HETERO, SEPARATE), Precision(1.0), [0, 1]).log_bf[HETERO, SEPARATE]
    assert batched.log_bf == pytest.approx(direct.log_bf, abs=0.01)
