"""Set up bfexplorer in .venv, the first time, and then use it. Needs only Python 3.11 or later.

python run.py              the dashboard
python run.py test         the tests
python run.py notebooks    JupyterLab, in notebooks/
python run.py COMMAND ...  any bfexplorer command, such as: compare genes.nex
"""

import importlib.util
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

# For each special word: the extra that it needs, and the module to run with its arguments.
TASKS = {
    "test": ("[test]", ["pytest", "--rootdir", str(ROOT), "--numprocesses", "2", "--dist", "loadfile"]),
    "notebooks": ("[notebooks]", ["jupyterlab", str(ROOT / "notebooks")]),
}


def has_pip() -> bool:
    """A first attempt that stopped halfway leaves a Python without it."""
    return PYTHON.exists() and not subprocess.run([PYTHON, "-m", "pip", "-V"], capture_output=True).returncode


def create_environment() -> None:
    if not importlib.util.find_spec("ensurepip"):
        package = f"python3.{sys.version_info.minor}-venv"
        sys.exit(f"This Python cannot make a .venv. On Debian or Ubuntu: sudo apt install {package}")
    venv.create(ENVIRONMENT, with_pip=True)


def install(extra: str) -> None:
    """Install again only if the requirements have changed."""
    requirements = (ROOT / "pyproject.toml").read_bytes()
    installed = ENVIRONMENT / f"installed{extra}.toml"
    if installed.exists() and installed.read_bytes() == requirements:
        return
    print("Installing into .venv. This takes a minute or two, once.", file=sys.stderr, flush=True)
    if not has_pip():
        create_environment()
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extra}"],
        cwd=ROOT,
        check=True,
        stdout=sys.stderr,
    )
    installed.write_bytes(requirements)


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("bfexplorer needs Python 3.11 or later.")
    first, *rest = words or ["serve"]
    extra, module = TASKS.get(first, ("", ["bfexplorer", first]))
    try:
        install(extra)
        # Ctrl-C reaches the command too, which needs time to save its work and say how to resume.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call([PYTHON, "-m", *module, *rest], cwd=ROOT if first in TASKS else None)
    except subprocess.CalledProcessError as failure:
        return failure.returncode
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
