; The range of %up, before it wraps, is too large to compute.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %x = zext i8 %a to i128
  %y = shl i128 %x, 120
  %z = or i128 %y, %x
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %high = or i128 %z, 85070591730234615865843651857942052864
  %up = shl i128 %high, 127
  %bit = lshr i128 %up, 127
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %b
  br i1 %more, label %loop, label %done

done:
  %top = lshr i128 %bit, 100
  %both = or i128 %top, %bit
  %result = trunc i128 %both to i64
  ret i64 %result
}
