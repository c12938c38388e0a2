"""How much input is read. Past a limit it is refused, before the time or memory is spent."""

from bfexplorer.errors import InputError

MAX_TAXA = 10_000  # far more than any analysis takes, so that a subset can be chosen
MAX_GENES = 5_000
MAX_FILES = 25_000
MAX_BYTES = 200 * 2**20  # all files together, after unpacking
MAX_BLOCK_FORMAT_BYTES = 5 * 2**20  # a Clustal or Stockholm file, whose time to read grows as its square
MAX_CELLS = 400_000_000  # taxa times sites, counting the taxa that a gene lacks
MAX_ARCHIVE_NESTING = 3
MAX_NESTING = 20  # comments in comments, and site sets made of site sets
MAX_SITE_SETS = 5 * MAX_GENES  # room for each gene's codon positions
MAX_COMMANDS = 100_000  # in a NEXUS file, besides its trees
MAX_RANGES = 1_000_000
MAX_TREES = 2_000_000  # in all samples together
MAX_TREE_TAXA = 1_000
MAX_USER_TIPS = 200_000  # in a file of species trees or hypotheses
MAX_TABLE_ROWS = 200_000


def check_limit(count: int, limit: int, things: str, where: str, cure: str = "") -> None:
    if count > limit:
        raise InputError(f"{where} has more than the limit of {limit:,} {things}. {cure}".strip())
