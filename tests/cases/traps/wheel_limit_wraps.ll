; A counter returns to zero once it is above a limit. At the largest limit it never is.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %last = and i8 %a, 15
  %limit = add i8 %last, -1
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  %wheel = phi i8 [ 0, %entry ], [ %wheel.next, %loop ]
  %raised = add i8 %wheel, 1
  %carry = icmp ugt i8 %wheel, %limit
  %wheel.next = select i1 %carry, i8 0, i8 %raised
  %i.next = add i8 %i, 1
  %go = icmp ne i8 %i, %b
  br i1 %go, label %loop, label %exit

exit:
  %result = zext i8 %wheel to i64
  ret i64 %result
}
