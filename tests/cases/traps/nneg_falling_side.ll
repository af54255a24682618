; With nneg a zero extension is also a sign extension, but the test still reads it as unsigned.
; The start goes through memory, so that its range stays unknown.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %limit = zext i8 %b to i64
  %low.bits = and i8 %a, 127
  %safe = or i8 %low.bits, 4
  %cell = alloca i8
  store volatile i8 %safe, ptr %cell
  %start = load volatile i8, ptr %cell
  br label %loop

loop:
  %i = phi i8 [ %start, %entry ], [ %i.next, %latch ]
  %taken = phi i64 [ 0, %entry ], [ %taken.next, %latch ]
  %wide = zext nneg i8 %i to i64
  %low = icmp ule i64 %wide, %limit
  %late = icmp uge i64 %taken, 3
  %found = and i1 %low, %late
  br i1 %found, label %exit, label %latch

latch:
  %i.next = add i8 %i, -1
  %taken.next = add i64 %taken, 1
  %go = icmp ne i64 %taken, 100
  br i1 %go, label %loop, label %exit

exit:
  ret i64 %taken
}
