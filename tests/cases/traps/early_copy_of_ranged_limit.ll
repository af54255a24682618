; %top is at least 10 where the loop loads it. Before a loop that never does, it is 0.
@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %is.used = icmp ne i8 %a, 0
  %limit = select i1 %is.used, i8 12, i8 0
  store i8 %limit, ptr @cell
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %x = phi i8 [ 5, %entry ], [ %x.next, %body ]
  %more = icmp ult i8 %i, %a
  br i1 %more, label %body, label %done

body:
  %top = load i8, ptr @cell, !range !0, !noundef !1
  %is.top = icmp eq i8 %x, %top
  %up = add i8 %x, 1
  %x.next = select i1 %is.top, i8 0, i8 %up
  %next = add i8 %i, 1
  br label %loop

done:
  %result = zext i8 %x to i64
  ret i64 %result
}

!0 = !{i8 10, i8 20}
!1 = !{}
