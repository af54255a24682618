; The rate at which an i100 counter falls needs 101 bits, and twice its width is more than is tracked.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %step = sext i8 %b to i100
  %any = xor i100 %step, 1
  %start = sext i8 %a to i100
  br label %loop

loop:
  %i = phi i100 [ %start, %entry ], [ %i.next, %latch ]
  %taken = phi i64 [ 0, %entry ], [ %taken.next, %latch ]
  %below = icmp slt i100 %i, 50
  br i1 %below, label %latch, label %exit

latch:
  %i.next = sub nsw i100 %i, %any
  %taken.next = add i64 %taken, 1
  %go = icmp ne i64 %taken, 100
  br i1 %go, label %loop, label %exit

exit:
  ret i64 %taken
}
