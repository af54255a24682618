; Evenly spaced addresses that are computed from the counter, but never move. No pointer that visits
; them can count the iterations.
target datalayout = "e-p:32:32-n32"

define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %cells = alloca [16 x i8]
  %n = zext i8 %a to i32
  %wb = zext i8 %b to i32
  %gap = and i32 %wb, 3
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %zero = sub i32 %i, %i
  %p0 = getelementptr i8, ptr %cells, i32 %zero
  %p1 = getelementptr i8, ptr %p0, i32 %gap
  %p2 = getelementptr i8, ptr %p1, i32 %gap
  %p3 = getelementptr i8, ptr %p2, i32 %gap
  store i8 %c, ptr %p0
  store i8 1, ptr %p1
  store i8 2, ptr %p2
  store i8 3, ptr %p3
  %i.next = add i32 %i, 1
  %go = icmp ult i32 %i.next, %n
  br i1 %go, label %loop, label %exit

exit:
  %first = load i8, ptr %cells
  %result = zext i8 %first to i64
  ret i64 %result
}
