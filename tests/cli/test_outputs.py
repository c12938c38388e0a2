"""Every command's outputs obey one rule."""

import argparse
import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from bfexplorer.cli.main import COMMANDS, main
from bfexplorer.errors import InputError
from bfexplorer.outputs import check_outputs, replacing, save_file, save_files

DATA = Path(__file__).parents[1] / "data"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("st", "in", "old"):
        Path(name).mkdir()
    for name in ("spec.toml", "mine.svg", "a.t", "parts.txt", "report.html", "old/group1.fasta"):
        Path(name).write_text("mine")
    shutil.copy(DATA / "four_pair.nex", "in/genes.nex")
    shutil.copy(DATA / "calibration_format_1.sqlite", "st/study.sqlite")
    shutil.copy("st/study.sqlite", "renamed.csv")
    Path("link.csv").symlink_to("st/study.sqlite")
    Path("dangling.csv").symlink_to("st/fits.sqlite")
    Path("alias").symlink_to("in")
    Path("old/linked").symlink_to("../in")
    os.link("spec.toml", "twin.csv")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sweep spec.toml --out st --csv st/study.sqlite --overwrite", "a study is saved"),
        ("sweep spec.toml --out new --csv new/study.sqlite --overwrite", "a study is saved"),
        ("sweep spec.toml --csv link.csv --overwrite", "a study is saved"),
        ("sweep spec.toml --csv dangling.csv --overwrite", "a study is saved"),
        ("sweep spec.toml --csv renamed.csv --overwrite", "a study is saved"),
        ("sweep spec.toml --csv spec.toml --overwrite", "is an input"),
        ("sweep spec.toml --csv twin.csv --overwrite", "is an input"),
        ("sweep spec.toml --out new --csv new", "Two outputs"),
        ("sweep spec.toml --out new/study --csv ./new", "Two outputs"),
        ("sweep spec.toml --csv st --overwrite", "is a folder"),
        ("sweep spec.toml --csv a.t/rows.csv", "is a file"),
        ("simulate --figure mine.svg", "--overwrite"),
        ("simulate --figure mine.gif", "must end in .svg or .pdf or .png"),
        ("dissonance a.t --clades a.t --overwrite", "is an input"),
        ("dissonance a.t --clades st/chains.npz --overwrite", "a study is saved"),
        ("pairs in --export old", "--overwrite"),
        ("pairs in --export a.t", "is a file"),
        ("report in", "--overwrite"),
        ("report in --out alias/genes.nex --overwrite", "is an input"),
        ("report old --out in/genes.nex --overwrite", "is an input"),
        ("report in --partitions parts.txt --out parts.txt --overwrite", "is an input"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(monkeypatch, capsys, command, words):
    monkeypatch.setattr(f"bfexplorer.cli.{command.split()[0]}.run", lambda _: pytest.fail("the work began"))
    before = contents()
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "sweep spec.toml --out st --csv st/rows.csv",
        "sweep spec.toml --out renamed.csv --csv deep/er/rows.csv",
        "simulate --figure mine.svg --overwrite",
        "pairs in --export old --overwrite",
        "pairs in --export st",
        "report . --overwrite",
        "report in --methods",
    ],
)
def test_checking_a_good_output_creates_nothing(monkeypatch, command):
    monkeypatch.setattr(f"bfexplorer.cli.{command.split()[0]}.run", lambda _: 7)
    before = contents()
    assert main(command.split()) == 7
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "taken", "words"),
    [
        ("sample in --out a.t", "", "is a file"),
        ("sample in --out old", "old", "another run's files"),
        ("treelength in --out old", "old/unlinked", "another run's files"),
        ("treelength in --out old --edge-rates 1,10", "old/exp1.0/unlinked", "another run's files"),
    ],
)
def test_no_chain_starts_if_any_folder_is_taken(capsys, command, taken, words):
    save_file(Path(taken, "consensus.tre"), "mine")
    before = contents()
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err
    assert contents() == before


def test_export_does_not_replace_what_it_read(capsys):
    before = contents()
    assert main(["export", "in", "--format", "nexus", "--out", "in", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_that_writes_is_declared(name):
    parser = argparse.ArgumentParser()
    import_module(f"bfexplorer.cli.{name}").add_arguments(parser)
    writing = {
        action.dest
        for action in parser._actions
        if action.metavar in ("FILE", "DIR") and {"write", "save"} & set(action.help.split())
    }
    assert writing <= {output.name for output in parser.get_default("declared_outputs") or ()}


def test_if_one_file_would_be_lost_none_is_written():
    before = contents()
    with pytest.raises(InputError, match="overwrite=True"):
        save_files({"new.txt": "new", "a.t": "new"}, ".")
    with pytest.raises(InputError, match="a study is saved"):
        save_files({"new.txt": "new", "study.sqlite": "new"}, "st", overwrite=True)
    with pytest.raises(InputError, match="Two outputs"):
        check_outputs(["in/x.csv", "alias/X.csv"])
    assert save_file("a.t", "mine") == Path("a.t")
    assert contents() == before


def test_a_write_that_stops_leaves_the_old_file():
    before = contents()
    with pytest.raises(KeyboardInterrupt), replacing(Path("a.t")) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert contents() == before


def test_replacing_keeps_links_and_permissions():
    Path("a.t").chmod(0o600)
    Path("b.t").symlink_to("a.t")
    save_file("b.t", "new\r\n", overwrite=True)
    assert Path("b.t").is_symlink()
    assert Path("a.t").read_bytes() == b"new\r\n"
    assert Path("a.t").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    save_file("pipe", "rows")
    assert os.read(reader, 10) == b"rows"
    os.close(reader)
