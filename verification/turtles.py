"""The two paralogs among the turtle genes (Brown & Thomson 2017), found from the sequences alone.

    python verification/turtles.py [FOLDER]

FOLDER keeps the fits, so that a second run is quick.
"""

import re
import sys
from pathlib import Path

import numpy as np

import bfexplorer as bf

DATA = Path(__file__).parents[2] / "shared" / "data" / "public" / "turtles"
PARALOGS = {"08916", "11434"}
GROUPS = {
    "birds": "Gallus,Taeniopygia",
    "crocs": "alligator,caiman",
    "turtles": "phrynops,caretta,chelonoidis_nigra,emys_orbicularis",
}


def number(name):
    return re.search(r"(\d{5})\.", name)[1]


def main():
    genes = bf.read_genes(DATA / "ExampleConcat.fa", partitions=DATA / "ExampleGenes.model")
    settings = {"seed": 1, "out": sys.argv[1] if sys.argv[1:] else None}
    tested = bf.compare_hypotheses(genes, groups=GROUPS, **settings)
    ours = {number(name): each.log_bf for name, each in tested.log_bf("crocs+turtles", "birds+crocs").items()}
    table = re.findall(r"DNA, (\S+): (\S+)", (DATA / "VertebrateTwoTopology.txt").read_text())
    published = {number(name): float(value) for name, value in table}
    both = np.array([(value, published[name]) for name, value in ours.items()])
    correlation, without = np.corrcoef(both.T)[0, 1], np.corrcoef(both[2:].T)[0, 1]
    print(tested.summary())
    print("For turtles with crocodiles:", {name: round(ours[name], 1) for name in list(ours)[:3]})
    print(f"Correlation with the published values: {correlation:.2f}, or {without:.2f} without the first two")

    suspects = {number(each["gene"]) for each in bf.branches(genes, **settings).suspects}
    dropped = bf.branches(
        genes,
        drop=[name for name in genes.names if number(name) in PARALOGS],
        outgroup="protopterus",
        **settings,
    )
    print("Suspects:", *sorted(suspects))
    print(dropped.consequence_text())
    gained = [set(each) for each in dropped.to_dict()["consequence"]["gained"]]
    claims = {
        "the paralogs lead": set(list(ours)[:2]) == PARALOGS,
        "they are suspects": suspects >= PARALOGS,
        "our values follow the published ones": correlation > 0.8,
        "dropping them turns the tree": {*GROUPS["birds"].split(","), *GROUPS["crocs"].split(",")} in gained,
    }
    return "; ".join(f"Failed: {claim}" for claim, holds in claims.items() if not holds) or 0


if __name__ == "__main__":
    sys.exit(main())
