; The only use of %v is in a funclet, where its call would need a bundle.
target triple = "x86_64-pc-windows-msvc"
declare i32 @__CxxFrameHandler3(...)
declare i32 @pure(i32) memory(none) nounwind willreturn
declare void @may_throw()
declare i1 @give_up()
declare void @report(i32)
define void @f() personality ptr @__CxxFrameHandler3 {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %latch]
  %v = call i32 @pure(i32 %i)
  invoke void @may_throw() to label %latch unwind label %cs
cs:
  %s = catchswitch within none [label %catch] unwind to caller
catch:
  %p = catchpad within %s [ptr null, i32 64, ptr null]
  %c = call i1 @give_up() [ "funclet"(token %p) ]
  br i1 %c, label %out, label %again
again:
  catchret from %p to label %latch
latch:
  %j = add i32 %i, 1
  br label %loop
out:
  call void @report(i32 %v) [ "funclet"(token %p) ]
  catchret from %p to label %done
done:
  ret void
}
