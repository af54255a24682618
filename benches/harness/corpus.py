"""Builds LLVM IR of real programs from pinned crates, and caches it.

Every C program is one module with a `main` that prints checksums, in two stages: `early` is
cleaned and rotated but has met no loop optimisation; `late` is -O2 without unrolling or
vectorising, which is what strength reduction sees. Rust crates are `late` only.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .tools import CACHE, HERE, building, progress, require, run, scratch

DRIVERS = HERE / "drivers"
CLEAN = "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>"
CANONICAL = "loop-simplify,lcssa"
EARLY = f"function({CLEAN},loop(loop-rotate),simplifycfg,{CANONICAL})"
SCALAR = ["-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-ffp-contract=off"]
UNOPTIMISED = ["-Xclang", "-disable-llvm-passes"]


@dataclass(frozen=True)
class CProgram:
    name: str
    title: str
    crate: str = ""
    sources: str = ""
    """Globs below the crate, separated by spaces; `!name` leaves a file out."""
    flags: str = ""

    def module(self, stage: str) -> Path:
        module = CACHE / f"{self.name}.{stage}.ll"
        if not module.exists():
            require("clang-22", "opt-22")
            progress(f"building {module}")
            with building(module) as draft:
                self.compile(stage, draft)
        return module

    def modules(self) -> list[Path]:
        return [self.module("early"), self.module("late")]

    def compile(self, stage: str, out: Path) -> None:
        root = crate_folder(self.crate) if self.crate else HERE
        words = self.sources.split()
        found = sorted(file for word in words if word[0] != "!" for file in root.glob(word))
        files = [file for file in found if f"!{file.name}" not in words]
        files.append(DRIVERS / f"{self.name}.c")
        clang = ["clang-22", "-c", "-emit-llvm", "-O2", "-w", f"-I{DRIVERS}", *SCALAR]
        clang += self.flags.split() + (UNOPTIMISED if stage == "early" else [])
        with scratch() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
            parts = [folder / f"{index}.bc" for index in range(len(files))]
            list(pool.map(lambda file, part: run(*clang, file, "-o", part, cwd=root), files, parts))
            run("llvm-link-22", *parts, "-o", folder / "linked.bc")
            passes = EARLY if stage == "early" else f"function({CANONICAL})"
            run("opt-22", "-S", f"-passes={passes}", folder / "linked.bc", "-o", out)


@dataclass(frozen=True)
class RustCrate:
    name: str
    version: str

    def modules(self) -> list[Path]:
        module = CACHE / f"{self.name}.late.ll"
        if not module.exists():
            require("opt-22")
            progress(f"building {module}")
            with building(module) as draft:
                self.compile(draft)
        return [module]

    def compile(self, out: Path) -> None:
        with scratch() as folder:
            crate, emitted = folder / "crate", folder / "crate.ll"
            source = crate_folder(f"{self.name}@{self.version}")
            shutil.copytree(source, crate, ignore=shutil.ignore_patterns("rust-toolchain*"))
            command = (
                "cargo rustc --lib --release --no-default-features -- -Copt-level=2"
                " -Ccodegen-units=1 -Cno-vectorize-loops -Cno-vectorize-slp"
                " -Cllvm-args=-unroll-threshold=0 -Cllvm-args=-unroll-runtime=0"
            )
            run(*command.split(), f"--emit=llvm-ir={emitted}", cwd=crate)
            run("opt-22", "-S", f"-passes=function({CANONICAL})", emitted, "-o", out)


def crate_folder(spec: str) -> Path:
    """Has Cargo fetch and unpack a crate."""
    with scratch() as folder:
        run("cargo", "info", spec, cwd=folder)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next(home.glob(f"registry/src/*/{spec.replace('@', '-')}*"))


Program = CProgram | RustCrate

KERNELS = CProgram("kernels", "Numeric kernels")
SQLITE = CProgram(
    "sqlite",
    "SQLite",
    "libsqlite3-sys@0.41.0",
    "sqlite3/sqlite3.c",
    "-Isqlite3 -DSQLITE_THREADSAFE=0",
)
PROGRAMS: list[Program] = [
    KERNELS,
    CProgram("zlib", "zlib", "libz-sys@1.1.33", "src/zlib/*.c", "-Isrc/zlib -DHAVE_UNISTD_H"),
    CProgram(
        "bzip2",
        "bzip2",
        "bzip2-sys@0.1.13",
        "bzip2-1.0.8/*.c !bzip2.c !bzip2recover.c !dlltest.c !mk251.c !spewG.c !unzcrash.c",
        "-Ibzip2-1.0.8 -DBZ_NO_STDIO",
    ),
    CProgram("lua", "Lua", "lua-src@551.1.1", "lua-5.4.9/*.c", "-Ilua-5.4.9 -Dluai_makeseed(L)=7"),
    CProgram(
        "webp",
        "libwebp",
        "libwebp-sys@0.14.5",
        "vendor/src/dec/*.c vendor/src/enc/*.c vendor/src/dsp/*.c vendor/src/utils/*.c"
        " vendor/sharpyuv/*.c",
        "-Ivendor -U__SSE2__",
    ),
    SQLITE,
    RustCrate("num-bigint", "0.5.1"),
    RustCrate("jpeg-decoder", "0.3.2"),
]
