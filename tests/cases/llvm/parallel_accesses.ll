; Rotation moves the first store into the iteration before.
target triple = "x86_64-unknown-linux-gnu"
define void @f(ptr %a, ptr %r, ptr %b, i64 %n) noinline {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%j, %body]
  %pa = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 1, ptr %pa, align 4, !llvm.access.group !1
  %c = icmp slt i64 %i, %n
  br i1 %c, label %body, label %exit
body:
  %pr = getelementptr inbounds i32, ptr %r, i64 %i
  %v = load i32, ptr %pr, align 4, !llvm.access.group !1
  %pb = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %v, ptr %pb, align 4, !llvm.access.group !1
  %j = add nsw i64 %i, 1
  br label %head, !llvm.loop !0
exit:
  ret void
}
!0 = distinct !{!0, !2}
!1 = distinct !{}
!2 = !{!"llvm.loop.parallel_accesses", !1}
