import builtins
import gzip
import io

import pytest
from gene_files import (
    BOTH,
    FILES,
    GENES,
    ONE,
    SETS,
    TAXA,
    TWO,
    fasta,
    nexus,
    noted,
    phylip,
    read,
    refused,
    spelled,
    zipped,
)

from bfexplorer.data.reading import read_genes
from bfexplorer.errors import InputError

CLUTTER = {
    ".DS_Store": b"\0\0\0\1Bud1",
    "__MACOSX/._one.fasta": b"\0\5\x16\7",
    "Thumbs.db": b"\xd0\xcf",
    "one.fasta~": fasta(TWO),
}
RAXML = "DNA, one = 1-12\nDNA, two = 13-18\n"


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return [folder / name for name in files]


def test_several_files_and_a_folder(tmp_path):
    paths = save(tmp_path, FILES | CLUTTER)
    for inputs in (paths[:2], tmp_path, str(tmp_path), [tmp_path, paths[0]]):
        gene_set = read_genes(inputs)
        assert spelled(gene_set) == GENES
        assert not gene_set.notes


@pytest.mark.parametrize(
    "files",
    [
        {"genes.zip": zipped({f"genes/{name}": data for name, data in (FILES | CLUTTER).items()})},
        {"outer.zip": zipped({"inner.zip": zipped(FILES)})},
        {f"{name}.gz": gzip.compress(text.encode()) for name, text in FILES.items()},
        {"all.fa": fasta(BOTH), "parts.txt": RAXML},
        {"sets.nex": "#NEXUS\n" + SETS, "all.phy": phylip(BOTH)},
        {"all.zip": zipped({"all.fa": fasta(BOTH), "parts.txt": RAXML})},
        FILES | CLUTTER,
    ],
)
def test_containers(files, tmp_path):
    assert spelled(read(files)) == GENES
    save(tmp_path, files)
    assert spelled(read_genes(tmp_path)) == GENES


def test_a_partition_file_replaces_the_sets_in_the_alignment(tmp_path):
    alignment, parts = save(
        tmp_path, {"all.nex": nexus(blocks="begin sets; charset x = 1-.; end;"), "parts": RAXML}
    )
    gene_set = read_genes(alignment, partitions=parts)
    assert spelled(gene_set) == GENES
    assert noted(gene_set, "in place of")


def test_a_partition_file_needs_one_alignment():
    refused(FILES | {"parts.txt": RAXML}, "parts.txt", "only one alignment")
    refused({"parts.txt": RAXML}, "No alignment", "parts.txt")


def test_genes_in_a_folder_are_in_natural_order():
    assert read(zipped({f"gene{number}.fa": fasta(ONE) for number in (10, 2, 1)})).names == (
        "gene1",
        "gene2",
        "gene10",
    )


def test_other_files_in_a_folder_are_listed_but_a_broken_gene_is_an_error():
    assert noted(
        read(zipped(FILES | {"README.md": "Our genes", "tree.nwk": "(a,b);"})), "README.md", "tree.nwk"
    )
    refused(zipped(FILES | {"three.fasta": ""}), "three.fasta", "empty")


def test_two_files_with_one_gene_name_are_both_kept():
    third = {name: dna[::-1] for name, dna in ONE.items()}
    gene_set = read({"a/coi.fa": fasta(ONE), "b/coi.fa": fasta(TWO), "coi_2.fa": fasta(third)})
    assert spelled(gene_set) == {"coi": ONE, "coi_3": TWO, "coi_2": third}
    assert noted(gene_set, "b/coi.fa is coi_3")


def test_uploads_never_touch_the_disk(tmp_path, monkeypatch):
    (secret,) = save(tmp_path, {"one.fa": fasta(TWO)})
    files = {str(secret): fasta(ONE), "genes.zip": zipped({"../two.fa": fasta(TWO)})}
    read(files)  # so that everything is imported
    for module in (builtins, io):
        monkeypatch.setattr(module, "open", lambda *arguments, **options: pytest.fail("opened a file"))
    assert spelled(read(files)) == GENES


def test_linked_folders_are_read_once(tmp_path):
    save(tmp_path, {"genes/one.fa": fasta(ONE), "elsewhere/two.fa": fasta(TWO), "three.fa": fasta(BOTH)})
    for link, target in ("genes/more", "../elsewhere"), ("elsewhere/back", "../genes"), ("genes/up", ".."):
        (tmp_path / link).symlink_to(target)
    assert spelled(read_genes(tmp_path / "genes")) == GENES
    (tmp_path / "genes/loop.fa").symlink_to("loop.fa")
    with pytest.raises(InputError, match=r"loop\.fa cannot be read"):
        read_genes(tmp_path / "genes")


def test_missing_paths(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_genes(tmp_path / "absent.nex")
    with pytest.raises(InputError, match="holds no files"):
        read_genes(tmp_path)


def test_choosing_genes_and_taxa():
    five = {name: rows | {"Hylobates": rows["Pan"]} for name, rows in GENES.items()}
    files = {f"{name}.fa": fasta(rows) for name, rows in five.items()}
    for gene_set in (
        read(files, genes="TWO", taxa=TAXA[::-1]),
        read(files).select(genes=["two"], taxa=TAXA[::-1]),
    ):
        assert spelled(gene_set) == {"two": TWO}
        assert gene_set.taxa == TAXA[::-1]
    refused(files, "no gene named twoo", "Did you mean two", genes=["twoo"])
    refused(files, "only one topology", taxa=TAXA[:3])
    refused(files, "at least one gene", genes=[])


def test_a_gene_may_be_named_without_its_extensions():
    files = {"petD.fa.aln.cln": fasta(ONE), "psbJ.1.fa": fasta(TWO), "psbJ.2.fa": fasta(TWO)}
    assert read(files, genes="petd").names == read(files).select(genes="petD").names == ("petD.fa.aln",)
    refused(files, "Did you mean psbJ.1, psbJ.2?", genes="psbJ")


def test_more_taxa_than_the_engines_take():
    text = fasta({f"t{number}": "ACGT" for number in range(500)})
    assert len(read(text).taxa) == 500
    assert read(text, taxa="t9,t99,t499,t0").genes[0].states.shape == (4, 4)
