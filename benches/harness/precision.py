"""How many loops each side counts, and how much its passes remove."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .generated import Generated
from .page import Table
from .rivals import Record, Rivals, llvm_loops, records
from .tools import ROOT, Failure, require, run

TYPE_MAXIMA = {str(2**bits - 1) for bits in (8, 16, 32, 64, 128)}
# The even seeds, whose loops are rotated as LLVM's fusion needs.
FUSION_SEEDS = range(0, 120, 2)


class Knowledge(NamedTuple):
    """What one side knows of a loop."""

    is_counted: bool
    is_bounded: bool
    constant_max: str | None

    def marks(self, other: "Knowledge") -> dict[str, bool]:
        own, theirs = self.constant_max, other.constant_max
        is_tighter = own is not None and (theirs is None or int(theirs) > 2 * int(own) + 1)
        return {
            "In all": True,
            "With an exact count": self.is_counted,
            "With a bound": self.is_bounded,
            "With an exact count that the other lacks": self.is_counted and not other.is_counted,
            "With a constant bound where the other has none, or over twice as much": is_tighter,
        }


def knowledge(llvm: Record, ours: Record) -> list[Knowledge]:
    # A type's largest value says little, so it is never held against LLVM.
    bound = ours["symbolic_max"]
    is_bounded = bound is not None and (llvm["symbolic_max"] or bound not in TYPE_MAXIMA)
    most = ours["constant_max"] if is_bounded else None
    return [
        Knowledge(llvm["exact"], llvm["symbolic_max"], llvm["constant_max"]),
        Knowledge(ours["backedge_count"] is not None, is_bounded, most),
    ]


def contradicts(llvm: Record, ours: Record) -> bool:
    known, count, most = llvm["constant"], ours["backedge_count"], ours["constant_max"]
    if known is None:
        return False
    return (str(count).isdigit() and count != known) or int(most or known) < int(known)


def counts(rivals: Rivals) -> Table:
    tallies: list[Counter[str]] = [Counter(), Counter()]
    for module in rivals.modules():
        reported = records(run(rivals.chrec, "trips", "--json", module))
        by_header = {(loop["function"], loop["header"]): loop for loop in reported}
        for loop in llvm_loops(module):
            ours = by_header.get((loop["function"], loop["header"]))
            if not ours or contradicts(loop, ours):
                raise Failure(f"{module}: LLVM says {loop}, but chrec {ours}")
            sides = knowledge(loop, ours)
            for tally, own, other in zip(tallies, sides, reversed(sides), strict=True):
                tally.update({what: int(holds) for what, holds in own.marks(other).items()})
    rows = [[what, *(f"{tally[what]:,}" for tally in tallies)] for what in tallies[0]]
    return [["Loops", "LLVM", "chrec"], *rows]


def effect(rivals: Rivals) -> Table:
    def row(name: str, measure: str, modules: list[Path], field: str | None) -> list[str]:
        totals = [0, 0, 0]
        for module in modules:
            for side, file in enumerate([module, *rivals.rewritten(module, name)]):
                totals[side] += sum(loop[field] if field else 1 for loop in llvm_loops(file))
        return [f"`{name}`", measure, *(f"{total:,}" for total in totals)]

    require("clang-22")
    early = [program.module("early") for program in rivals.c_programs()]
    generated = [Generated("loopgen", seed).module() for seed in FUSION_SEEDS]
    closed = sorted(ROOT.glob("tests/cases/closed/*.ll"))
    return [
        ["Pass", "Measure", "Before", "LLVM", "chrec"],
        row("licm", "Instructions in the early modules' loops", early, "instructions"),
        row("indvars", "Extensions in those loops", early, "extensions"),
        row("indvars", f"Loops in the {len(closed)} files of `tests/cases/closed`", closed, None),
        row("fuse", f"Loops in {len(generated)} generated programs", generated, None),
    ]
