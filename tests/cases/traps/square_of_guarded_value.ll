; The first factor is known to be negative. By the second, the search has no fuel left, and the
; two ranges are different representatives of one value: their product is no square.
define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %s0 = sext i8 %a to i32
  %wide = zext i8 %b to i32
  %p0 = udiv i32 %wide, 2
  %s1 = add i32 %s0, %p0
  %p1 = udiv i32 %wide, 3
  %s2 = add i32 %s1, %p1
  %p2 = udiv i32 %wide, 4
  %s3 = add i32 %s2, %p2
  %p3 = udiv i32 %wide, 5
  %s4 = add i32 %s3, %p3
  %p4 = udiv i32 %wide, 6
  %s5 = add i32 %s4, %p4
  %p5 = udiv i32 %wide, 7
  %s6 = add i32 %s5, %p5
  %p6 = udiv i32 %wide, 8
  %s7 = add i32 %s6, %p6
  %p7 = udiv i32 %wide, 9
  %s8 = add i32 %s7, %p7
  %p8 = udiv i32 %wide, 10
  %s9 = add i32 %s8, %p8
  %p9 = udiv i32 %wide, 11
  %s10 = add i32 %s9, %p9
  %p10 = udiv i32 %wide, 12
  %s11 = add i32 %s10, %p10
  %p11 = udiv i32 %wide, 13
  %s12 = add i32 %s11, %p11
  %p12 = udiv i32 %wide, 14
  %s13 = add i32 %s12, %p12
  %p13 = udiv i32 %wide, 15
  %s14 = add i32 %s13, %p13
  %x = or i32 %s14, 1
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %before, label %skip

before:
  %n = mul i32 %x, %x
  br label %loop

loop:
  %i = phi i32 [ 0, %before ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %exit

exit:
  %result = zext i32 %i to i64
  ret i64 %result

skip:
  ret i64 -1
}
