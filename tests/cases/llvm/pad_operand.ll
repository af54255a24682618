; No code can stand before the pad that uses %t.
declare void @use(i64)
declare i32 @__CxxFrameHandler3(...)
define i64 @f(ptr %a, i64 %w) personality ptr @__CxxFrameHandler3 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %n, %latch ]
  %r = mul i64 %i, %w
  %t = mul i64 %i, 12
  %c = getelementptr i8, ptr %a, i64 %r
  store i8 0, ptr %c
  invoke void @use(i64 0) to label %latch unwind label %cl2
cl2:
  %cp2 = cleanuppad within none [i64 %t]
  cleanupret from %cp2 unwind to caller
latch:
  %n = add i64 %i, 1
  %d = icmp eq i64 %n, 100
  br i1 %d, label %exit, label %loop
exit:
  ret i64 0
}
