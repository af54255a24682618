; The step is well defined only where its load runs; with no iteration, the cell holds poison.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@step = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %s0 = sub nuw i8 %a, 1
  store i8 %s0, ptr @step
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %x = phi i8 [ %b, %entry ], [ %x.next, %latch ]
  %more = icmp ne i8 %i, %a
  br i1 %more, label %latch, label %exit
latch:
  %s = load i8, ptr @step, !noundef !0
  %x.next = add i8 %x, %s
  %next = add i8 %i, 1
  br label %loop
exit:
  %r = zext i8 %x to i64
  ret i64 %r
}

!0 = !{}
