; The first exit can be taken in the first iteration, though in no later one.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  br label %loop

loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %previous = phi i8 [ %a, %entry ], [ %i, %latch ]
  %same = icmp eq i8 %previous, %i
  br i1 %same, label %early, label %latch

latch:
  store i8 %i, ptr @cell
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %b
  br i1 %more, label %loop, label %done

early:
  ret i64 1

done:
  ret i64 2
}
