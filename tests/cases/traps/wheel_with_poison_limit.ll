; %top is at least 10 unless it is poison, and then the loop does not need it.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %n = and i8 %b, %a
  %is.used = icmp ne i8 %a, 0
  %limit = select i1 %is.used, i8 12, i8 0
  store i8 %limit, ptr @cell
  %top = load volatile i8, ptr @cell, !range !0
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %x = phi i8 [ 5, %entry ], [ %x.next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %done

body:
  %is.top = icmp eq i8 %x, %top
  %up = add i8 %x, 1
  %x.next = select i1 %is.top, i8 0, i8 %up
  %next = add i8 %i, 1
  br label %loop

done:
  %result = zext i8 %x to i64
  ret i64 %result
}

!0 = !{i8 10, i8 20}
