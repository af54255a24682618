; In the last round the inner loop is left at once, and not by the exit that leads to the latch.
define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  br label %outer

outer:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner

inner:
  %j = phi i8 [ 0, %outer ], [ %j.next, %step ]
  %is.a = icmp eq i8 %i, %a
  br i1 %is.a, label %done, label %second

second:
  %is.b = icmp eq i8 %i, %b
  br i1 %is.b, label %done, label %step

step:
  %j.next = add i8 %j, 1
  %more = icmp ne i8 %j, %c
  br i1 %more, label %inner, label %latch

latch:
  %i.next = add i8 %i, 1
  br label %outer

done:
  %result = zext i8 %j to i64
  ret i64 %result
}
