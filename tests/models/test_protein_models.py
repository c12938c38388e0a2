import numpy as np
import pytest

from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.amino_acids import observed_frequencies
from bfexplorer.models.substitution import SubstitutionModel, models_for

DNA, PROTEIN = Alphabet


@pytest.mark.parametrize(
    ("given", "spelled"),
    [
        ("lg+g4", "LG+G"),
        ("CPREV+G+F+I", "cpREV+F+I+G"),
        (" mtrev ", "mtREV"),
        ("WAG+G8+C10", "WAG+C10+G8"),
        ("hky85+G+I", "HKY+I+G"),
    ],
)
def test_a_model_has_one_spelling(given, spelled):
    assert str(SubstitutionModel.parse(given)) == spelled
    assert SubstitutionModel.parse(spelled) == SubstitutionModel.parse(given)


@pytest.mark.parametrize("name", ["", "K80", "LG+", "LG+G+G", "LG+I+I", "LG+C20+F", "LG+C60", "LG+R4", "C20"])
def test_an_unknown_model_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"Unknown substitution model.*cpREV"):
        SubstitutionModel.parse(name)


def test_a_model_for_the_other_alphabet_is_refused():
    with pytest.raises(InputError, match="is for protein models"):
        SubstitutionModel.parse("GTR+C20")
    with pytest.raises(InputError, match="model for DNA, and these genes are protein"):
        models_for("GTR+G", {PROTEIN})
    with pytest.raises(InputError, match="model for protein, and these genes are DNA"):
        models_for("LG", {DNA})
    assert str(models_for("WAG", {DNA, PROTEIN})) == "GTR+G,WAG"


def test_observed_frequencies_share_out_ambiguity_and_ignore_gaps():
    states = np.array([[PROTEIN.states[symbol] for symbol in row] for row in ("NDBA", "----")], np.uint8)
    found = dict(zip(PROTEIN.letters, observed_frequencies(states, [3, 1, 4, 2]), strict=True))
    assert (found["N"], found["D"], found["A"]) == pytest.approx((0.6, 0.2, 0.2))
    assert 0 < found["W"] < 1e-9
    assert observed_frequencies(states[1:]) == pytest.approx([0.05] * 20)
