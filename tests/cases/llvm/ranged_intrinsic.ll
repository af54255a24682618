; %m equals the last %j, but is poison from 2 on.
define i32 @f(i32 noundef %n) noinline {
entry:
  %m = call i32 @llvm.umax.i32(i32 %n, i32 1), !range !0
  %small = icmp ult i32 %n, 2
  %s = select i1 %small, i32 %m, i32 0
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %loop, label %exit
exit:
  %g = icmp ugt i32 %j, 5
  %b = zext i1 %g to i32
  %r = add i32 %b, %s
  ret i32 %r
}
declare i32 @llvm.umax.i32(i32, i32)
!0 = !{i32 1, i32 2}
