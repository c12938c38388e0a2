"""Running MrBayes and IQ-TREE, and reading their trees."""

import shutil
import subprocess

import dendropy
import pytest


def run(command, folder):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr
    return done.stdout


def edge_lengths(newick, taxa):
    """An unrooted tree's lengths by clade."""
    everyone, lengths = (1 << len(taxa)) - 1, {}
    for node in dendropy.Tree.get(data=newick, schema="newick").nodes():
        if node.parent_node:
            clade = sum(1 << taxa.index(leaf.taxon.label) for leaf in node.leaf_iter())
            lengths[everyone ^ clade if clade & 1 else clade] = node.edge_length
    return lengths
