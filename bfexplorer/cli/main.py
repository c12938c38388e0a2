"""The `bfexplorer` command.

Each command is a module with `add_arguments(parser)` and `run(arguments)`. Only the one asked for is
imported, so that `--help` loads no numerical library.
"""

import argparse
import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from bfexplorer.cli.printing import drop_unread
from bfexplorer.errors import InputError
from bfexplorer.interrupts import interruptible

COMMANDS = {
    "inspect": "show the taxa and genes that files hold",
    "compare": "may these genes be analysed together? CONCATENATED, HETERO and SEPARATE compared",
    "pairs": "test every pair of genes, and find the groups that may be combined",
    "branches": "where the genes disagree, branch by branch, and which sequences are suspect",
    "hypotheses": "which genes favour which of some trees, and how strongly",
    "export": "write a MrBayes file that checks a comparison",
    "simulate": "simulate genes in species trees and compare the models on each replicate",
    "calibrate": "find the log Bayes factor cutoff at which both error rates are equal",
    "sweep": "run simulations over a grid of parameters",
    "dissonance": "information and dissonance of posterior tree samples",
    "treelength": "posterior tree length under fixed rates, rate multipliers and unlinked edges",
    "sample": "sample the posterior by MCMC, and write .p, .t and consensus tree files",
    "report": "write the whole analysis as one HTML file",
    "serve": "start the dashboard",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every taxon's name
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:
        # Looking for garbage among the libraries, as they load and again at exit, is a fifth of a small job.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        with interruptible():
            return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        return 141  # as the shell reports any program whose reader has gone
    except (InputError, OSError) as error:
        print(f"bfexplorer: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        if argv is None:  # a second one ends the cleaning up, with no traceback
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        print("\nbfexplorer: stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return 130
    finally:
        drop_unread()


def _run(words: list[str]) -> int:
    # These are slow enough to import for Ctrl-C to find them.
    from importlib.metadata import version

    from bfexplorer.cli.outputs import checked_outputs

    parser = argparse.ArgumentParser(prog="bfexplorer", description="May these genes be analysed together?")
    parser.add_argument("--version", action="version", version=version("bfexplorer"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            module = import_module(f"bfexplorer.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    with checked_outputs(arguments):
        return arguments.run(arguments) or 0
