define void @stride(i32 noundef %n) {
entry:
  %before = add i32 %n, -1
  %is.small = icmp ult i32 %before, 99
  %end = mul nuw nsw i32 %n, 2
  br i1 %is.small, label %loop, label %exit

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i32 %i, 2
  %more = icmp ne i32 %next, %end
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
