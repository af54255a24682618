; %m is below %a unless it is poison, and then the loop never looks at it.
@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %less1 = sub nuw i8 %a, 1
  %less2 = sub nuw i8 %a, 2
  %looks = icmp ugt i8 %a, 1
  %odd = trunc i8 %c to i1
  switch i8 %b, label %merge [ i8 1, label %one
                               i8 2, label %two ]

one:
  br label %merge

two:
  br label %merge

merge:
  %m = phi i8 [ %less1, %entry ], [ %less2, %one ], [ %less1, %two ]
  br label %loop

loop:
  %i = phi i8 [ %a, %merge ], [ %next, %left ], [ %next, %right ]
  %next = add nuw i8 %i, 1
  br i1 %looks, label %look, label %fork

look:
  %below = icmp ult i8 %i, %m
  br i1 %below, label %fork, label %done

fork:
  br i1 %odd, label %left, label %right

left:
  %more = icmp ult i8 %i, 10
  br i1 %more, label %loop, label %done

right:
  %again = icmp ult i8 %i, 10
  br i1 %again, label %loop, label %done

done:
  %result = zext i8 %i to i64
  ret i64 %result
}
