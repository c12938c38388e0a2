"""Panel's command, with the first argument as the site of the public examples and a small file as `finch`."""

import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path

from panel.command import main

from bfexplorer.examples import downloads, registry

content = (Path(__file__).parents[1] / "data" / "four_pair.nex").read_bytes()
source = downloads.PublicFile("owner/name", "commit", "finch.nex", hashlib.sha256(content).hexdigest())
registry.EXAMPLES["finch"] = replace(registry.EXAMPLES["finch"], source=source)
downloads.SERVER = sys.argv.pop(1)
downloads.cache_folder = lambda: Path(os.environ["BFEXPLORER_KEEP_IN"], "examples")
os.environ["no_proxy"] = "127.0.0.1"
main()
