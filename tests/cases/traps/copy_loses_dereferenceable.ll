; %p is dereferenceable only where its load runs; a copy before the loop may find null.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@limit = global i8 9
@slot = global ptr null, align 8

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %none = icmp eq i8 %a, 0
  %q = select i1 %none, ptr null, ptr @limit
  store ptr %q, ptr @slot
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %end = icmp eq i8 %i, %a
  br i1 %end, label %exit, label %latch
latch:
  %p = load ptr, ptr @slot, !dereferenceable !0
  %n = load i8, ptr %p
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  %r = zext i8 %i to i64
  ret i64 %r
}

!0 = !{i64 1}
