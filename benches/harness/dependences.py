"""The loops that each side proves independent, and how long it takes.

LLVM is asked only whether each loop is independent. `chrec deps --brief` answers that, and adds the
least distance of a conflict. In full it also finds vectors, run-time tests, private slots and the
roles of phis. Both times of chrec include analysing callees.
"""

from pathlib import Path

from .cost import PATIENCE, ROUNDS
from .page import Table
from .rivals import Rivals, peer, records
from .shapes import SHAPES
from .tools import Timeout, capture, run

Result = tuple[int, int, float]
"""The loops, those that are independent, and the seconds."""


def theirs(module: Path) -> Result:
    *loops, time = records(run(peer(), module, "--deps", timeout=PATIENCE))
    return len(loops), sum(loop["independent"] for loop in loops), time["seconds"]


def ours(rivals: Rivals, module: Path, *options: str) -> Result:
    done = capture(rivals.chrec, "deps", "--json", module, "--jobs=1", "--time", *options)
    loops, time = records(done.stdout), records(done.stderr.splitlines()[-1])[0]
    return len(loops), sum(loop["independent"] for loop in loops), time["engine"]


def verdicts(rivals: Rivals) -> Table:
    def total(modules: list[Path], *options: str) -> Result:
        best = [min(ours(rivals, module, *options) for _ in range(ROUNDS)) for module in modules]
        return sum(it[0] for it in best), sum(it[1] for it in best), sum(it[2] for it in best)

    def row(name: str, modules: list[Path]) -> list[str]:
        loops, proved, brief = total(modules, "--brief")
        *counts, full = total(modules)
        assert counts == [loops, proved], f"{name}: --brief changes a verdict"
        try:
            llvm = [min(theirs(module) for _ in range(ROUNDS)) for module in modules]
            _, their_proved, their_seconds = map(sum, zip(*llvm))
            other = f"{their_proved:,}", f"{their_seconds:.3f}"
        except Timeout:
            other = "", f"over {PATIENCE}"
        return [name, f"{loops:,}", other[0], f"{proved:,}", other[1], f"{brief:.3f}", f"{full:.3f}"]

    seconds = ["Seconds: LLVM", "chrec, `--brief`", "chrec, in full"]
    table = [["Input", "Loops", "Independent: LLVM", "chrec", *seconds]]
    table.append(row("The corpus", rivals.modules()))
    (build, usual), module = SHAPES["unrolled"], rivals.folder / "shape.ll"
    for size in (usual, 10 * usual):
        module.write_text(build(size))
        table.append(row(f"`unrolled`, {2 * size:,} accesses", [module]))
    return table
