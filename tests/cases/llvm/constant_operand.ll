; The limit may be poison and so is frozen, but the assembly needs it as a constant.
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
@cell = global [300 x i8] zeroinitializer
declare void @llvm.trap()
define void @asm(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, ptrtoint (ptr getelementptr inbounds (i8, ptr @cell, i64 300) to i64)
  br i1 %ok, label %latch, label %fail
latch:
  call void asm sideeffect "# $0", "i"(i64 ptrtoint (ptr getelementptr inbounds (i8, ptr @cell, i64 300) to i64))
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}
