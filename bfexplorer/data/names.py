"""Names of taxa and genes: matching them, listing them, and making them fit for other programs."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from bfexplorer.errors import InputError

# MrBayes or IQ-TREE reads these as commands where a name should be.
_RESERVED = ("all", "none", "begin", "end", "endblock", "matrix", "default", "remainder")


def name_key(name: str) -> str:
    """What the spellings of one name share: `Homo_sapiens` is `Homo sapiens`, however accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())


def folded_key(name: str) -> str:
    """The same, with letter case ignored too."""
    return name_key(name).casefold()


def without_accents(name: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))


def shown(text: str) -> str:
    """A user's text, short and printable enough for a message."""
    return "".join(char if char.isprintable() else " " for char in text[:60]) + "..." * (len(text) > 60)


def listing(names: Iterable[str], most: int = 8, word: Callable[[str], str] = shown) -> str:
    items = list(names)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(word, items[:most])) + more


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def name_list(wanted: str | Iterable[str]) -> list[str]:
    """Names given as a sequence, or as one string with commas."""
    if isinstance(wanted, str):
        return [name.strip() for name in wanted.split(",") if name.strip()]
    return list(wanted)


def find_names(wanted: str | Iterable[str], names: Sequence[str], kind: str) -> list[int]:
    """Where each wanted name is. An exact spelling wins; failing that, case and underscores are ignored.

    Failing that too, a gene may go without the extensions that its file gathered, as petD for petD.fa.aln.
    """
    exact = {name: index for index, name in enumerate(names)}
    loose: dict[str, list[int]] = {}
    stems: dict[str, list[int]] = {}
    for index, key in enumerate(map(folded_key, names)):
        loose.setdefault(key, []).append(index)
        if kind == "gene":
            stems.setdefault(key.partition(".")[0], []).append(index)
    found = []
    for name in name_list(wanted):
        key = folded_key(name)
        matches = [exact[name]] if name in exact else loose.get(key) or stems.get(key, [])
        if len(matches) != 1:
            close = [names[index] for index in matches] or difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {listing(close)}? " if close else ""
            raise InputError(f"There is no {kind} named {shown(name)}. {hint}Choose from {listing(names)}.")
        found += matches
    if not found:
        raise InputError(f"Choose at least one {kind}.")
    return list(dict.fromkeys(found))


def told_apart(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with `_2`, `_3` and so on after any that repeats an earlier one in any letter case."""
    originals = list(names)
    taken = {name.casefold() for name in originals}
    uses = dict.fromkeys(reserved, 1)
    distinct = []
    for name in originals:
        key = name.casefold()
        number = uses.get(key, 0) + 1
        while number > 1 and f"{key}_{number}" in taken:
            number += 1
        uses[key] = number
        distinct.append(f"{name}_{number}" if number > 1 else name)
        taken.add(distinct[-1].casefold())
    return distinct


def plain_names(names: Iterable[str], kind: str) -> list[str]:
    """Distinct names of ASCII letters, digits and underscores, since MrBayes and IQ-TREE take no others."""
    plain = []
    for number, name in enumerate(names, start=1):
        word = re.sub(r"[^A-Za-z0-9_]+", "_", without_accents(name)).strip("_")[:80]
        plain.append(word if word[:1].isalpha() else f"{kind}_{word or number}")
    return told_apart(plain, _RESERVED)
