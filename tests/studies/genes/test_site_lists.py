import pytest
from awkward_genes import conflicting_genes

import bfexplorer as bf
from bfexplorer.studies.genes.sites import parse_site_numbers, sites_text


def test_site_lists_are_read_and_written():
    gene = conflicting_genes().genes[0]
    assert parse_site_numbers("7, 1 - 3 400,2", gene) == [1, 2, 3, 7, 400]
    assert sites_text([400, 1, 2, 3, 7]) == "1-3, 7, 400"
    for text in ("0", "5-2", "x", "1-999999999999", "1-2-3"):
        with pytest.raises(bf.InputError):
            parse_site_numbers(text, gene)
