; A check of all iterations at once would need the addresses as integers.
target datalayout = "e-p1:64:64:64:32-p2:64:64-ni:2-n8:16:32:64"
declare void @llvm.trap()
@cell = global i8 0
define i64 @f2(ptr addrspace(2) noundef %a, ptr addrspace(2) noundef %b, i8 noundef %c) {
entry:
  br label %loop
loop:
  %p = phi ptr addrspace(2) [ %a, %entry ], [ %next, %latch ]
  %j = phi i8 [ 0, %entry ], [ %j1, %latch ]
  %ok = icmp ult ptr addrspace(2) %p, %b
  br i1 %ok, label %latch, label %fail
latch:
  store volatile i8 0, ptr @cell
  %next = getelementptr i8, ptr addrspace(2) %p, i32 1
  %j1 = add i8 %j, 1
  %more = icmp ult i8 %j, %c
  br i1 %more, label %loop, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret i64 1
}
