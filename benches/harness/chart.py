"""Draws the performance page's tables as bars, in SVG."""

from html import escape
from typing import NamedTuple

from . import page

WIDTH, MARGIN, LABELS, LLVM_LENGTH = 760, 20, 170, 380
BAR, GAP = 13, 11

# It has a ground of its own, since a page's theme need not be the system's.
STYLE = """
.ground { fill: #ffffff; stroke: #d1d9e0 }
text { fill: #1f2328; font: 12px sans-serif }
.title { font: bold 14px sans-serif }
.llvm { fill: #a5adb8 }
.chrec { fill: #0969da }
@media (prefers-color-scheme: dark) {
  .ground { fill: #0d1117; stroke: #3d444d }
  text { fill: #f0f6fc }
  .llvm { fill: #656c76 }
  .chrec { fill: #4493f8 }
}
"""


class Pair(NamedTuple):
    label: str
    llvm: str
    chrec: str
    unit: str = ""

    def ratio(self) -> float:
        return float(self.chrec.replace(",", "")) / float(self.llvm.replace(",", ""))


def panels(text: str) -> dict[str, list[Pair]]:
    counts, speed, memory, code = (
        page.read(text, name)[1:] for name in ("counts", "speed", "memory", "code")
    )
    return {
        "Loops of the corpus: more is better": [Pair(*row) for row in counts[1:3]],
        "Compile time and peak memory: less is better": [
            *(Pair(row[0].strip("`"), row[1], row[2], " s") for row in speed),
            Pair("Memory on SQLite", memory[-1][2], memory[-1][3], " MB"),
        ],
        "Instructions executed after licm, indvars and lsr: fewer is better": [
            Pair(row[0], row[4], row[5], " million") for row in code[:-1]
        ],
    }


def label(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def bar(x: float, y: float, length: float, side: str, words: str) -> str:
    shape = f'<rect class="{side}" x="{x}" y="{y}" width="{length:.1f}" height="{BAR - 1}"/>'
    return shape + label(x + length + 6, y + BAR - 2, words)


def draw(text: str) -> str:
    """The chart for a page. Each pair of bars is scaled so that LLVM's has the same length."""
    groups, y = panels(text), MARGIN
    longest = max(pair.ratio() for pairs in groups.values() for pair in pairs)
    unit = min(LLVM_LENGTH, (WIDTH - LABELS - 120) / longest)
    parts = [bar(LABELS, y, 24, "llvm", "LLVM 22"), bar(LABELS + 110, y, 24, "chrec", "chrec")]
    y += BAR + GAP
    for title, pairs in groups.items():
        parts.append(label(MARGIN, y + 18, title, ' class="title"'))
        y += 30
        for pair in pairs:
            ours = f"{pair.chrec}{pair.unit} ({pair.ratio():.0%})"
            parts += [
                label(LABELS - 10, y + BAR + 4, pair.label, ' text-anchor="end"'),
                bar(LABELS, y, unit, "llvm", pair.llvm + pair.unit),
                bar(LABELS, y + BAR, unit * pair.ratio(), "chrec", ours),
            ]
            y += 2 * BAR + GAP
    height = y + MARGIN - GAP
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
            "<title>chrec beside LLVM 22</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="ground" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
            *parts,
            "</svg>\n",
        ]
    )
