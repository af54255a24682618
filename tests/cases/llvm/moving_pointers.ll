; The count is the distance of two pointers that a collector may move.
target datalayout = "e-i64:64-n8:16:32:64"
declare void @use(i64)
define i64 @f(ptr addrspace(1) noundef %b, ptr addrspace(1) noundef %e, ptr noundef %o) {
entry:
  br label %loop
loop:
  %p = phi ptr addrspace(1) [ %b, %entry ], [ %pn, %loop ]
  %i = phi i64 [ 0, %entry ], [ %n, %loop ]
  %c = getelementptr i32, ptr %o, i64 %i
  store i32 0, ptr %c
  %n = add i64 %i, 1
  %pn = getelementptr inbounds i32, ptr addrspace(1) %p, i64 1
  %d = icmp ne ptr addrspace(1) %pn, %e
  br i1 %d, label %loop, label %exit
exit:
  ret i64 %n
}
