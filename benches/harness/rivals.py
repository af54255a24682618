"""The two sides of the comparison, and the programs that they are compared on."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .corpus import CProgram, Program
from .tools import CACHE, HERE, Word, building, progress, require, run

Record = dict[str, Any]

LLVM_PASSES = {
    "indvars": "loop(indvars,loop-deletion)",
    "lsr": "loop(loop-reduce)",
    "licm": "loop-mssa(licm)",
    "fuse": "loop-fusion",
}
USUAL_PASSES = "licm,indvars,lsr"


def records(text: str) -> list[Record]:
    return [json.loads(line) for line in text.splitlines()]


def peer() -> Path:
    """A program that asks LLVM's analysis, and times its passes, without the cost of printing."""
    source = HERE / "peer.cpp"
    binary = CACHE / f"peer-{hashlib.sha256(source.read_bytes()).hexdigest()[:8]}"
    if not binary.exists():
        require("g++", "llvm-config-22")
        progress(f"building {binary}")
        flags = run("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
        with building(binary) as draft:
            run("g++", "-O1", "-w", source, *flags, "-o", draft)
    return binary


def llvm_loops(module: Path) -> list[Record]:
    return records(run(peer(), module))[:-1]


@dataclass(frozen=True)
class Rivals:
    chrec: Path
    programs: list[Program]
    folder: Path
    """For files that are soon of no use."""

    def modules(self) -> list[Path]:
        return [module for program in self.programs for module in program.modules()]

    def c_programs(self) -> list[CProgram]:
        return [program for program in self.programs if isinstance(program, CProgram)]

    def commands(self, module: Path, passes: str) -> list[list[Word]]:
        """How LLVM, and then chrec, run these passes. The last word is the file that they write."""
        pipeline = ",".join(LLVM_PASSES[name] for name in passes.split(","))
        opt = ["opt-22", "-S", "-disable-verify", f"-passes=function({pipeline})"]
        return [
            [*opt, module, "-o", self.folder / "llvm.ll"],
            [self.chrec, "opt", f"--passes={passes}", module, "-o", self.folder / "chrec.ll"],
        ]

    def rewritten(self, module: Path, passes: str) -> list[Path]:
        """The module after LLVM's passes and after chrec's, until the next call."""
        commands = self.commands(module, passes)
        for command in commands:
            run(*command)
        return [Path(command[-1]) for command in commands]
