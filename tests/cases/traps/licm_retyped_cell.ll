; The cell changes its type in each iteration, as allocated memory may in C. The tags differ, but the
; stores plainly overlap, so the first must not move past the second.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = internal global i64 0

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %end = and i8 %a, 15
  %wide = zext i8 %b to i64
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %i.next, %loop ]
  store i64 %wide, ptr @cell, !tbaa !3
  %narrow = zext i8 %i to i32
  store i32 %narrow, ptr @cell, !tbaa !4
  %i.next = add nuw nsw i8 %i, 1
  %go = icmp ult i8 %i, %end
  br i1 %go, label %loop, label %exit

exit:
  %result = load i64, ptr @cell
  ret i64 %result
}

!0 = !{!"root"}
!1 = !{!"long", !0, i64 0}
!2 = !{!"int", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
