; For a = 255 the second loop never leaves by its test: it ends the program in the tail of its last trip.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

declare void @exit(i32)
declare i8 @llvm.umin.i8(i8, i8)

define void @check(i1 %ok) {
entry:
  br i1 %ok, label %fine, label %stop
stop:
  call void @exit(i32 3)
  unreachable
fine:
  ret void
}

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %low = call i8 @llvm.umin.i8(i8 %a, i8 254)
  %m = add i8 %low, 1
  br label %first
first:
  %i = phi i8 [ 0, %entry ], [ %i.next, %divide ]
  %s = phi i8 [ 0, %entry ], [ %s.next, %divide ]
  %more1 = icmp ne i8 %i, %m
  br i1 %more1, label %divide, label %second
divide:
  %left = sub i8 %m, %i
  %q = udiv i8 %b, %left
  %s.next = add i8 %s, %q
  %i.next = add i8 %i, 1
  br label %first
second:
  %j = phi i8 [ 0, %first ], [ %j.next, %body ]
  %more2 = icmp ule i8 %j, %a
  br i1 %more2, label %body, label %end
body:
  %small = icmp ne i8 %j, 255
  call void @check(i1 %small)
  %j.next = add nuw i8 %j, 1
  br label %second
end:
  %w = zext i8 %s to i64
  ret i64 %w
}
