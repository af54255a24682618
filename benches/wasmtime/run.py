#!/usr/bin/env python3
"""Measures chrec inside Wasmtime, and prints the table of docs/wasm.md.

Needs cargo, clang-22, lld-22, wasi-libc and valgrind. The first run builds Wasmtime into
~/.cache/chrec-wasm, for about ten minutes. It fails if a result, a trap or a memory differs.

A mode is `guard` (Wasmtime's default) or `checks` (explicit bounds checks), with any of +epoch, +fuel,
+nospectre, +nosignals and +pinned. With +declared, chrec is told the sizes of Wasmtime's guard regions.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
CACHE = Path.home() / ".cache/chrec-wasm"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", CACHE / "bench/target")).resolve()
RUNNER = TARGET / "release/chrec-wasmtime"
CRATE, VERSION = "wasmtime-internal-cranelift", "48.0.12"
MODES = "guard,checks,guard+declared,checks+declared,guard+epoch,guard+fuel"
SUITES = ["kernels", "irregular", "libraries"]
# The crate that holds each library's sources, their folder in it, and the files.
LIBRARIES = {
    "zlib": (
        "libz-sys@1.1.33",
        "src/zlib",
        "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil",
    ),
    "bzip2": (
        "bzip2-sys@0.1.13",
        "bzip2-1.0.8",
        "blocksort bzlib compress crctable decompress huffman randtable",
    ),
}
ANCHOR = "        let compilation_result =\n"
CALL = "        crate::HOOK.get().inspect(|hook| hook(&mut context.func, isa));\n"
HOOK = """
/// Runs on each function just before it is compiled.
pub static HOOK: std::sync::OnceLock<fn(&mut ir::Function, &dyn TargetIsa)> = std::sync::OnceLock::new();
"""


@dataclass
class Row:
    """What chrec does to one module. The first two are gains, and the others costs."""

    name: str
    speed_up: float
    time: float
    compile: float
    size: float


def sh(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def source_of(crate: str, version: str) -> Path:
    """The folder into which Cargo has unpacked a crate."""
    with tempfile.TemporaryDirectory() as folder:
        sh("cargo", "init", "-q", "--vcs=none", "--name=source", folder)
        sh("cargo", "add", "-q", f"{crate}@={version}", cwd=Path(folder))
        packages = json.loads(sh("cargo", "metadata", "-q", "--format-version=1", cwd=Path(folder)))["packages"]
    return next(Path(it["manifest_path"]).parent for it in packages if it["name"] == crate)


def build() -> None:
    """The call goes through a hook, so that a change to chrec does not rebuild Wasmtime."""
    shutil.copytree(HERE / "runner", CACHE / "bench", dirs_exist_ok=True)
    if not (CACHE / "patched").exists():
        copy = Path(shutil.copytree(source_of(CRATE, VERSION), CACHE / "patching", dirs_exist_ok=True))
        compiler, lib = copy / "src/compiler.rs", copy / "src/lib.rs"
        before, after = compiler.read_text().split(ANCHOR)
        compiler.write_text(before + CALL + ANCHOR + after)
        lib.write_text(lib.read_text() + HOOK)
        copy.rename(CACHE / "patched")
    link, project = CACHE / "chrec", HERE.parents[1]
    if link.resolve() != project:  # Cargo goes by file times, which say nothing about another checkout.
        link.unlink(missing_ok=True)
        link.symlink_to(project)
        for fingerprint in RUNNER.parent.glob(".fingerprint/chrec-*"):
            shutil.rmtree(fingerprint)
    sh("cargo", "build", "-q", "--release", f"--target-dir={TARGET}", cwd=CACHE / "bench")


def module(source: Path, folder: Path) -> Path:
    out = folder / f"{source.stem}.wasm"
    common = ["clang-22", "-O2", "-nostdlib", "-Wl,--no-entry", "-I", HERE, source, "-o", out]
    if source.parent.name != "libraries":
        sh(*common, "--target=wasm32")
        return out
    crate, inside, files = LIBRARIES[source.stem]
    sources = source_of(*crate.split("@")) / inside
    wasi = ["--target=wasm32-wasi", "-isystem", "/usr/include/wasm32-wasi", "-Wl,-z,stack-size=1000000"]
    parts = [sources / f"{name}.c" for name in files.split()]
    sh(*common, *wasi, "-w", "-DBZ_NO_STDIO", "-I", sources, *parts, "/usr/lib/wasm32-wasi/libc.a")
    return out


def instructions(mode: str, modules: list[Path]) -> list[list[int]]:
    """For each module: to compile without chrec and with it, then to run likewise."""
    with tempfile.TemporaryDirectory() as folder:
        tool = ["valgrind", "-q", "--tool=callgrind", "--dump-before=runner_mark"]
        sh(*tool, f"--callgrind-out-file={folder}/out", RUNNER, "count", mode, *modules)
        dumps = [Path(folder, f"out.{2 * k + 2}").read_text() for k in range(4 * len(modules))]
    totals = [int(re.findall(r"^totals: (\d+)", dump, re.MULTILINE)[0]) for dump in dumps]
    return [totals[k : k + 4] for k in range(0, len(totals), 4)]


def measure(mode: str, modules: list[Path]) -> list[Row]:
    for path, verdict in zip(modules, sh(RUNNER, "check", mode, *modules).splitlines(), strict=True):
        if verdict != "equal":
            sys.exit(f"{path.stem}, {mode}: {verdict}")
    rows = []
    times = sh(RUNNER, "time", mode, *modules).splitlines()
    for path, timed, (compiling, with_chrec, before, after) in zip(modules, times, instructions(mode, modules)):
        _, _, slow, fast, small, large = map(float, timed.split())
        rows.append(Row(path.stem, before / after, slow / fast, with_chrec / compiling, large / small))
    return rows


def line(name: str, mode: str, rows: list[Row]) -> str:
    speed_up, time, compiling, size = (
        geometric_mean(getattr(row, field) for row in rows) for field in ("speed_up", "time", "compile", "size")
    )
    worst = min(row.speed_up for row in rows)
    return f"| {name} | `{mode}` | {speed_up:.3f} | {worst:.3f} | {time:.2f} | {compiling:.2f} | {size:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--modes", default=MODES)
    parser.add_argument("--each", action="store_true", help="give a row for each module too")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite is named {min(unknown)}")
    build()
    print("| Input | Mode | Speed-up | Worst | In time | Compile cost | Code size |\n|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for suite in args.suites:
            modules = [module(source, Path(folder)) for source in sorted((HERE / suite).glob("*.c"))]
            for mode in args.modes.split(","):
                rows = measure(mode, modules)
                each = [line(row.name, mode, [row]) for row in rows if args.each]
                print(*each, line(suite, mode, rows), sep="\n", flush=True)


if __name__ == "__main__":
    main()
