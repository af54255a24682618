; The start is also the stride. It is poison, and a reset in the last step wipes that out.
define i64 @f(i8 %a, i8 %b, i8 %c) {
entry:
  %more = and i8 %c, 15
  %n = add i8 %more, 3
  br label %head
head:
  %i = phi i8 [ 0, %entry ], [ %i.next, %body ]
  %x = phi i8 [ %a, %entry ], [ %x.next, %body ]
  %go = icmp ne i8 %i, %n
  br i1 %go, label %body, label %exit
body:
  %hit = icmp eq i8 %i, 2
  %sum = add i8 %x, %a
  %x.next = select i1 %hit, i8 7, i8 %sum
  %i.next = add nuw i8 %i, 1
  br label %head
exit:
  %r = zext i8 %x to i64
  ret i64 %r
}
