; A flagged counter runs through all 256 values. An earlier exit leaves before its poison is tested.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %taken = phi i64 [ 0, %entry ], [ %taken.next, %latch ]
  %done = icmp eq i64 %taken, 256
  br i1 %done, label %exit, label %latch

latch:
  %i.next = add nuw i8 %i, 1
  %taken.next = add i64 %taken, 1
  %go = icmp ule i8 %i, %a
  br i1 %go, label %loop, label %exit

exit:
  ret i64 %taken
}
