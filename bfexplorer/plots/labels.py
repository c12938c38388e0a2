"""Names short enough to draw, and still different from each other."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

CHARACTERS = 14


def short_labels(names: Sequence[str], most: int = CHARACTERS) -> list[str]:
    """Long names lose what they all share, and then their middle. Any left alike show where they differ."""
    long = list(dict.fromkeys(name for name in names if len(name) > most))
    labels = _shortened(long, most)
    return [labels.get(name, name) for name in names]


def _shortened(names: list[str], most: int) -> dict[str, str]:
    start = end = 0
    if len(names) > 1:
        start, end = _shared_length(names), _shared_length([name[::-1] for name in names])
    alike = defaultdict(list)
    for name in names:
        core = name[start : len(name) - end]
        alike[_without_middle("…" * bool(start) + core + "…" * bool(end) if core else name, most)].append(
            name
        )
    labels = {}
    for label, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = label
        elif len(group) < len(names):
            labels |= _shortened(group, most)
        else:
            first = max(0, len(_common_start(group)) - 2)
            labels |= {name: f"…{name[first : first + most - 2]}…" for name in group}
    # Names can differ in more places than a label has room for.
    taken: dict[str, int] = defaultdict(int)
    for name, label in labels.items():
        taken[label] += 1
        labels[name] = label if taken[label] == 1 else f"{label[: most - 4]}…#{taken[label]}"
    return labels


def _shared_length(names: list[str]) -> int:
    """How much of their common start can go without cutting a word, or failing that a number, in two."""
    shared = _common_start(names)
    words = re.match(r".*[\W_]", shared)
    return len(words[0]) if words and len(shared) - len(words[0]) < 6 else max(0, len(shared) - 3)


def _common_start(names: list[str]) -> str:
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False)))


def _without_middle(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
