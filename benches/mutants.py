#!/usr/bin/env python3
"""Prints the mutants of `.cargo/mutants.toml` that the tests of their own crate let through.

cargo-mutants lists them, but would build each apart. Here they share one build, in target/mutants.
Only tests that reach a mutant's function are run, the most deadly first, until one fails.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import switches
from harness.switches import Mutant
from harness.tools import ROOT, progress, run

WORK = ROOT / "target/mutants"
MEMORY_LIMIT = 4 << 30


@dataclass
class Test:
    binary: Path
    name: str
    seconds: float = 0
    reached: set[int] = field(default_factory=set)
    kills: Counter[str] = field(default_factory=Counter)

    def run(self, mutant: int) -> subprocess.CompletedProcess[str]:
        def limit() -> None:
            # Processor time, so that a busy machine kills no mutant.
            seconds = int(4 * self.seconds) + 2
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        return subprocess.run(
            [self.binary, "--exact", self.name, "--nocapture"],
            env={**os.environ, switches.VARIABLE: str(mutant), "RUST_BACKTRACE": "0"},
            preexec_fn=limit if mutant else None,
            check=False,
            capture_output=True,
            errors="replace",
        )

    def calibrate(self) -> None:
        before = sum(os.times()[2:4])
        done = self.run(0)
        if done.returncode:
            sys.exit(f"{self.name} fails with no mutant:\n{done.stderr[-2000:]}")
        self.seconds = sum(os.times()[2:4]) - before
        self.reached = set(map(int, re.findall(r"<reached (\d+)>", done.stderr)))


def write_tree(mutants: list[Mutant]) -> dict[tuple[str, int], Mutant]:
    """Copies the project with the mutants in it, and tells which one each line belongs to."""
    owners: dict[tuple[str, int], Mutant] = {}
    libraries = {mutant.file.split("/src/")[0] + "/src/lib.rs" for mutant in mutants}
    for file in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        data, copy = (ROOT / file).read_bytes(), WORK / file
        if own := [mutant for mutant in mutants if mutant.file == file]:
            text, lines = switches.weave(data.decode(), own)
            owners.update({(file, line): mutant for line, mutant in lines.items()})
            data = text.encode()
        if file in libraries:
            data += switches.SWITCH.encode()
        if not copy.exists() or copy.read_bytes() != data:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
    return owners


def cargo(packages: set[str], *words: str) -> list[dict[str, Any]]:
    command = ["cargo", *words, "--message-format=json", *(f"-p{name}" for name in packages)]
    env = {**os.environ, "CARGO_TARGET_DIR": "target", "CARGO_PROFILE_DEV_DEBUG": "false"}
    done = subprocess.run(command, cwd=WORK, env=env, check=False, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()]


def errors(messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    said = (entry["message"] for entry in messages if entry["reason"] == "compiler-message")
    return (message for message in said if message["level"] == "error" and message["spans"])


def viable(mutants: list[Mutant]) -> list[Mutant]:
    """Drops the mutants that the compiler complains of, until the rest compile."""
    while True:
        owners, broken = write_tree(mutants), set()
        for error in errors(cargo({mutant.package for mutant in mutants}, "check", "-q")):
            places = [(s["file_name"], s["line_start"]) for s in error["spans"] if s["is_primary"]]
            blamed = {owners[place] for place in places if place in owners}
            if not blamed:
                sys.exit(f"No mutant is to blame for this:\n{error['rendered']}")
            broken |= blamed
        if not broken:
            return mutants
        mutants = [mutant for mutant in mutants if mutant not in broken]


def build_tests(packages: set[str]) -> dict[str, list[Test]]:
    messages = cargo(packages, "test", "--no-run", "--test", "it")
    if not messages or not messages[-1].get("success"):
        sys.exit("".join(error["rendered"] for error in errors(messages)) or "The build failed")
    tests = {}
    for entry in messages:
        if entry.get("executable"):
            package = re.findall(r"#([\w-]+)@", entry["package_id"])[0]
            names = re.findall(r"(.*): test", run(entry["executable"], "--list"))
            tests[package] = [Test(Path(entry["executable"]), name) for name in names]
    return tests


def is_caught(mutant: Mutant, tests: list[Test]) -> bool:
    place = f"{mutant.file}#{mutant.function}"

    def promise(test: Test) -> float:
        return (0.2 + test.kills[place] + test.kills[mutant.file] / 10) / (test.seconds + 0.01)

    for test in sorted(tests, key=promise, reverse=True):
        if mutant.function in test.reached and test.run(mutant.number).returncode:
            test.kills.update([place, mutant.file])
            return True
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=Path, metavar="FILE", help="retry the mutants it lists")
    args = parser.parse_args()
    if not shutil.which("cargo-mutants"):
        sys.exit("cargo-mutants is missing: cargo install --locked cargo-mutants")
    listing = run("cargo", "mutants", "--workspace", "--list", "--json", cwd=ROOT)
    listed = switches.parse(json.loads(listing), ROOT)
    mutants = viable(listed)
    progress(f"{len(mutants)} of {len(listed)} mutants compile")
    tests = build_tests({mutant.package for mutant in mutants})
    if args.only:
        wanted = set(args.only.read_text().splitlines())
        mutants = [mutant for mutant in mutants if mutant.name in wanted]
    for package in {mutant.package for mutant in mutants}:
        for test in tests[package]:
            test.calibrate()
    missed = 0
    for done, mutant in enumerate(mutants, 1):
        if not is_caught(mutant, tests[mutant.package]):
            missed += 1
            print(mutant.name, flush=True)
        if done % 50 == 0 or done == len(mutants):
            progress(f"{done} of {len(mutants)} tried, {missed} missed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
