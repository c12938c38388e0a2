"""The parts of a sequence's header: a name, the gene, an accession number and a description."""

import re
from collections import Counter
from collections.abc import Callable, Container
from itertools import takewhile

from bfexplorer.data.formats.nexus_syntax import QUOTED, unquote

_FIRST_WORD = re.compile(rf"{QUOTED}|\S*+")
_SEPARATORS = " \t_|-.:,;/@#="
_ACCESSION = re.compile(
    r"(?<![^\W_])\(?(?:gi\|\d+\|)?(?:(?:gb|emb|dbj|ref|lcl)\|)?"
    r"(?:[A-Z]{1,3}_?\d{5,9}|(?:NZ_)?[A-Z]{4,6}\d{8,11})(?:[._]\d(?!\d))?(?:[:/]c?\d+-\d+)?\)?(?![^\W_])"
)
# The words with which GenBank's definition lines go on after the organism.
_SPECIMEN = r"voucher|isolate|strain|clone|haplotype|cultivar|specimen|culture|bio-material"
_DESCRIPTION = re.compile(
    rf"(?:{_SPECIMEN}|genes?|genom\w+|mitochondri\w+|chloroplast|plastid|nuclear|internal|external|small|large"
    r"|cytochrome|ribosomal|ribulose\S*|\w+ase|partial|complete|elongation|recombination|histone|subunit"
    r"|putative|hypothetical|protein|sequence|length|from|for|reversed|[a-z]{2,3}[A-Z]\S*|\S*RNA)\b"
)
_STATISTIC = re.compile(r"[=|]|_hits?\b|\bbp\b")  # as assemblers and trimmers add
_SPECIES = re.compile(
    r"[A-Z][a-z]*+\.? (?:sp\.?(?: nov\.)?(?: (?![a-z]{2}|\d+S\b)\S++)?"
    r"|(?:(?:cf|aff|nr)\.? |[x\xd7] )?[a-z][-a-z]++"
    r"(?: (?:subsp|ssp|var|f)\.? [-a-z]++)?)(?![^\s,])"
)


def first_word(header: str) -> str:
    return unquote(next(_FIRST_WORD.finditer(header))[0])


def unquoted(header: str) -> str:
    """The whole header, or the part of it that is quoted."""
    return first_word(header) if re.match(QUOTED, header) else " ".join(header.split())


def is_accession(name: str) -> bool:
    return bool(_ACCESSION.fullmatch(name.rstrip("|")))


def without_accession(header: str) -> str:
    if not (match := _ACCESSION.search(header)):
        return header
    before, after = header[: match.start()], header[match.end() :]
    rest = before.rstrip(_SEPARATORS) + after if before else after.lstrip(_SEPARATORS)
    if not before and " " not in rest:  # a definition line with underscores for its spaces
        rest = _species(rest.replace("_", " "), False).replace(" ", "_")
    return re.sub(r"^(UNVERIFIED|PREDICTED|TPA\w*): *", "", rest).rstrip("|") or header


def without_shared_end(headers: list[str]) -> list[str]:
    """The headers without the last words that all of them have, which describe the gene."""
    from_the_end = zip(*(header.split()[:0:-1] for header in headers), strict=False)
    shared = list(takewhile(lambda words: len(set(words)) == 1, from_the_end))
    if not shared or len(headers) < 2:
        return headers
    return [" ".join(header.split()[: -len(shared)]) for header in headers]


def are_species_names(headers: list[str]) -> bool:
    """Whether the headers that have spaces are mostly species names."""
    uses = Counter(header for header in headers if " " in header)
    parts = [header.split() for header in uses]
    genera = {words[0] for words in parts}
    if 2 * len({words[1] for words in parts}) <= len(genera):  # as in `Human cytb`, `Mouse cytb`
        return any(words[1] in ("sp", "sp.", "cf.", "aff.") for words in parts)
    binomials = [header for header in uses if _SPECIES.match(header)]
    return 2 * sum(not _DESCRIPTION.match(header.split()[1]) for header in binomials) > len(uses)


def first_words_join_names(headers: list[str]) -> bool:
    """Whether most headers recur whole from gene to gene, so that two with one first word are two taxa."""
    uses = Counter(headers)
    spaced = [header.split(" ", 1) for header in uses if " " in header]
    names = Counter(
        word for word, rest in spaced if not (_DESCRIPTION.match(rest) or _STATISTIC.search(rest))
    )
    recurring = {first_word(header) for header, count in uses.items() if count > 1}
    return max(names.values(), default=0) > 1 and 2 * len(recurring) >= len(set(map(first_word, uses)))


def species(headers: list[str], records: bool) -> list[str]:
    """Each header's species, and specimen if there are several. GenBank `records` always say more."""
    # A third word that many species have describes the gene, and is no subspecies.
    thirds = Counter(words[2] for words in {tuple(header.split()[:3]) for header in headers} if words[2:])
    common = {word for word, count in thirds.items() if count > 2}
    names = [_species(header, records, common) for header in headers]
    uses = Counter(names)
    specimens = (re.search(rf"\b(?:{_SPECIMEN}) [^\s,]+", header) for header in headers)
    return [
        f"{name} {specimen[0]}" if uses[name] > 1 and specimen else name
        for name, specimen in zip(names, specimens, strict=True)
    ]


def _species(header: str, record: bool, common: Container[str] = ()) -> str:
    if not (match := _SPECIES.match(header)):
        return header
    name, rest = match[0], header[match.end() :].strip(", ")
    # Zoologists write a subspecies with no rank before it.
    third = re.match(r"[a-z]{2,}(us|um|a|is|i|ae|ns|or|x)(?: |$)", rest)
    if third and third[0].strip() not in common and not _DESCRIPTION.match(rest):
        name, rest = f"{name} {third[0].strip()}", rest[third.end() :]
    return name if record or _DESCRIPTION.match(rest) else header


def without_gene_at_start(headers: list[str], gene: str) -> list[str]:
    """As phyluce writes them: `uce-12_Alnus_nova`."""
    return _without_tag(headers, _names_gene(gene))


def without_gene_at_end(headers: list[str], gene: str) -> list[str]:
    """As HybPiper writes them: `Alnus_nova-4501`, perhaps with a description after a space."""
    names_gene = _names_gene(gene)

    def without(names: list[str]) -> list[str]:
        backwards = _without_tag([name[::-1] for name in names], lambda word: names_gene(word[::-1]))
        return [name[::-1] for name in backwards]

    parts = [header.partition(" ") for header in without(headers)]
    first = without([word for word, _, _ in parts])
    return [word + space + rest for word, (_, space, rest) in zip(first, parts, strict=True)]


def _names_gene(gene: str) -> Callable[[str], bool]:
    words = {*re.findall(r"[^\W_]+", gene.casefold()), *re.findall(r"[^\W\d_]{3,}", gene.casefold())}
    numbers = {number.lstrip("0") for number in re.findall(r"\d+", gene)}

    def names_gene(word: str) -> bool:
        number = re.fullmatch(r"(?i)(?:gene|locus|uce|g|l)?0*(\d+)", word)
        inside = len(word) > 3 and any(each.startswith(word.casefold()) for each in words)
        return inside or word.casefold() in words or bool(number and number[1] in numbers)

    return names_gene


def _without_tag(headers: list[str], names_gene: Callable[[str], bool]) -> list[str]:
    """The headers without the words that most of them begin with, up to the last word that names the gene."""
    tag = ""
    # What most of the headers begin with, the middle one in alphabetical order begins with.
    middle = sorted(headers)[len(headers) // 2]
    for word in re.finditer(r"([^\W_]++)[\W_]++(?=.)", middle[:200]):
        start = middle[: word.end()]
        if 2 * sum(header.startswith(start) for header in headers) <= len(headers):
            break
        tag = start if names_gene(word[1]) else tag
    return [header.removeprefix(tag) or header for header in headers]
