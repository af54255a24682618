; The last step of the widened counter passes the signed limit of i32.
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
@cell = global i32 0
define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  br label %loop
loop:
  %i = phi i31 [ -4, %entry ], [ %next, %loop ]
  %w = zext i31 %i to i32
  store volatile i32 %w, ptr @cell
  %next = add i31 %i, 1
  %more = icmp ne i31 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret i64 1
}
