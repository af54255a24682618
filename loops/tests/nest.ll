define void @nest(i32 %n, i1 %go) {
entry:
  br i1 %go, label %outer, label %exit

outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner

inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  %j.next = add i32 %j, 1
  %j.more = icmp ne i32 %j.next, %n
  br i1 %j.more, label %inner, label %latch

latch:
  %i.next = add i32 %i, 1
  %i.more = icmp ne i32 %i.next, %n
  br i1 %i.more, label %outer, label %exit

exit:
  ret void
}
