; %p starts above %a, or else as poison, and never falls.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %at.end = icmp eq i8 %a, 127
  %least = zext i1 %at.end to i8
  %rounds = or i8 %b, %least
  %start = add nsw i8 %a, 1
  br label %first

first:
  %i = phi i8 [ 0, %entry ], [ %next, %first ]
  %p = phi i8 [ %start, %entry ], [ 127, %first ]
  %next = add i8 %i, 1
  %more = icmp ult i8 %i, %rounds
  br i1 %more, label %first, label %second

second:
  %j = phi i8 [ %p, %first ], [ %j.next, %second ]
  %j.next = add nsw i8 %j, -1
  %again = icmp sgt i8 %j.next, %a
  br i1 %again, label %second, label %done

done:
  %result = zext i8 %j.next to i64
  ret i64 %result
}
