"""Wrong input is explained, and input past a limit is refused."""

import bz2
import gzip
import zipfile

import pytest
from gene_files import (
    BOTH,
    ONE,
    OTHER_FORMATS,
    TAXA,
    TWO,
    fasta,
    matrix,
    nexus,
    phylip,
    read,
    refused,
    tarred,
    zipped,
)

from bfexplorer.data import archives, limits

WRITERS = {
    "fasta": fasta,
    "phylip": phylip,
    "phylip wrapped": lambda rows: phylip(
        {name: f"{dna[:5]}\n{dna[5:]}" for name, dna in rows.items()}
    ).replace("4 13", "4 12"),
    "nexus": lambda rows: nexus(rows, ""),
    "nexus interleaved": lambda rows: nexus(rows, "", form="datatype=dna interleave"),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("sequence", ["ACGTACG", "ACGTACGTACG", "ACGTACGTACGTAC"])
def test_unequal_lengths(form, sequence):
    refused(
        WRITERS[form](ONE | {"Pan": sequence}), "one.txt", "not aligned", "Pan", f"has {len(sequence)}", "12"
    )


def test_a_short_row_does_not_swallow_a_name_made_of_bases():
    refused(nexus({"A": "ACGT", "B": "AC", "C": "ACGT", "D": "ACGT"}, ""), "not aligned", "B (line 7) has 2")


def test_other_data_types():
    refused(nexus(dict.fromkeys(TAXA, "01"), "", form="datatype=standard"), "standard", "not DNA or protein")


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("symbol", "E+7é")
def test_a_stray_symbol(form, symbol):
    refused(WRITERS[form](ONE | {"Pan": f"AC{symbol}TACGAACGT"}), "Pan", repr(symbol), "site 3")


def test_a_dot_is_not_guessed_at():
    refused(fasta(ONE).replace("-", "."), "Gorilla", "gap or a match")
    refused(phylip(ONE | {"Homo": "AC.TACGTACGT"}), "first sequence")


@pytest.mark.parametrize(
    "form, first, second",
    [("fasta", 3, 7), ("phylip", 3, 5), ("nexus", 7, 9), ("nexus interleaved", 7, 9)],
)
def test_one_name_twice(form, first, second):
    refused(WRITERS[form](ONE).replace("Pongo", "Pan"), "named Pan", f"line {first} and line {second}")


def test_line_numbers_count_the_lines_in_comments():
    refused(nexus(ONE, "").replace("Gorilla", "[a\nb]Gorilla").replace("Pongo", "Pan"), "line 7 and line 10")


@pytest.mark.parametrize(
    "text, phrases",
    [
        (nexus().replace("ntax=4", "ntax=5"), ("5 taxa", "4 sequences")),
        (nexus().replace("ntax=4", "ntax=3"), ("3 taxa", "4 sequences")),
        (nexus().replace("nchar=18", "nchar=20"), ("20 sites", "18")),
        (nexus().replace("nchar=18", "nchar=200"), ("200 sites", "18")),
        (nexus().replace("nchar=18", "nchar=15"), ("15 sites", "18")),
        (
            nexus(form="interleave", body=matrix(ONE) + matrix(TWO)).replace("ntax=4", "ntax=5"),
            ("5 taxa", "4 seq"),
        ),
        (phylip(ONE).replace("4 12", "5 12"), ("5 taxa", "4 sequences")),
        (phylip(ONE).replace("4 12", "3 12"), ("3 taxa", "4 sequences")),
        (phylip(ONE).replace("4 12", "4 15"), ("15 sites", "12")),
        *(
            (
                phylip(dict(zip("abcd", ONE.values(), strict=True))).replace("4 12", f"4 {sites}"),
                (f"{sites} sites", "12"),
            )
            for sites in range(1, 12)
        ),
        (nexus()[:130], ("cut off",)),
        (nexus().replace("matrix", "[matrix"), ("line 5", "comment")),
        (nexus().replace("Pan", "'Pan"), ("line 7", "quote")),
        (nexus().replace("nchar=18", "nchar=many"), ("whole number",)),
        (nexus().replace("end;", "end", 1), ("line 11", "';'")),
        (nexus().replace("begin sets;", "begin sets"), ("';'",)),
        (nexus(form="datatype=dna transpose"), ("transpose",)),
        (fasta(ONE).replace("Pan", ""), ("line 3", "no name")),
        (fasta(dict.fromkeys(TAXA, "")), ("no sequence data",)),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_files_at_odds_with_themselves(text, phrases):
    refused(text, "one.txt", *phrases)


def test_too_few_declared_sites_do_not_turn_bases_into_strict_names():
    text = phylip({f"taxon_0{number}": dna.lower() for number, dna in enumerate(ONE.values())})
    refused(text.replace("4 12", "4 11"), "11 sites are declared", "have 12")


def test_phylip_that_reads_two_ways():
    refused("4 5\n" + "".join(f"{name} AC\n" for name in "ACGTRYSW"), "more than one way")


def test_locus_names_in_headers():
    files = {
        f"{len(gene)}.fa": fasta({f"{name}_{gene}": dna for name, dna in ONE.items()})
        for gene in ("coi", "cytb")
    }
    refused(files, "share almost no taxon names", "Homo_coi", "Homo_cytb", "--names")


@pytest.mark.parametrize(
    "data, kind",
    [
        (zipped({"word/document.xml": "<w/>"}), "Word"),
        (zipped({"xl/workbook.xml": "<w/>"}), "Excel"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Word or Excel"),
        (b"{\\rtf1\\ansi >Homo\\par ACGT}", "RTF"),
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"%PDF-1.7", "PDF"),
        (bytes(range(256)), "binary"),
        (fasta(ONE).replace("Pan", "Pan\0"), "binary"),
        (b"7z\xbc\xaf\x27\x1c\0", "7-Zip archive. Unpack it"),
        (b"<!DOCTYPE html>", "web page"),
        (b"CLUSTAL W", "no sequence data"),
        (b">P1;Homo\nits gene\nMKL*", "PIR"),
        (b"xread 4 2\na ACGT", "TNT"),
        (b"PileUp\n MSF: 4 Type: N", "MSF"),
        (b"(a,b,(c,d));", "tree file"),
        (b"ACGT\nACGT", "line 1"),
        (zipped({"one.fa": fasta(ONE)})[:60], "damaged"),
        (gzip.compress(fasta(ONE).encode())[:-9], "damaged"),
        (zipped({"one.fa": fasta(ONE)}, zipfile.ZIP_BZIP2), "Unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_of_other_kinds(data, kind):
    refused(data, "one.txt", kind)


def test_three_taxa():
    refused(fasta({name: ONE[name] for name in TAXA[:3]}), "3 taxa", "only one topology")


def test_limit_on_genes():
    rows = dict.fromkeys(TAXA, "A" * 5001)
    sets = [f"charset g{site} = {site};" for site in range(1, 5002)]
    assert len(read(nexus(rows, f"begin sets; {''.join(sets[:-1])} end;")).genes) == 5000
    refused(nexus(rows, f"begin sets; {''.join(sets)} end;"), "limit of 5,000 genes")
    refused(phylip(TWO) * 5001, "limit of 5,000 genes")


def test_limits_on_taxa_and_cells():
    many = {f"t{number}": "A" for number in range(limits.MAX_TAXA)}
    for write in WRITERS["fasta"], WRITERS["phylip"], WRITERS["nexus"]:
        refused(write(many | {"more": "A"}), "limit of 10,000 taxa")
    long = dict.fromkeys(list(many)[:4], "A" * 50_000)
    refused({"many.fa": fasta(many), "long.fa": fasta(long)}, "limit of 400,000,000 cells")


def test_huge_declared_sizes_take_no_memory():
    refused(nexus().replace("nchar=18", "nchar=999999999999"), "999999999999 sites")
    refused(phylip(ONE).replace("4 12", "4 999999999999"), "999999999999 sites")


def test_endless_junk_is_refused_early():
    refused(nexus(blocks="a;" * 100_001), "limit of 100,000 commands")
    refused(phylip(ONE) + "A\n" * 10**6, "lines follow")


def test_limits_on_nesting():
    refused(
        zipped({"b": zipped({"c": zipped({"d": zipped({"e.fa": fasta(ONE)})})})}),
        "limit of 3 nested archives",
    )
    refused(nexus(blocks="[" * 10_000 + "]" * 10_000 + "begin sets; end;"), "limit of 20")
    chain = [f"charset s{level} = s{level + 1} s{level + 1};" for level in range(2000)] + [
        "charset s2000 = 1-3;"
    ]
    refused(nexus(blocks=f"begin sets; {''.join(chain)} end;"), "limit of 20 levels")


def test_limit_on_size_counts_unpacked_bytes(monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    half = fasta(dict.fromkeys(BOTH, "A" * 150_000)).encode()
    assert read(gzip.compress(half)).genes[0].sites == 150_000
    for files in (
        half * 2,
        gzip.compress(half * 2),
        zipped({"a.fa": half, "b.fa": half}),
        {"a.gz": gzip.compress(half), "b.zip": zipped({"b.gz": gzip.compress(half)})},
    ):
        refused(files, "limit of 1 MB")


def test_limits_hold_for_every_format(monkeypatch):
    many = {f"t{number}": "ACGTACGT" for number in range(limits.MAX_TAXA + 20)}
    for write in OTHER_FORMATS.values():
        refused(write(many), "limit of 10,000 taxa")
    refused(OTHER_FORMATS["pyrad"](TWO) * 5001, "limit of 5,000 genes")
    refused("CLUSTAL\n" + "a ACGT\n" * 10**6, "limit of 5 MB")
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    refused(bz2.compress(tarred({"a.fa": "A" * 2**21})), "limit of 1 MB")
