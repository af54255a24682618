; %i is at most %m, which is below %a unless it is poison.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %less1 = sub nuw i8 %a, 1
  %less2 = sub nuw i8 %a, 2
  %half = lshr i8 %a, 1
  %way = and i8 %half, %b
  switch i8 %way, label %merge [ i8 1, label %one
                                 i8 2, label %two ]

one:
  br label %merge

two:
  br label %merge

merge:
  %m = phi i8 [ %less1, %entry ], [ %less2, %one ], [ %less1, %two ]
  br label %loop

loop:
  %i = phi i8 [ 0, %merge ], [ %next, %latch ]
  %is.below = icmp ult i8 %i, %a
  %result = zext i1 %is.below to i64
  %seen = load volatile i8, ptr @cell
  %end = icmp eq i8 %seen, 0
  br i1 %end, label %early, label %latch

latch:
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, %m
  br i1 %more, label %loop, label %done

early:
  ret i64 %result

done:
  ret i64 2
}
