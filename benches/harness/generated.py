"""Random C programs as LLVM IR, and what they print. Neither depends on chrec, so both are cached."""

from dataclasses import dataclass
from pathlib import Path

from . import loopgen
from .corpus import EARLY, UNOPTIMISED
from .tools import CACHE, Timeout, building, run, scratch

# Csmith's programs need not end, and nearly all that do take a few milliseconds.
PATIENCE = 2


def execute(module: Path, timeout: int) -> str:
    """What a module prints. LLVM verifies it first, and optimises nothing."""
    return run("lli-22", "--jit-kind=mcjit", "-O0", module, timeout=timeout)


@dataclass(frozen=True)
class Generated:
    generator: str
    """`loopgen` or `csmith`."""
    seed: int

    def __str__(self) -> str:
        return f"{self.generator}-{self.seed}"

    def source(self) -> str:
        if self.generator == "loopgen":
            return loopgen.Generator(self.seed).program()
        with scratch() as folder:
            return run("csmith", "--seed", str(self.seed), cwd=folder)

    def module(self) -> Path:
        module = CACHE / f"random/{self}.ll"
        if not module.exists():
            with building(module) as draft:
                source, raw = draft.with_suffix(".c"), draft.with_suffix(".bc")
                source.write_text(self.source())
                flags = ["-O2", "-w", "-I/usr/include/csmith", *UNOPTIMISED]
                run("clang-22", "-c", "-emit-llvm", *flags, source, "-o", raw)
                # Odd seeds stay as a front end leaves them: top-tested, without preheaders or LCSSA.
                passes = "sroa" if self.seed % 2 else EARLY
                run("opt-22", "-S", f"-passes={passes}", raw, "-o", draft)
        return module

    def output(self) -> str | None:
        """What the program prints, unless it does not end. Every one that ends prints something."""
        module = self.module()
        saved = module.with_suffix(".out")
        if not saved.exists():
            with building(saved) as draft:
                try:
                    draft.write_text(
                        execute(module, PATIENCE if self.generator == "csmith" else 60)
                    )
                except Timeout:
                    if self.generator != "csmith":
                        raise
                    draft.write_text("")
        return saved.read_text() or None
