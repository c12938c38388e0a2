"""Wall time, CPU time and memory of `compare` and `pairs`, through the API and the command line.

    python benchmarks/pairs.py [CASE ...]

Run it on a quiet machine, with kernels cached. The simulated inputs take their seed from the date, so that
nothing is tuned to them.
"""

import datetime
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import bfexplorer as bf
from bfexplorer.data.writing import to_nexus
from bfexplorer.examples.volvocales import simulate_volvocales
from bfexplorer.inference.warmup import warm_up
from bfexplorer.studies.congruence import congruence_stages

YEAST = Path(__file__).parents[2] / "shared" / "data" / "public" / "yeast" / "yeast106.nex"
SEED = datetime.date.today().toordinal()
TOPOLOGY = ["pairs", "--models", "hetero,separate"]


def simulated(taxa: int, genes: int, sites: int) -> bf.GeneSet:
    settings = bf.SimulationSettings(taxa=taxa, genes=genes, sites=sites, height=0.08, theta_ratio=0.2)
    return bf.simulate_genes(settings, seed=SEED).gene_set


CASES = {
    "compare-small": (lambda: simulated(4, 2, 1000), ["compare"]),
    "compare-10x6": (lambda: simulated(6, 10, 2000), ["compare"]),
    "compare-100x6": (lambda: simulated(6, 100, 2000), ["compare"]),
    "compare-10x8": (lambda: simulated(8, 10, 2000), ["compare"]),
    "compare-million-sites": (lambda: simulated(6, 10, 100_000), ["compare"]),
    "pairs-56x4": (lambda: simulate_volvocales(seed=SEED), ["pairs"]),
    "topology-100x5": (lambda: simulated(5, 100, 600), TOPOLOGY),
    "topology-1000x5": (lambda: simulated(5, 1000, 600), TOPOLOGY),
    **({"topology-yeast": (lambda: bf.read_genes(YEAST), TOPOLOGY)} if YEAST.exists() else {}),
}


def command_line(*words: str) -> str:
    start, cpu, peak = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4]), 0
    process = psutil.Popen(
        [sys.executable, "-m", "bfexplorer", *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"bfexplorer {' '.join(words)} failed")
    cpu = sum(psutil.Process().cpu_times()[2:4]) - cpu
    return f"command {time.perf_counter() - start:.2f} s, CPU {cpu:.2f} s, {peak / 1e6:.0f} MB"


def main() -> None:
    warm_up()
    print(f"--help: {command_line('--help')}")
    for name in sys.argv[1:] or CASES:
        make, words = CASES[name]
        genes, start = make(), time.perf_counter()
        if words[0] == "compare":
            errors = [estimate.se for estimate in bf.compare(genes, seed=1).evidence.models.values()]
            what = f"largest error {max(errors):.2f}, API"
        else:
            next(congruence_stages(genes, seed=1))
            what = "topology graph"
        api = f"{what} {time.perf_counter() - start:.2f} s"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "genes.nex").write_text(to_nexus(genes), encoding="utf-8")
            print(
                f"{name}: {api}; {command_line(*words, str(Path(folder, 'genes.nex')), '--seed', '1')}",
                flush=True,
            )


if __name__ == "__main__":
    main()
