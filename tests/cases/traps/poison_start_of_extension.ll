; %p follows %i. Its start is poison if %b is below %d, and then says nothing of its later values.
@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %half = lshr i8 %c, 1
  %d = add i8 %half, 1
  %start = sub nuw i8 %b, %d
  %first = sub i8 %b, %half
  br label %loop

loop:
  %k = phi i8 [ 0, %entry ], [ %k.next, %latch ]
  %i = phi i8 [ %first, %entry ], [ %i.next, %latch ]
  %p = phi i8 [ %start, %entry ], [ %i, %latch ]
  %wide = zext i8 %p to i64
  %end = icmp eq i8 %k, 2
  br i1 %end, label %done, label %check

check:
  %fits = icmp ult i8 %i, 250
  br i1 %fits, label %latch, label %out

latch:
  store i8 %i, ptr @cell
  %i.next = add i8 %i, 1
  %k.next = add i8 %k, 1
  br label %loop

out:
  ret i64 0

done:
  ret i64 %wide
}
