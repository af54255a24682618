; A flagged counter passes its test for all 256 values. A later exit is taken with the last of them.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %go = icmp ule i8 %i, %a
  br i1 %go, label %latch, label %exit

latch:
  %i.next = add nuw i8 %i, 1
  %found = icmp eq i8 %i, 255
  br i1 %found, label %other, label %loop

exit:
  ret i64 0

other:
  ret i64 1
}
