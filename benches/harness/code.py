"""How good the code is after each side's passes, from the same back end."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

from .corpus import KERNELS
from .page import Table
from .rivals import USUAL_PASSES, Rivals
from .tools import Failure, Word, capture, require, run

STAGES = {"late": "lsr", "early": USUAL_PASSES}
LLC = ["llc-22", "-O2", "-disable-lsr"]
TIMED_RUNS = 150
# Each with its triple, its layout and its features.
TARGETS = {
    "AArch64": ("aarch64-linux-gnu", "e-m:e-i64:64-i128:128-n32:64-S128", ""),
    "RV64": ("riscv64-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128", "+m,+d"),
}


def link(module: Path, folder: Path) -> Path:
    program = folder / f"{module.name}.exe"
    run(*LLC, "-relocation-model=pic", "-filetype=obj", module, "-o", f"{program}.o")
    run("gcc", f"{program}.o", "-lm", "-o", program)
    return program


def trace(*command: Word) -> tuple[int, str]:
    """How many instructions the program executes, and what it prints."""
    flags = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    done = capture("valgrind", *flags, *command)
    return int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[0].replace(",", "")), done.stdout


def executed(rivals: Rivals) -> Table:
    require("llc-22", "gcc", "valgrind")
    if not rivals.c_programs():
        raise Failure("Only the C programs can be run")
    table = [["Program", "Late: LLVM", "chrec", "Ratio", "Early: LLVM", "chrec", "Ratio"]]
    ratios: dict[str, list[float]] = {stage: [] for stage in STAGES}
    for program in rivals.c_programs():
        table.append([program.title])
        for stage, passes in STAGES.items():
            modules = rivals.rewritten(program.module(stage), passes)
            with ThreadPoolExecutor() as pool:
                traces = pool.map(lambda module: trace(link(module, module.parent)), modules)
                (theirs, expected), (ours, printed) = traces
            if printed != expected:
                raise Failure(f"{program.module(stage)}: the two programs print different things")
            ratios[stage].append(ours / theirs)
            table[-1] += [f"{theirs / 1e6:.1f}", f"{ours / 1e6:.1f}", f"{ours / theirs:.3f}"]
    means = [cell for some in ratios.values() for cell in ("", "", f"{geometric_mean(some):.3f}")]
    return [*table, ["Geometric mean", *means]]


def milliseconds(program: Path) -> float:
    start = time.perf_counter()
    subprocess.run([program], stdout=subprocess.DEVNULL, check=True)
    return 1e3 * (time.perf_counter() - start)


def kernel_times(rivals: Rivals) -> Table:
    require("llc-22", "gcc")
    table = [["Stage", "No pass", "LLVM", "chrec", "Ratio to LLVM"]]
    for stage, passes in STAGES.items():
        module = KERNELS.module(stage)
        programs = [
            link(file, rivals.folder) for file in (module, *rivals.rewritten(module, passes))
        ]
        rounds = [list(map(milliseconds, programs)) for _ in range(TIMED_RUNS)]
        least = [min(times) for times in zip(*rounds, strict=True)]
        table.append(
            [stage.title(), *(f"{ms:.2f} ms" for ms in least), f"{least[2] / least[1]:.2f}"]
        )
    return table


def retargeted(text: str, triple: str, layout: str, features: str) -> str:
    """The kernels, without their driver, for another machine."""
    text = re.sub(r"define [^\n]*@main.*?\n}\n", "", text, flags=re.DOTALL)
    text = re.sub(r'"(target|tune)-cpu"="[^"]*"', "", text)
    text = re.sub(r'"target-features"="[^"]*"', f'"target-features"="{features}"', text)
    text = re.sub(r"target datalayout.*", f'target datalayout = "{layout}"', text)
    return re.sub(r"target triple.*", f'target triple = "{triple}"', text)


def inner_loop_sizes(module: Path) -> int:
    """Each kernel has one inner loop, of one block."""
    block = r"This Inner Loop Header[^\n]*\n(.*?)^(?:\.LBB|(?://|#) %bb)"
    bodies = re.findall(block, run(*LLC, module, "-o", "-"), re.DOTALL | re.MULTILINE)
    return sum(len(re.findall(r"^\t[a-z]", body, re.MULTILINE)) for body in bodies)


def targets(rivals: Rivals) -> Table:
    require("llc-22")
    table, module = [["Target", "No pass", "LLVM", "chrec"]], rivals.folder / "retargeted.ll"
    for name, target in TARGETS.items():
        module.write_text(retargeted(KERNELS.module("late").read_text(), *target))
        sizes = map(inner_loop_sizes, (module, *rivals.rewritten(module, "lsr")))
        table.append([name, *map(str, sizes)])
    return table
