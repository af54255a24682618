; The store that stands for both may not be aligned as its type is.
target triple = "x86_64-unknown-linux-gnu"
define void @f(ptr %p, i1 %aligned, i32 %n, <4 x i32> %v) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %latch]
  br i1 %aligned, label %a, label %latch
a:
  store <4 x i32> zeroinitializer, ptr %p
  br label %latch
latch:
  store <4 x i32> %v, ptr %p, align 1
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
