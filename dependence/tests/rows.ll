; for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[(i + 2) * m + j] = a[i * m + j];
define void @rows(ptr %a, i64 %n, i64 %m) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.done ]
  %has.row = icmp slt i64 %i, %n
  br i1 %has.row, label %inner, label %exit

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %body ]
  %has.cell = icmp slt i64 %j, %m
  br i1 %has.cell, label %body, label %row.done

body:
  %start = mul nsw i64 %i, %m
  %index = add nsw i64 %start, %j
  %source = getelementptr inbounds i32, ptr %a, i64 %index
  %word = load i32, ptr %source
  %target = getelementptr inbounds [2 x i32], ptr %source, i64 %m
  store i32 %word, ptr %target
  %j.next = add nsw i64 %j, 1
  br label %inner

row.done:
  %i.next = add nsw i64 %i, 1
  br label %outer

exit:
  ret void
}
