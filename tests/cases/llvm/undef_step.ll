; With an undef step, %a may be -1 to 2 where %b is 0 or 1.
define i8 @f(i8 %u, i8 noundef %n) {
entry:
  %s = and i8 %u, 1
  br label %loop
loop:
  %a = phi i8 [ 0, %entry ], [ %a3, %loop ]
  %b = phi i8 [ 0, %entry ], [ %b1, %loop ]
  %k = phi i8 [ %n, %entry ], [ %k1, %loop ]
  %a1 = add i8 %a, %s
  %a2 = add i8 %a1, %s
  %a3 = sub i8 %a2, %s
  %b1 = add i8 %b, %s
  %k1 = lshr i8 %k, 1
  %d = icmp eq i8 %k, 0
  br i1 %d, label %exit, label %loop
exit:
  %ok = icmp ult i8 %b, 2
  br i1 %ok, label %yes, label %no
yes:
  ret i8 1
no:
  ret i8 0
}
