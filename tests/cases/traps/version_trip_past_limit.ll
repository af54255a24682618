; For a = 255 the body runs 256 times, one more than the count, and its index wraps in the last.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@table = global [512 x i8] zeroinitializer

declare void @exit(i32)

define void @check(i1 %ok, i8 %status) {
entry:
  br i1 %ok, label %fine, label %stop
stop:
  %wide = zext i8 %status to i32
  call void @exit(i32 %wide)
  unreachable
fine:
  ret void
}

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  store i8 7, ptr @table
  br label %loop
loop:
  %j = phi i8 [ 0, %entry ], [ %next, %body ]
  %more = icmp ule i8 %j, %a
  br i1 %more, label %body, label %end
body:
  %at = add i8 %j, %b
  %index = zext i8 %at to i64
  %p = getelementptr i8, ptr @table, i64 %index
  %x = load i8, ptr %p
  %ok = icmp ne i8 %j, 255
  call void @check(i1 %ok, i8 %x)
  %next = add nuw i8 %j, 1
  br label %loop
end:
  ret i64 0
}
