; ModuleID = 'loops.c'
source_filename = "loops.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @triangle(i32 noundef %n) #0 !dbg !10 {
entry:
  %n.addr = alloca i32, align 4
  %sum = alloca i32, align 4
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 0, ptr %sum, align 4, !dbg !13
  store i32 0, ptr %i, align 4, !dbg !14
  br label %for.cond, !dbg !15

for.cond:                                         ; preds = %for.inc4, %entry
  %0 = load i32, ptr %i, align 4, !dbg !16
  %1 = load i32, ptr %n.addr, align 4, !dbg !17
  %cmp = icmp slt i32 %0, %1, !dbg !18
  br i1 %cmp, label %for.body, label %for.end6, !dbg !19

for.body:                                         ; preds = %for.cond
  store i32 0, ptr %j, align 4, !dbg !20
  br label %for.cond1, !dbg !21

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i32, ptr %j, align 4, !dbg !22
  %3 = load i32, ptr %i, align 4, !dbg !23
  %cmp2 = icmp slt i32 %2, %3, !dbg !24
  br i1 %cmp2, label %for.body3, label %for.end, !dbg !25

for.body3:                                        ; preds = %for.cond1
  %4 = load i32, ptr %j, align 4, !dbg !26
  %5 = load i32, ptr %sum, align 4, !dbg !27
  %add = add nsw i32 %5, %4, !dbg !27
  store i32 %add, ptr %sum, align 4, !dbg !27
  br label %for.inc, !dbg !28

for.inc:                                          ; preds = %for.body3
  %6 = load i32, ptr %j, align 4, !dbg !29
  %inc = add nsw i32 %6, 1, !dbg !29
  store i32 %inc, ptr %j, align 4, !dbg !29
  br label %for.cond1, !dbg !25, !llvm.loop !30

for.end:                                          ; preds = %for.cond1
  br label %for.inc4, !dbg !26

for.inc4:                                         ; preds = %for.end
  %7 = load i32, ptr %i, align 4, !dbg !32
  %inc5 = add nsw i32 %7, 1, !dbg !32
  store i32 %inc5, ptr %i, align 4, !dbg !32
  br label %for.cond, !dbg !19, !llvm.loop !33

for.end6:                                         ; preds = %for.cond
  %8 = load i32, ptr %sum, align 4, !dbg !34
  ret i32 %8, !dbg !35
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @popcount(i32 noundef %x) #0 !dbg !36 {
entry:
  %x.addr = alloca i32, align 4
  %bits = alloca i32, align 4
  store i32 %x, ptr %x.addr, align 4
  store i32 0, ptr %bits, align 4, !dbg !37
  br label %for.cond, !dbg !38

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %x.addr, align 4, !dbg !39
  %tobool = icmp ne i32 %0, 0, !dbg !38
  br i1 %tobool, label %for.body, label %for.end, !dbg !38

for.body:                                         ; preds = %for.cond
  %1 = load i32, ptr %bits, align 4, !dbg !40
  %inc = add nsw i32 %1, 1, !dbg !40
  store i32 %inc, ptr %bits, align 4, !dbg !40
  br label %for.inc, !dbg !41

for.inc:                                          ; preds = %for.body
  %2 = load i32, ptr %x.addr, align 4, !dbg !42
  %sub = sub i32 %2, 1, !dbg !43
  %3 = load i32, ptr %x.addr, align 4, !dbg !44
  %and = and i32 %3, %sub, !dbg !44
  store i32 %and, ptr %x.addr, align 4, !dbg !44
  br label %for.cond, !dbg !38, !llvm.loop !45

for.end:                                          ; preds = %for.cond
  %4 = load i32, ptr %bits, align 4, !dbg !46
  ret i32 %4, !dbg !47
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @find(ptr noundef %a, i32 noundef %n, i32 noundef %key) #0 !dbg !48 {
entry:
  %retval = alloca i32, align 4
  %a.addr = alloca ptr, align 8
  %n.addr = alloca i32, align 4
  %key.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store ptr %a, ptr %a.addr, align 8
  store i32 %n, ptr %n.addr, align 4
  store i32 %key, ptr %key.addr, align 4
  store i32 0, ptr %i, align 4, !dbg !49
  br label %for.cond, !dbg !50

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !51
  %1 = load i32, ptr %n.addr, align 4, !dbg !52
  %cmp = icmp slt i32 %0, %1, !dbg !53
  br i1 %cmp, label %for.body, label %for.end, !dbg !54

for.body:                                         ; preds = %for.cond
  %2 = load ptr, ptr %a.addr, align 8, !dbg !55
  %3 = load i32, ptr %i, align 4, !dbg !56
  %idxprom = sext i32 %3 to i64, !dbg !55
  %arrayidx = getelementptr inbounds i32, ptr %2, i64 %idxprom, !dbg !55
  %4 = load i32, ptr %arrayidx, align 4, !dbg !55
  %5 = load i32, ptr %key.addr, align 4, !dbg !57
  %cmp1 = icmp eq i32 %4, %5, !dbg !58
  br i1 %cmp1, label %if.then, label %if.end, !dbg !58

if.then:                                          ; preds = %for.body
  %6 = load i32, ptr %i, align 4, !dbg !59
  store i32 %6, ptr %retval, align 4, !dbg !60
  br label %return, !dbg !60

if.end:                                           ; preds = %for.body
  br label %for.inc, !dbg !57

for.inc:                                          ; preds = %if.end
  %7 = load i32, ptr %i, align 4, !dbg !61
  %inc = add nsw i32 %7, 1, !dbg !61
  store i32 %inc, ptr %i, align 4, !dbg !61
  br label %for.cond, !dbg !54, !llvm.loop !62

for.end:                                          ; preds = %for.cond
  store i32 -1, ptr %retval, align 4, !dbg !63
  br label %return, !dbg !63

return:                                           ; preds = %for.end, %if.then
  %8 = load i32, ptr %retval, align 4, !dbg !64
  ret i32 %8, !dbg !64
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @clear(ptr noundef %p, i32 noundef %last) #0 !dbg !65 {
entry:
  %p.addr = alloca ptr, align 8
  %last.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store ptr %p, ptr %p.addr, align 8
  store i32 %last, ptr %last.addr, align 4
  store i32 0, ptr %i, align 4, !dbg !66
  br label %for.cond, !dbg !67

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !68
  %1 = load i32, ptr %last.addr, align 4, !dbg !69
  %cmp = icmp ule i32 %0, %1, !dbg !70
  br i1 %cmp, label %for.body, label %for.end, !dbg !71

for.body:                                         ; preds = %for.cond
  %2 = load ptr, ptr %p.addr, align 8, !dbg !72
  %3 = load i32, ptr %i, align 4, !dbg !73
  %idxprom = zext i32 %3 to i64, !dbg !72
  %arrayidx = getelementptr inbounds nuw i8, ptr %2, i64 %idxprom, !dbg !72
  store i8 0, ptr %arrayidx, align 1, !dbg !74
  br label %for.inc, !dbg !72

for.inc:                                          ; preds = %for.body
  %4 = load i32, ptr %i, align 4, !dbg !75
  %inc = add i32 %4, 1, !dbg !75
  store i32 %inc, ptr %i, align 4, !dbg !75
  br label %for.cond, !dbg !71, !llvm.loop !76

for.end:                                          ; preds = %for.cond
  ret void, !dbg !78
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "loops.c", directory: ".", checksumkind: CSK_MD5, checksum: "2a6cc6bf2d8ac568acde4f66b745c5e4")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!10 = distinct !DISubprogram(name: "triangle", scope: !1, file: !1, line: 3, type: !11, scopeLine: 3, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DISubroutineType(types: !12)
!12 = !{}
!13 = !DILocation(line: 4, column: 7, scope: !10)
!14 = !DILocation(line: 5, column: 12, scope: !10)
!15 = !DILocation(line: 5, column: 8, scope: !10)
!16 = !DILocation(line: 5, column: 19, scope: !10)
!17 = !DILocation(line: 5, column: 23, scope: !10)
!18 = !DILocation(line: 5, column: 21, scope: !10)
!19 = !DILocation(line: 5, column: 3, scope: !10)
!20 = !DILocation(line: 6, column: 14, scope: !10)
!21 = !DILocation(line: 6, column: 10, scope: !10)
!22 = !DILocation(line: 6, column: 21, scope: !10)
!23 = !DILocation(line: 6, column: 25, scope: !10)
!24 = !DILocation(line: 6, column: 23, scope: !10)
!25 = !DILocation(line: 6, column: 5, scope: !10)
!26 = !DILocation(line: 7, column: 14, scope: !10)
!27 = !DILocation(line: 7, column: 11, scope: !10)
!28 = !DILocation(line: 7, column: 7, scope: !10)
!29 = !DILocation(line: 6, column: 29, scope: !10)
!30 = distinct !{!30, !25, !26, !31}
!31 = !{!"llvm.loop.mustprogress"}
!32 = !DILocation(line: 5, column: 27, scope: !10)
!33 = distinct !{!33, !19, !26, !31}
!34 = !DILocation(line: 8, column: 10, scope: !10)
!35 = !DILocation(line: 8, column: 3, scope: !10)
!36 = distinct !DISubprogram(name: "popcount", scope: !1, file: !1, line: 11, type: !11, scopeLine: 11, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!37 = !DILocation(line: 12, column: 7, scope: !36)
!38 = !DILocation(line: 13, column: 3, scope: !36)
!39 = !DILocation(line: 13, column: 10, scope: !36)
!40 = !DILocation(line: 14, column: 9, scope: !36)
!41 = !DILocation(line: 14, column: 5, scope: !36)
!42 = !DILocation(line: 13, column: 18, scope: !36)
!43 = !DILocation(line: 13, column: 20, scope: !36)
!44 = !DILocation(line: 13, column: 15, scope: !36)
!45 = distinct !{!45, !38, !40, !31}
!46 = !DILocation(line: 15, column: 10, scope: !36)
!47 = !DILocation(line: 15, column: 3, scope: !36)
!48 = distinct !DISubprogram(name: "find", scope: !1, file: !1, line: 18, type: !11, scopeLine: 18, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!49 = !DILocation(line: 19, column: 12, scope: !48)
!50 = !DILocation(line: 19, column: 8, scope: !48)
!51 = !DILocation(line: 19, column: 19, scope: !48)
!52 = !DILocation(line: 19, column: 23, scope: !48)
!53 = !DILocation(line: 19, column: 21, scope: !48)
!54 = !DILocation(line: 19, column: 3, scope: !48)
!55 = !DILocation(line: 20, column: 9, scope: !48)
!56 = !DILocation(line: 20, column: 11, scope: !48)
!57 = !DILocation(line: 20, column: 17, scope: !48)
!58 = !DILocation(line: 20, column: 14, scope: !48)
!59 = !DILocation(line: 21, column: 14, scope: !48)
!60 = !DILocation(line: 21, column: 7, scope: !48)
!61 = !DILocation(line: 19, column: 27, scope: !48)
!62 = distinct !{!62, !54, !59, !31}
!63 = !DILocation(line: 22, column: 3, scope: !48)
!64 = !DILocation(line: 23, column: 1, scope: !48)
!65 = distinct !DISubprogram(name: "clear", scope: !1, file: !1, line: 25, type: !11, scopeLine: 25, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!66 = !DILocation(line: 26, column: 17, scope: !65)
!67 = !DILocation(line: 26, column: 8, scope: !65)
!68 = !DILocation(line: 26, column: 24, scope: !65)
!69 = !DILocation(line: 26, column: 29, scope: !65)
!70 = !DILocation(line: 26, column: 26, scope: !65)
!71 = !DILocation(line: 26, column: 3, scope: !65)
!72 = !DILocation(line: 27, column: 5, scope: !65)
!73 = !DILocation(line: 27, column: 7, scope: !65)
!74 = !DILocation(line: 27, column: 10, scope: !65)
!75 = !DILocation(line: 26, column: 36, scope: !65)
!76 = distinct !{!76, !71, !77, !31}
!77 = !DILocation(line: 27, column: 12, scope: !65)
!78 = !DILocation(line: 28, column: 1, scope: !65)
