"""Runs outside programs, and knows where things are kept."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("CHREC_CORPUS", Path.home() / ".cache/chrec-corpus")).resolve()

# The Debian packages that hold each tool.
PACKAGES = {
    "clang-22": "clang-22",
    "csmith": "csmith libcsmith-dev",
    "g++": "g++",
    "gcc": "gcc",
    "llc-22": "llvm-22",
    "lli-22": "llvm-22-runtime",
    "llvm-config-22": "llvm-22 llvm-22-dev",
    "opt-22": "llvm-22",
    "time": "time",
    "valgrind": "valgrind",
}

Word = str | Path


class Failure(Exception):
    """A program ended badly."""


class Timeout(Failure):
    """A program did not end in time."""


def require(*tools: str) -> None:
    """Stops, and says what to install, unless all the tools are there."""
    missing = {PACKAGES[tool] for tool in tools if not shutil.which(tool)}
    if missing:
        sys.exit(f"Tools are missing. On Debian: apt-get install {' '.join(sorted(missing))}")


def capture(
    *command: Word, cwd: Path | None = None, timeout: int | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command that must succeed. The timeout counts processor seconds, whatever the load."""
    limit = ["prlimit", f"--cpu={timeout}"] if timeout else []
    done = subprocess.run(
        [*limit, *command], cwd=cwd, check=False, capture_output=True, errors="replace"
    )
    words = " ".join(map(str, command))
    if timeout and done.returncode == -signal.SIGKILL:
        raise Timeout(f"{words}: still running after {timeout} s")
    if done.returncode:
        raise Failure(f"{words}: status {done.returncode}\n{done.stderr[-600:]}")
    return done


def run(*command: Word, cwd: Path | None = None, timeout: int | None = None) -> str:
    """The standard output of a command that must succeed."""
    return capture(*command, cwd=cwd, timeout=timeout).stdout


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="chrec-") as folder:
        yield Path(folder)


@contextmanager
def building(file: Path) -> Iterator[Path]:
    """A place to write a file of the cache, which gets its real name only once it is whole."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        yield draft
        draft.replace(file)


def chrec_binary(given: Path | None) -> Path:
    """The binary that was asked for, or else a fresh release build."""
    if given:
        if not given.is_file():
            sys.exit(f"{given}: no such file")
        return given.resolve()
    build = ["cargo", "build", "--release", "--target-dir", "target"]
    if subprocess.run(build, cwd=ROOT, check=False).returncode:
        sys.exit("chrec could not be built")
    return ROOT / "target/release/chrec"
