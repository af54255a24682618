"""Compiles many of cargo-mutants' mutants into one build, where a variable picks among them.

A function with mutants becomes a `match`, which has a whole copy of its body for each.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VARIABLE = "CHREC_MUTANT"

# With no mutant chosen, it names each function that runs, once.
SWITCH = f"""
fn chosen_mutant(function: usize) -> usize {{
    use std::sync::{{LazyLock, Once}};
    static CHOSEN: LazyLock<usize> =
        LazyLock::new(|| std::env::var("{VARIABLE}").unwrap().parse().unwrap());
    static REACHED: [Once; 1 << 14] = [const {{ Once::new() }}; 1 << 14];
    if *CHOSEN == 0 {{
        REACHED[function].call_once(|| eprintln!("<reached {{function}}>"));
    }}
    *CHOSEN
}}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    package: str
    file: str
    function: int
    """The number of the first mutant in the same function."""
    returns_iterator: bool
    body: range
    """Where the function's body lies in the file's text, with its braces."""
    mutated_body: str


def locate(text: str, span: dict[str, dict[str, int]]) -> range:
    lines = text.splitlines(keepends=True)
    start, end = (
        sum(map(len, lines[: place["line"] - 1])) + place["column"] - 1
        for place in (span["start"], span["end"])
    )
    return range(start, end)


def signature(text: str, start: int) -> range:
    """From the next `fn` to the brace that opens its body, which no parenthesis encloses."""
    keyword = re.compile(r"\bfn \w+[<(]").search(text, start)
    assert keyword, "the listing is not of this text"
    start, end = keyword.start(), text.index("{", keyword.end())
    while text.count("(", start, end) > text.count(")", start, end):
        end = text.index("{", end + 1)
    return range(start, end)


def parse(listing: list[dict[str, Any]], root: Path) -> list[Mutant]:
    """The mutants of `cargo mutants --list --json` that lie in functions."""
    mutants: list[Mutant] = []
    functions: dict[tuple[str, range], int] = {}
    for entry in listing:
        if not entry["function"]:
            continue
        file, number = entry["file"], len(mutants) + 1
        text = (root / file).read_text()
        whole, changed = locate(text, entry["function"]["span"]), locate(text, entry["span"])
        head = signature(text, whole.start)
        body = range(head.stop, whole.stop)
        before, after = text[body.start : changed.start], text[changed.stop : body.stop]
        mutants.append(
            Mutant(
                number=number,
                name=entry["name"],
                package=entry["package"],
                file=file,
                function=functions.setdefault((file, body), number),
                returns_iterator="-> impl Iterator" in text[head.start : head.stop],
                body=body,
                mutated_body=f"{before} {entry['replacement']} {after}",
            )
        )
    return mutants


def weave(text: str, mutants: list[Mutant]) -> tuple[str, dict[int, Mutant]]:
    """A file with these mutants in it, and the mutant that each of its lines belongs to."""
    by_body: dict[range, list[Mutant]] = defaultdict(list)
    for mutant in mutants:
        by_body[mutant.body].append(mutant)
    woven, done, owners = "", 0, {}
    for body in sorted(by_body, key=lambda body: body.start):
        first = by_body[body][0]
        # The arms of a match must have one type, and no two closures do.
        suffix = ".collect::<Vec<_>>().into_iter()" if first.returns_iterator else ""
        woven += text[done : body.start] + f"{{ match crate::chosen_mutant({first.function}) {{\n"
        for mutant in by_body[body]:
            arm = f"{mutant.number} => ({mutant.mutated_body}){suffix},\n"
            line = woven.count("\n") + 1
            owners.update(dict.fromkeys(range(line, line + arm.count("\n")), mutant))
            woven += arm
        woven += f"_ => ({text[body.start : body.stop]}){suffix},\n}} }}"
        done = body.stop
    return woven + text[done:], owners
