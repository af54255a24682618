#!/usr/bin/env python3
"""Measures chrec beside LLVM 22, prints the tables, and puts them in docs/performance.md.

It then draws docs/performance.svg from that page. The first run builds the corpus, in
~/.cache/chrec-corpus or wherever CHREC_CORPUS says.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from harness import chart, code, corpus, cost, dependences, page, precision, safe
from harness.rivals import Rivals
from harness.tools import ROOT, Failure, chrec_binary, progress, require, scratch

PAGE = ROOT / "docs/performance.md"
PARTS: dict[str, Callable[[Rivals], page.Table]] = {
    "counts": precision.counts,
    "deps": dependences.verdicts,
    "effect": precision.effect,
    "code": code.executed,
    "kernels": code.kernel_times,
    "targets": code.targets,
    "safe": safe.executed,
    "speed": cost.speed,
    "memory": cost.memory,
    "scale": cost.scale,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    option("--chrec", type=Path, metavar="FILE", help="default: a fresh release build")
    option(
        "--only",
        action="append",
        choices=[program.name for program in corpus.PROGRAMS],
        metavar="PROGRAM",
        help="one of %(choices)s; may be repeated; the page is then left alone",
    )
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is no part; they are {', '.join(PARTS)}")
    return args


def publish(name: str, table: page.Table) -> None:
    text = page.replace(PAGE.read_text(), name, table)
    PAGE.write_text(text)
    PAGE.with_suffix(".svg").write_text(chart.draw(text))


def main() -> None:
    args = arguments()
    require("opt-22")
    programs = [
        program for program in corpus.PROGRAMS if not args.only or program.name in args.only
    ]
    with scratch() as folder:
        rivals = Rivals(chrec_binary(args.chrec), programs, folder)
        for name in args.parts or PARTS:
            progress(f"measuring {name}")
            table = PARTS[name](rivals)
            print(page.markdown(table), flush=True)
            if not args.only:
                publish(name, table)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
