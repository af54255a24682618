define void @copy(ptr %to, ptr %from) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr i32, ptr %from, i64 %i
  %word = load i32, ptr %source
  %target = getelementptr i32, ptr %to, i64 %i
  store i32 %word, ptr %target
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
