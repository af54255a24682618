; A store of no bytes, in a loop with no exit.
declare void @g()
define void @f(ptr noalias %p) {
entry:
  br label %l
l:
  store {} zeroinitializer, ptr %p
  call void @g()
  br label %l
}
