import numpy as np

from bfexplorer.plots.labels import short_labels


def test_long_names_keep_the_part_that_differs():
    names = [f"my_ENSGALG0000000{number}.macse_DNA_gb" for number in (1362, 5016, 5017)]
    labels = short_labels([*names, "rbcL"])
    assert [label.strip("…")[-4:] for label in labels] == ["1362", "5016", "5017", "rbcL"]


def test_different_names_get_different_short_labels():
    rng = np.random.default_rng(1)
    for _ in range(300):
        words = ["a", "b", "_", "1", "a_long_shared_word_"]
        names = list({"".join(rng.choice(words, rng.integers(1, 9))) for _ in range(12)})
        labels = short_labels(names)
        assert len(set(labels)) == len(names)
        assert max(map(len, labels)) <= 14
