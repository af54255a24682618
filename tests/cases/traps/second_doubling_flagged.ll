; Only the second doubling has a flag, so %x runs 2, 8, 32, 128, 0, 0 and on.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %x = phi i8 [ 2, %entry ], [ %x.next, %latch ]
  %below = icmp ult i8 %x, %a
  br i1 %below, label %latch, label %done

latch:
  %twice = shl i8 %x, 1
  %x.next = shl nuw i8 %twice, 1
  %i.next = add i8 %i, 1
  %more = icmp ult i8 %i, 10
  br i1 %more, label %loop, label %done

done:
  %result = zext i8 %i to i64
  ret i64 %result
}
