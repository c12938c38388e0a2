"""One small data set, and plain ways to write it, for the tests of readers and writers."""

import io
import tarfile
import zipfile

import pytest

from bfexplorer.data.reading import read_uploaded_genes
from bfexplorer.errors import InputError

TAXA = ("Homo", "Pan", "Gorilla", "Pongo")
ONE = dict(zip(TAXA, ("ACGTACGTACGT", "ACGTACGAACGT", "ACCTACG-ACGT", "TCGTACGTACGR"), strict=True))
TWO = dict(zip(TAXA, ("GGATCC", "GGATCA", "GGTTCC", "GCATCC"), strict=True))
BOTH = {taxon: ONE[taxon] + TWO[taxon] for taxon in TAXA}
GENES = {"one": ONE, "two": TWO}
SETS = "begin sets; charset one = 1-12; charset two = 13-18; end;"

# Written out here, so that a wrong table in the product cannot agree with itself.
_BASES = {"A": "A", "C": "C", "G": "G", "T": "T", "R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT"}
_BASES |= {"M": "AC", "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "-": "ACGT"}
_CODES = {sum(1 << "ACGT".index(base) for base in bases): code for code, bases in _BASES.items()}
_CODES |= dict(enumerate("ARNDCQEGHILKMFPSTWYVBZJ", 16))


def spelled(gene_set):
    """Each gene's sequences by taxon, with '-' for anything missing."""
    return {
        gene.name: {
            taxon: "".join(_CODES[state] for state in row)
            for taxon, row in zip(gene_set.taxa, gene.states.tolist(), strict=True)
        }
        for gene in gene_set.genes
    }


def fasta(rows):
    return "".join(f">{name}\n{sequence}\n" for name, sequence in rows.items())


def phylip(rows):
    return f"{len(rows)} {len(next(iter(rows.values())))}\n{matrix(rows)}"


def matrix(rows):
    return "".join(f"{name} {sequence}\n" for name, sequence in rows.items())


def nexus(rows=BOTH, blocks=SETS, *, form="datatype=dna", body=None):
    dimensions = f"ntax={len(rows)} nchar={len(next(iter(rows.values())))}"
    body = matrix(rows) if body is None else body
    return f"#NEXUS\nbegin data;\ndimensions {dimensions};\nformat {form};\nmatrix\n{body};\nend;\n{blocks}\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def _blocks(rows, line, end="\n"):
    return "".join(
        "".join(line.format(name, row[part]) for name, row in rows.items()) + end
        for part in (slice(7), slice(7, None))
    )


FILES = {"one.fasta": fasta(ONE), "two.phy": phylip(TWO)}
OTHER_FORMATS = {
    "clustal": lambda rows: (
        "MUSCLE (3.8) multiple sequence alignment\n\n" + _blocks(rows, "{:12}{} 7\n", " *:\n\n")
    ),
    "stockholm": lambda rows: (
        "# STOCKHOLM 1.0\n#=GF ID x\n"
        + _blocks(rows, "{}/1-12 {}\n", "#=GC RF xx\n\n").replace(" -", " .")
        + "//\n"
    ),
    "mega": lambda rows: "#mega\nTITLE: our #1 gene\n\n" + _blocks(rows, "#{} {}\n"),
    "pyrad": lambda rows: "".join(f">{name}   {row}\n" for name, row in rows.items()) + "//    * - |7|\n",
}


def read(files, **options):
    """The genes in one file's content, which is named one.txt, or in several by name."""
    return read_uploaded_genes(files.items() if isinstance(files, dict) else [("one.txt", files)], **options)


def refused(files, *phrases, **options):
    with pytest.raises(InputError) as error:
        read(files, **options)
    for phrase in phrases:
        assert phrase in str(error.value), error.value


def noted(result, *phrases):
    return any(all(phrase in note for phrase in phrases) for note in result.notes)
