"""Names that never meet in one gene and are probably one taxon."""

import re
from collections import Counter
from collections.abc import Mapping

from bfexplorer.data.names import shown, without_accents
from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint

_NEIGHBOURS = 30  # compared with each name, in alphabetical order and in the order of their endings
_CUT = 9  # strict PHYLIP leaves ten letters, or nine and a space
_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_LATIN_ENDING = re.compile(r"(us|um|a|is|e|ii|i|ae)$")
_ROMAN = re.compile(r"[ivx]+")


class NearNamesError(InputError):
    """`pairs` holds the names that are probably one taxon, each as (rarer, commoner)."""

    pairs: tuple[tuple[str, str], ...] = ()


def near_pairs(genes_of: Mapping[str, int]) -> list[tuple[str, str]]:
    """The pairs of names that look alike and share no gene, given each name's genes as a bit mask."""
    words = {name: _words(name) for name in genes_of}
    pairs = set()
    for direction in (1, -1):
        order = sorted(genes_of, key=lambda name: "".join(words[name])[::direction])
        for index, name in enumerate(order):
            checkpoint()
            for other in order[index + 1 : index + 1 + _NEIGHBOURS]:
                if not genes_of[name] & genes_of[other]:
                    short, long = sorted((name, other), key=lambda each: (len("".join(words[each])), each))
                    if _alike(words[short], words[long], cut=len(short) >= _CUT):
                        rarer = genes_of[short].bit_count() < genes_of[long].bit_count()
                        pairs.add((short, long) if rarer else (long, short))
    # In a series such as taxona, taxonb and taxonc, the last letter is a label.
    series = Counter(name[:-1] for name in genes_of)
    return sorted((a, b) for a, b in pairs if a[:-1] != b[:-1] or series[a[:-1]] < 3)


def near_names_error(pairs: list[tuple[str, str]], file_of: Mapping[str, str]) -> NearNamesError:
    listed = "; ".join(
        " and ".join(f"{shown(name)} ({file_of[name]})" for name in pair) for pair in pairs[:20]
    )
    more = f"; and {len(pairs) - 20:,} more pairs" * (len(pairs) > 20)
    error = NearNamesError(
        f"These names never meet in one gene, and each pair is probably one taxon: {listed}{more}. To join "
        "them, correct the files or give a table of names (--names) with a line for each, such as "
        f"'{shown(pairs[0][0])}, {shown(pairs[0][1])}'. If they are different taxa, choose to keep near "
        "names apart (--keep-apart)."
    )
    error.pairs = tuple(pairs)
    return error


def _words(name: str) -> list[str]:
    """Runs of letters or digits, in lower case and without accents. `taxonB2` has three."""
    return [word.casefold() for word in _WORD.findall(without_accents(name[:200]))]


def _alike(short: list[str], long: list[str], *, cut: bool) -> bool:
    first, second = "".join(short), "".join(long)
    if len(first) < 2:
        return False
    if first == second:  # only the punctuation differs
        return list(filter(str.isdigit, short)) == list(filter(str.isdigit, long))
    for tag in (
        long[len(short) :] * (long[: len(short)] == short),
        long[: -len(short)] * (long[-len(short) :] == short),
    ):
        if tag:  # a small number tells individuals apart, but a long one is a voucher's
            return not all(word.isdigit() and len(word) < 3 for word in tag)
    if second.startswith(first) and not first[-1].isdigit():
        numeral = _ROMAN.fullmatch(long[-1]) and len(short) == len(long)
        if not numeral and (cut or (len(short[-1]) >= 3 and (len(first) >= 8 or len(short) > 1))):
            return True
    if len(short) != len(long):
        return len(first) >= 8 and (first + second).isalpha() and _edits(first, second) == 1
    differing = [index for index in range(len(short)) if short[index] != long[index]]
    if len(differing) > (2 if len(first) >= 10 else 1):
        return False
    return all(_misspelt(short, long, index) for index in differing)


def _misspelt(short: list[str], long: list[str], index: int) -> bool:
    one, other = sorted((short[index], long[index]), key=len)
    if not (one + other).isalpha() or _ROMAN.fullmatch(one + other):
        return False
    if index == 0 and other.startswith(one) and any(len(word) > 3 and word.isalpha() for word in short[1:2]):
        return True  # the genus is abbreviated
    if len("".join(long)) < 5 or len(other) < 4:
        return False
    if index and len(one) > 3 and _LATIN_ENDING.sub("", one) == _LATIN_ENDING.sub("", other):
        return True
    return _edits(one, other) <= 1 + (len(other) >= 10)


def _edits(one: str, other: str) -> int:
    """How many letters must be added, dropped, changed or swapped; 3 stands for any more than 2."""
    if abs(len(one) - len(other)) > 2 or len(set(one) ^ set(other)) > 4:
        return 3
    before: list[int] = []
    above = list(range(len(other) + 1))
    for i, letter in enumerate(one, start=1):
        row = [i]
        for j, rival in enumerate(other, start=1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (letter != rival)))
            if i > 1 and j > 1 and letter == other[j - 2] and rival == one[i - 2]:
                row[j] = min(row[j], before[j - 2] + 1)
        if min(row) > 2:
            return 3
        before, above = above, row
    return min(above[-1], 3)
