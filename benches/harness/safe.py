"""What `version` gains in loops of safe Rust, by the commands of docs/rust.md."""

import re
import shutil
from pathlib import Path
from statistics import geometric_mean

from .code import trace
from .page import Table
from .rivals import Rivals
from .tools import HERE, ROOT, Failure, require, run


def build(folder: Path, chrec: Path, *, rewrite: bool) -> Path:
    script = (ROOT / "docs/rust.md").read_text().split("```sh\n")[1].split("```")[0]
    if not rewrite:
        script = re.sub(r"--passes=\S+", "--passes=", script)
    folder.mkdir()
    shutil.copy(HERE / "drivers/safe.rs", folder / "main.rs")
    (folder / "chrec").symlink_to(chrec)
    script = script.replace("rustc -O", "rustc --edition=2021 -O")
    run("bash", "-ec", f'PATH="$PWD:$PATH"\n{script}', cwd=folder)
    return folder / "main"


def executed(rivals: Rivals) -> Table:
    require("llc-22", "valgrind")
    plain = build(rivals.folder / "plain", rivals.chrec, rewrite=False)
    fast = build(rivals.folder / "fast", rivals.chrec, rewrite=True)
    start_up, kernels = trace(plain, "list")
    table, ratios = [["Kernel", "Without", "With chrec", "Ratio"]], []
    for kernel in kernels.split():
        (before, expected), (after, printed) = trace(plain, kernel), trace(fast, kernel)
        if printed != expected:
            raise Failure(f"{kernel}: the two programs print different things")
        millions = [(count - start_up) / 1e6 for count in (before, after)]
        ratios.append(millions[1] / millions[0])
        table.append([f"`{kernel}`", *(f"{count:.1f}" for count in millions), f"{ratios[-1]:.2f}"])
    return [*table, ["Geometric mean", "", "", f"{geometric_mean(ratios):.2f}"]]
