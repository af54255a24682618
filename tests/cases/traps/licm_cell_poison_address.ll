; The store's address is poison when the store never runs; the load names the cell without flags.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cells = global [2 x i8] c"\05\07"

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %writes = icmp ne i8 %a, 0
  %at = select i1 %writes, i64 0, i64 -1
  %base = getelementptr i8, ptr @cells, i64 %at
  %to = getelementptr inbounds i8, ptr %base, i64 1
  %from = getelementptr i8, ptr %base, i64 1
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %x = load i8, ptr %from
  %y = add i8 %x, 1
  br i1 %writes, label %write, label %latch
write:
  store i8 %y, ptr %to
  br label %latch
latch:
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, %b
  br i1 %more, label %loop, label %exit
exit:
  %r = zext i8 %x to i64
  ret i64 %r
}
