; A phi must have one value for all these edges.
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
@cell = global i8 0
define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %k = zext i8 %a to i64
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  %v = add i64 %k, 7
  %x = load volatile i8, ptr @cell
  switch i8 %x, label %latch [
    i8 0, label %done
    i8 1, label %done
    i8 2, label %done
    i8 3, label %done
    i8 4, label %done
    i8 5, label %done
    i8 6, label %done
    i8 7, label %done
    i8 8, label %done
    i8 9, label %done
    i8 10, label %done
    i8 11, label %done
    i8 12, label %done
    i8 13, label %done
    i8 14, label %done
    i8 15, label %done
    i8 16, label %done
    i8 17, label %done
  ]
latch:
  %next = add i8 %i, 1
  br label %loop
done:
  %r = phi i64 [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ], [ %v, %loop ]
  ret i64 %r
}
