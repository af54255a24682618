; %k would wrap before %i ends the loop, but the other exit is taken first.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@cell = global i8 0

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %wide = zext i8 %a to i64
  %n = add i64 %wide, 258
  br label %loop

loop:
  %i = phi i64 [ %n, %entry ], [ %i.next, %latch ]
  %k = phi i8 [ 0, %entry ], [ %k.next, %latch ]
  store volatile i8 %k, ptr @cell
  %seen = load volatile i8, ptr @cell
  %square = mul i8 %k, %k
  %wanted = add i8 %seen, 20
  %found = icmp eq i8 %square, %wanted
  br i1 %found, label %early, label %latch

latch:
  %k.next = add nsw i8 %k, 1
  %i.next = add i64 %i, -1
  %more = icmp ne i64 %i.next, 1
  br i1 %more, label %loop, label %done

early:
  ret i64 1

done:
  ret i64 2
}
