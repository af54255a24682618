; The second guard implies the first only past a call that ends the program when they differ.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = global i8 0

declare void @exit(i32)
declare void @llvm.assume(i1)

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
  %g1 = icmp ugt i8 %a, 1
  br i1 %g1, label %first, label %mid
first:
  %i = phi i8 [ 0, %entry ], [ %i.next, %first ]
  %s = phi i8 [ 1, %entry ], [ %s.next, %first ]
  %s.next = mul i8 %s, %b
  %i.next = add i8 %i, 1
  %more1 = icmp ne i8 %i.next, %a
  br i1 %more1, label %first, label %mid
mid:
  %r = phi i8 [ 0, %entry ], [ %s.next, %first ]
  %g2 = icmp ugt i8 %a, 0
  br i1 %g2, label %before, label %end
before:
  call void @check(i1 %g1)
  call void @llvm.assume(i1 %g1)
  br label %second
second:
  %j = phi i8 [ 0, %before ], [ %j.next, %second ]
  store i8 %j, ptr @cell
  %j.next = add i8 %j, 1
  %more2 = icmp ne i8 %j.next, %a
  br i1 %more2, label %second, label %end
end:
  %w = zext i8 %r to i64
  ret i64 %w
}
