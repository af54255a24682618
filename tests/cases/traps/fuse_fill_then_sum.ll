; The second loop reads each byte in the iteration in which the first wrote it, so they may fuse.
@bytes = global [256 x i8] zeroinitializer

define i64 @f(i8 noundef %a, i8 noundef %b, i8 noundef %n) {
entry:
  %last = zext i8 %n to i64
  br label %fill
fill:
  %i = phi i64 [ 0, %entry ], [ %i.next, %fill ]
  %to = getelementptr inbounds i8, ptr @bytes, i64 %i
  store i8 %a, ptr %to
  %i.next = add i64 %i, 1
  %filling = icmp ult i64 %i, %last
  br i1 %filling, label %fill, label %sum
sum:
  %j = phi i64 [ 0, %fill ], [ %j.next, %sum ]
  %total = phi i64 [ 0, %fill ], [ %total.next, %sum ]
  %from = getelementptr inbounds i8, ptr @bytes, i64 %j
  %byte = load i8, ptr %from
  %wide = zext i8 %byte to i64
  %total.next = add i64 %total, %wide
  %j.next = add i64 %j, 1
  %summing = icmp ult i64 %j, %last
  br i1 %summing, label %sum, label %exit
exit:
  ret i64 %total.next
}
