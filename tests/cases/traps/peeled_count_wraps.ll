; %q starts as poison if %a is 0, but the first exit is taken before %p, which follows it, is tested again.
define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %start = sub nuw i8 %a, 1
  br label %loop

loop:
  %k = phi i8 [ 0, %entry ], [ %k.next, %latch ]
  %q = phi i8 [ %start, %entry ], [ %q.next, %latch ]
  %p = phi i8 [ %b, %entry ], [ %q, %latch ]
  %end = icmp eq i8 %k, 1
  br i1 %end, label %done, label %latch

latch:
  %k.next = add i8 %k, 1
  %q.next = add nuw i8 %q, 1
  %more = icmp ult i8 %p, 254
  br i1 %more, label %loop, label %done

done:
  %result = zext i8 %k to i64
  ret i64 %result
}
