#!/usr/bin/env python3
"""Rewrites random C programs, and compares what they print before and after.

Each program goes through three pipelines: every pass in order; `check-counts`, which traps on a
false count or bound; and one that its seed picks, either a single pass or all of them shuffled.
For a quarter of the seeds, LLVM then optimises the first result, which shows a false flag.
"""

import argparse
import os
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.generated import Generated, execute
from harness.tools import Failure, chrec_binary, progress, require, run, scratch

PASSES = ["rotate", "licm", "fuse", "version", "indvars", "lsr"]
TIMEOUT = 30


def pipelines(seed: int) -> list[str]:
    dice, everything = random.Random(seed), [*PASSES, "check-counts"]
    picked = (
        [dice.choice(PASSES)] if dice.random() < 0.5 else dice.sample(everything, len(everything))
    )
    return [",".join(PASSES), "check-counts", ",".join(picked)]


def examine(chrec: Path, program: Generated) -> Counter[str]:
    """Counts what was checked, or raises what went wrong."""
    module, expected = program.module(), program.output()
    tally = Counter({f"{program.generator} programs": 1})
    if expected is None:
        tally["of them do not end, and were only rewritten and verified"] += 1
    already_run = {module.read_bytes()}

    def compare(result: Path, how: str) -> None:
        if expected is None:
            run("opt-22", "-passes=verify", "-disable-output", result)
            return
        try:
            printed = execute(result, TIMEOUT)
        except Failure as failure:
            raise Failure(f"after {how}: {failure}") from None
        if printed != expected:
            raise Failure(f"after {how}, it prints {printed!r} and not {expected!r}")
        tally["rewritten programs run"] += 1

    with scratch() as folder:
        result, optimised = folder / "result.ll", folder / "optimised.bc"
        for position, passes in enumerate(pipelines(program.seed)):
            run(
                chrec,
                "opt",
                module,
                "--jobs=1",
                f"--passes={passes}",
                "-o",
                result,
                timeout=TIMEOUT,
            )
            text = result.read_bytes()
            if text in already_run:
                continue
            already_run.add(text)
            compare(result, f"--passes={passes}")
            if expected is not None:
                tally["checks of counts in them"] += text.count(b"call void @chrec_check_count(")
            if position == 0 and program.seed % 8 < 2:
                run("opt-22", "-O1", result, "-o", optimised, timeout=TIMEOUT)
                compare(optimised, f"--passes={passes} and opt-22 -O1")
    return tally


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    option = parser.add_argument
    option("--first-seed", type=int, default=100_000, metavar="N", help="default: %(default)s")
    option(
        "--loopgen", type=int, default=2000, metavar="N", help="loop programs; default: %(default)s"
    )
    option(
        "--csmith", type=int, default=500, metavar="N", help="Csmith programs; default: %(default)s"
    )
    option("--chrec", type=Path, metavar="FILE", help="default: a fresh release build")
    option("--jobs", type=int, default=os.cpu_count(), metavar="N", help="default: all cores")
    option("--prepare", action="store_true", help="only cache the programs and their output")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    require("clang-22", "opt-22", "lli-22", *["csmith"] * (args.csmith > 0))
    programs = [
        Generated(generator, args.first_seed + offset)
        for generator, count in (("loopgen", args.loopgen), ("csmith", args.csmith))
        for offset in range(count)
    ]
    chrec = None if args.prepare else chrec_binary(args.chrec)

    def attempt(program: Generated) -> Counter[str]:
        try:
            if chrec:
                return examine(chrec, program)
            program.output()
            return Counter({"programs cached": 1})
        except Failure as failure:
            print(f"FAILED {program}: {failure}", flush=True)
            return Counter(failures=1)

    total = Counter(failures=0)
    pool = ThreadPoolExecutor(args.jobs)
    try:
        for done, tally in enumerate(pool.map(attempt, programs), 1):
            total.update(tally)
            if done % 100 == 0:
                progress(f"{done} of {len(programs)}")
    finally:
        pool.shutdown(cancel_futures=True)
    for what, count in total.items():
        print(f"{count:>9,} {what}")
    return 1 if total["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())
