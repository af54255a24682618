; The slot escapes after the loop, but a jump may then run the loop again, with %p pointing at it.
@g = external global ptr
declare i32 @setjmp() returns_twice
declare void @longjmp(i32)
define void @f() {
entry:
  %x = alloca i32
  call i32 @setjmp()
  store i32 0, ptr %x
  %p = load ptr, ptr @g
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  store i32 %i, ptr %x
  %seen = load i32, ptr %p
  %more = add i32 %sum, %seen
  %next = add i32 %i, 1
  %go = icmp ult i32 %next, 4
  br i1 %go, label %loop, label %exit
exit:
  store ptr %x, ptr @g
  call void @longjmp(i32 %more)
  ret void
}
