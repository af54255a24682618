"""The time and the memory that each side takes."""

import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .corpus import SQLITE
from .page import Table
from .rivals import LLVM_PASSES, USUAL_PASSES, Rivals, peer, records
from .shapes import SHAPES
from .tools import Failure, Timeout, Word, capture, require, run

ROUNDS = 3
PATIENCE = 10


def processor_seconds(command: list[Word], timeout: int | None = None) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    run(*command, timeout=timeout)
    return so_far() - before


def engine_seconds(rivals: Rivals, name: str | None, module: Path) -> list[float]:
    """For one pass, or else for the counts."""
    theirs = run(peer(), module, *([LLVM_PASSES[name]] if name else []))
    job = ["opt", f"--passes={name}"] if name else ["trips", "--json"]
    ours = capture(rivals.chrec, *job, module, "--jobs=1", "--time").stderr
    return [records(theirs)[-1]["seconds"], records(ours.splitlines()[-1])[0]["engine"]]


def speed(rivals: Rivals) -> Table:
    def process_seconds(module: Path) -> list[float]:
        return list(map(processor_seconds, rivals.commands(module, USUAL_PASSES)))

    def row(job: str, measure: Callable[[Path], list[float]]) -> list[str]:
        modules = [[measure(module) for _ in range(ROUNDS)] for module in rivals.modules()]
        theirs, ours = (
            sum(min(pair[side] for pair in runs) for runs in modules) for side in (0, 1)
        )
        return [job, f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}"]

    passes = ("indvars", "lsr", "licm")
    return [
        ["Job", "LLVM", "chrec", "Times as fast"],
        row("Counts", partial(engine_seconds, rivals, None)),
        *(row(f"`{name}`", partial(engine_seconds, rivals, name)) for name in passes),
        row("Whole process", process_seconds),
    ]


def memory(rivals: Rivals) -> Table:
    def megabytes(command: list[Word]) -> float:
        return int(capture("time", "--format=%M", *command).stderr.split()[-1]) * 1024 / 1e6

    require("time")
    table = [["Module", "Text", "LLVM", "chrec", "Ratio"]]
    for stage in ("early", "late"):
        module = SQLITE.module(stage)
        theirs, ours = map(megabytes, rivals.commands(module, USUAL_PASSES))
        sizes = (f"{size:.0f}" for size in (module.stat().st_size / 1e6, theirs, ours))
        table.append([f"SQLite, {stage}", *sizes, f"{ours / theirs:.2f}"])
    return table


def scale(rivals: Rivals) -> Table:
    def cell(command: list[Word]) -> str:
        try:
            return f"{processor_seconds(command, PATIENCE):.2f}"
        except Timeout:
            return f"over {PATIENCE}"
        except Failure:
            return "fails"

    table = [["Shape", "N", "At N: LLVM", "chrec", "At 10 N: LLVM", "chrec"]]
    module = rivals.folder / "shape.ll"
    for name, (build, usual) in SHAPES.items():
        table.append([f"`{name}`", f"{usual:,}"])
        for size in (usual, 10 * usual):
            module.write_text(build(size))
            table[-1] += map(cell, rivals.commands(module, USUAL_PASSES))
    return table
