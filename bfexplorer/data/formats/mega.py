"""Reading MEGA's format, with its genes and domains."""

import re
from dataclasses import dataclass
from itertools import pairwise

from bfexplorer.data.alignment import Alignment, Row, build_alignment
from bfexplorer.data.formats.data_types import alphabet_of
from bfexplorer.data.limits import MAX_COMMANDS, MAX_SITE_SETS, MAX_TAXA, check_limit
from bfexplorer.data.names import shown
from bfexplorer.data.site_sets import Definition, Partition
from bfexplorer.data.symbols import squeeze
from bfexplorer.data.text import Source
from bfexplorer.errors import InputError

_COMMENT = re.compile(r'\[[^\[\]]*+\]|"[^"]*+"')
_PIECE = re.compile(r"!(?P<command>[^;]*+)|#[^\S\n]*+(?P<name>[^\s#]*+)|(?P<symbols>[^!#;]++)")
_SETTING = re.compile(r"(?<!\w)(\w++)\s*+=\s*+(\S++)")


@dataclass(frozen=True)
class _Domain:
    start: int
    gene: str
    settings: dict[str, str]


def is_mega(text: str) -> bool:
    return bool(re.match(r"(?i)\s*+#mega\b", text))


def read_mega(source: Source) -> list[Alignment]:
    text = re.sub(r"(?i)#mega\b(\s*+title\b[^\n]*+)?", _line_breaks, source.text, count=1)
    rows: dict[str, Row] = {}
    options: dict[str, str] = {}
    domains: list[_Domain] = []
    row, line, commands = None, 1, 0
    for piece in _PIECE.finditer(_COMMENT.sub(_line_breaks, text)):
        if piece["name"] is not None:
            name = re.sub(r"_?\{[^{}]*+\}$", "", piece["name"])  # its group
            row = rows.setdefault(name, Row(name, line))
            check_limit(len(rows), MAX_TAXA, "taxa", source.name)
        elif piece["symbols"] and row:
            row.symbols += squeeze(piece["symbols"])
        elif command := piece["command"]:
            check_limit(commands := commands + 1, MAX_COMMANDS, "commands", source.name)
            settings = {key.lower(): value for key, value in _SETTING.findall(command)}
            if re.match(r"(?i)\s*+format", command):
                options |= settings
            elif re.match(r"(?i)\s*+(gene|domain)", command):
                within = domains[-1].gene if any("gene" in domain.settings for domain in domains[:2]) else ""
                gene = settings.get("gene") or within or settings.get("domain", "")
                domains.append(_Domain(len(row.symbols) if row else 0, gene, settings))
                check_limit(len(domains), MAX_SITE_SETS, "site sets", source.name)
        line += piece[0].count("\n")
    data_type = options.get("datatype", "")
    if data_type and not alphabet_of(data_type):
        raise InputError(f"{source.name} is a MEGA file of {shown(data_type)} data. Export the alignment.")
    alignment = build_alignment(
        source.path.stem,
        list(rows.values()),
        source,
        missing=options.get("missing", ""),
        gap=options.get("indel", ""),
        match=options.get("identical") or options.get("matchchar", "."),
    )
    if data_type:
        alignment.label(data_type)
    _add_domains(alignment, domains)
    return [alignment]


def _line_breaks(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def _add_domains(alignment: Alignment, domains: list[_Domain]) -> None:
    genes: dict[str, list[str]] = {}
    codons: dict[str, list[str]] = {label: [] for label in "N123"}
    for domain, following in pairwise([*domains, _Domain(alignment.sites, "", {})]):
        first, last = domain.start + 1, following.start
        kind, start = domain.settings.get("property", "").lower(), domain.settings.get("codonstart", "")
        if first > last or kind == "domainend" or not domain.gene:
            continue
        genes.setdefault(domain.gene, []).append(f"{first}-{last}")
        if kind in ("noncoding", "intron"):
            codons["N"].append(f"{first}-{last}")
            continue
        for site in range(first, min(first + 3, last + 1)):
            position = (site - first - {"2": 1, "3": 2}.get(start, 0)) % 3 + 1
            codons[str(position)].append(f"{site}-{last}\\3")
    if len(genes) > 1:
        for name, ranges in genes.items():
            alignment.sets.add_charset(Definition(name, tuple(ranges), alignment.file))
    if any(domain.settings.keys() & {"property", "codonstart"} for domain in domains):
        subsets = (Definition(label, tuple(ranges), alignment.file) for label, ranges in codons.items())
        alignment.sets.codons = Partition("of its domains", tuple(subsets))
