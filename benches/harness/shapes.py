"""LLVM modules that stress loop analysis along one dimension.

A module's size is linear in N. It holds `@kernel`, which has the shape, and a `@main` that prints
one checksum. Except in `ladder` and `trapping`, every loop is rotated, in loop-simplify form and
in LCSSA form.
"""

from collections.abc import Callable, Sequence

LAYOUT = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"


def module(n: int, body: Sequence[str], result: str) -> str:
    """Wrap `body`, which starts in block `entry`, into a runnable module."""
    cells = 4 * n + 256
    lines = [*body, f"ret i64 {result}"]
    text = "\n".join(line if line.endswith(":") else f"  {line}" for line in lines)
    return f"""target datalayout = "{LAYOUT}"
target triple = "x86_64-pc-linux-gnu"

@a = global [{cells} x i64] zeroinitializer
@b = global [{cells} x i64] zeroinitializer
@format = private constant [6 x i8] c"%llx\\0A\\00"

declare i32 @printf(ptr, ...)
declare void @llvm.assume(i1)
declare void @llvm.trap()

define i64 @kernel(ptr noalias %a, i32 %n, i32 %m, i64 %x) noinline {{
entry:
{text}
}}

define i32 @main() {{
entry:
  %result = call i64 @kernel(ptr @a, i32 13, i32 1, i64 1000003)
  br label %fold
fold:
  %i = phi i64 [ 0, %entry ], [ %i.next, %fold ]
  %hash = phi i64 [ %result, %entry ], [ %hash.next, %fold ]
  %cell = getelementptr inbounds i64, ptr @a, i64 %i
  %value = load i64, ptr %cell
  %scaled = mul i64 %hash, 1099511628211
  %hash.next = add i64 %scaled, %value
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %i.next, {cells}
  br i1 %more, label %fold, label %done
done:
  %checksum = phi i64 [ %hash.next, %fold ]
  %printed = call i32 (ptr, ...) @printf(ptr @format, i64 %checksum)
  ret i32 0
}}
"""


def loop(t: str, pre: str, body: Sequence[str], *, phis: Sequence[str] = (),
         start: str = "0", bound: str = "%n") -> list[str]:
    """A loop entered from block `pre`, over i32 `%t.i` (i64 `%t.w`); ends in `t.exit`."""
    return [
        f"br label %{t}", f"{t}:",
        f"%{t}.i = phi i32 [ {start}, %{pre} ], [ %{t}.next, %{t}.latch ]", *phis,
        f"%{t}.w = sext i32 %{t}.i to i64", *body,
        f"br label %{t}.latch", f"{t}.latch:",
        f"%{t}.next = add nsw i32 %{t}.i, 1",
        f"%{t}.more = icmp slt i32 %{t}.next, {bound}",
        f"br i1 %{t}.more, label %{t}, label %{t}.exit", f"{t}.exit:",
    ]


def bump(t: str, index: str, value: str) -> list[str]:
    """`a[index] += value`."""
    return [f"%{t}.p = getelementptr inbounds i64, ptr %a, i64 {index}",
            f"%{t}.old = load i64, ptr %{t}.p", f"%{t}.new = add i64 %{t}.old, {value}",
            f"store i64 %{t}.new, ptr %{t}.p"]


def sequence(n: int) -> str:
    """N adjacent loops with equal bounds."""
    body: list[str] = []
    for k in range(n):
        work = [f"%v{k} = add i64 %l{k}.w, {k}", *bump(f"s{k}", f"%l{k}.w", f"%v{k}")]
        body += loop(f"l{k}", f"l{k - 1}.exit" if k else "entry", work)
    return module(n, body, "0")


def nest(n: int) -> str:
    """A nest N deep whose innermost address is the sum of all its counters."""
    body = bump("s", f"%sum{n - 1}", "%x")
    for k in reversed(range(n)):
        total = f"%sum{k} = add nsw i64 %l{k}.w, " + (f"%sum{k - 1}" if k else "0")
        bound = "%n" if k >= n - 3 else "%m"
        body = loop(f"l{k}", f"l{k - 1}" if k else "entry", [total, *body], bound=bound)
    return module(n, body, "0")


def ivs(n: int) -> str:
    """N induction variables in one loop; each odd one repeats its predecessor."""
    phis = [f"%v{k} = phi i64 [ {k // 2}, %entry ], [ %v{k}.next, %l.latch ]" for k in range(n)]
    work: list[str] = []
    for k in range(n):
        work += [f"%v{k}.next = add i64 %v{k}, {k // 2 + 2}", f"store volatile i64 %v{k}, ptr %a"]
    return module(n, loop("l", "entry", work, phis=phis), "0")


def addresses(n: int) -> str:
    """N addresses `a[stride * i + k]` in one loop, over four strides."""
    work = [f"%m{s} = mul nsw i32 %l.i, {s + 1}" for s in range(4)]
    for k in range(n):
        work += [f"%o{k} = add nsw i32 %m{k % 4}, {k}", f"%w{k} = sext i32 %o{k} to i64",
                 *bump(f"s{k}", f"%w{k}", "%x")]
    return module(n, loop("l", "entry", work), "0")


def unrolled(n: int) -> str:
    """N loads and N stores `a[N * i + k]` in one loop, whose iterations are independent."""
    work = [f"%row = mul nsw i64 %l.w, {n}"]
    for k in range(n):
        work += [f"%w{k} = add nsw i64 %row, {k}", *bump(f"s{k}", f"%w{k}", "%x")]
    return module(n, loop("l", "entry", work, bound="%m"), "0")


def chain(n: int) -> str:
    """A def-use chain N long inside a loop; every link is affine in the counter."""
    links = ["add i64 {}, %x", "mul i64 {}, 3", "add i64 {}, %l.w", "sub i64 {}, 7"]
    work = ["%c0 = add i64 %l.w, 1"]
    work += [f"%c{k + 1} = " + links[k % 4].format(f"%c{k}") for k in range(n)]
    body = loop("l", "entry", [*work, *bump("s", "%l.w", f"%c{n}")])
    return module(n, [*body, f"%last = phi i64 [ %c{n}, %l.latch ]"], "%last")


def exits(n: int) -> str:
    """One loop with N early exits, each with its own computable count."""
    work: list[str] = []
    for k in range(n):
        work += [f"%ok{k} = icmp ult i64 %l.w, %bound{k}",
                 f"br i1 %ok{k}, label %stay{k}, label %leave", f"stay{k}:"]
    bounds = [f"%bound{k} = xor i64 %x, {k + 1}" for k in range(n)]
    edges = ", ".join(f"[ {k}, %{f'stay{k - 1}' if k else 'l'} ]" for k in range(n))
    body = [*bounds, *loop("l", "entry", [*work, *bump("s", "%l.w", "%x")]),
            "ret i64 -1", "leave:", f"%which = phi i64 {edges}"]
    return module(n, body, "%which")


def guards(n: int) -> str:
    """N dominating conditions on the bound of one loop."""
    body: list[str] = []
    for k in range(n):
        predicate = ("sgt", "ne", "ult", "slt")[k % 4]
        body += [f"%g{k} = add i32 %m, {-k - 1 if predicate == 'sgt' else k + 100}",
                 f"%ok{k} = icmp {predicate} i32 %n, %g{k}",
                 f"br i1 %ok{k}, label %pass{k}, label %fail", f"pass{k}:"]
    body += loop("l", f"pass{n - 1}", bump("s", "%l.w", "%x"))
    return module(n, [*body, "ret i64 0", "fail:"], "-1")


def dag(n: int, step: Callable[[int], list[str]]) -> str:
    """A loop that computes `%d0` to `%dN` by `step`, and uses the last inside and after it."""
    work = ["%d0 = add i64 %l.w, %x", *(line for k in range(n) for line in step(k))]
    body = loop("l", "entry", [*work, *bump("s", "%l.w", f"%d{n}")])
    return module(n, [*body, f"%last = phi i64 [ %d{n}, %l.latch ]"], "%last")


def squaring(n: int) -> str:
    """`d = d * d + d`, N times: a polynomial of degree 2^N in the counter."""
    return dag(n, lambda k: [f"%q{k} = mul i64 %d{k}, %d{k}",
                             f"%d{k + 1} = add i64 %q{k}, %d{k}"])


def shared(n: int) -> str:
    """`d = d / 3 + d`, N times: linear as a DAG, exponential as a tree."""
    return dag(n, lambda k: [f"%q{k} = udiv i64 %d{k}, 3", f"%d{k + 1} = add i64 %q{k}, %d{k}"])


def relay(n: int) -> str:
    """N loops, each starting from the exit value of the one before."""
    body: list[str] = []
    for k in range(n):
        body += [f"%bound{k} = add nsw i32 %n, {3 * k}",
                 *loop(f"l{k}", f"l{k - 1}.exit" if k else "entry", bump(f"s{k}", f"%l{k}.w", "%x"),
                       start=f"%end{k - 1}" if k else "0", bound=f"%bound{k}"),
                 f"%end{k} = phi i32 [ %l{k}.next, %l{k}.latch ]"]
    return module(n, [*body, f"%last = sext i32 %end{n - 1} to i64"], "%last")


def invariants(n: int) -> str:
    """N conditionals in one loop, each over invariant arithmetic, a load and a division."""
    work: list[str] = []
    for k in range(n):
        work += [f"%take{k} = icmp ne i32 %l.i, {k % 16}",
                 f"br i1 %take{k}, label %then{k}, label %join{k}", f"then{k}:",
                 f"%from{k} = getelementptr inbounds i64, ptr @b, i64 {k}",
                 f"%load{k} = load i64, ptr %from{k}", f"%product{k} = mul i64 %x, {k + 2}",
                 f"%sum{k} = add i64 %product{k}, %load{k}", f"%v{k} = udiv i64 %sum{k}, %x",
                 *bump(f"s{k}", str(k), f"%v{k}"), f"br label %join{k}", f"join{k}:"]
    return module(n, loop("l", "entry", work), "0")


def assumes(n: int) -> str:
    """N assumptions about the bound of one loop, all in one block."""
    body: list[str] = []
    for k in range(n):
        body += [f"%holds{k} = icmp ne i32 %n, {k + 100}", f"call void @llvm.assume(i1 %holds{k})"]
    return module(n, [*body, *loop("l", "entry", [])], "%x")


def ladder(n: int) -> str:
    """N rungs that each bump a cell and may fall back by one, which makes a nest N deep."""
    body = ["br label %rung0"]
    for k in range(n):
        body += [f"rung{k}:", *bump(f"s{k}", str(k), "1"), f"%up{k} = icmp ult i64 %s{k}.new, %x",
                 f"br i1 %up{k}, label %rung{k + 1}, label %rung{max(k - 1, 0)}"]
    return module(n, [*body, f"rung{n}:"], "%x")


def trapping(n: int) -> str:
    """N top-tested loops in a row, each with a range check that fails into the same block."""
    body = ["%end = sext i32 %n to i64", "br label %start0",
            "fail:", "call void @llvm.trap()", "unreachable"]
    for k in range(n):
        body += [f"start{k}:", f"br label %test{k}", f"test{k}:",
                 f"%i{k} = phi i64 [ 0, %start{k} ], [ %next{k}, %step{k} ]",
                 f"%more{k} = icmp slt i64 %i{k}, %end",
                 f"br i1 %more{k}, label %check{k}, label %start{k + 1}", f"check{k}:",
                 f"%fits{k} = icmp ult i64 %i{k}, %x",
                 f"br i1 %fits{k}, label %step{k}, label %fail", f"step{k}:",
                 f"%next{k} = add nsw i64 %i{k}, 1", f"br label %test{k}"]
    return module(n, [*body, f"start{n}:"], "%x")


# Each with a size N that is large for real code.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "sequence": (sequence, 300),
    "nest": (nest, 20),
    "ivs": (ivs, 1000),
    "addresses": (addresses, 500),
    "unrolled": (unrolled, 100),
    "chain": (chain, 3000),
    "exits": (exits, 1000),
    "guards": (guards, 1000),
    "squaring": (squaring, 1000),
    "shared": (shared, 1000),
    "relay": (relay, 200),
    "invariants": (invariants, 300),
    "assumes": (assumes, 500),
    "ladder": (ladder, 200),
    "trapping": (trapping, 1000),
}
