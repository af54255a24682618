; ModuleID = 'nests.c'
source_filename = "nests.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @blur(i32 noundef %n, i32 noundef %m, ptr noundef %a) #0 !dbg !10 {
entry:
  %n.addr = alloca i32, align 4
  %m.addr = alloca i32, align 4
  %a.addr = alloca ptr, align 8
  %i = alloca i32, align 4
  %j = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store i32 %m, ptr %m.addr, align 4
  store ptr %a, ptr %a.addr, align 8
  store i32 2, ptr %i, align 4, !dbg !13
  br label %for.cond, !dbg !14

for.cond:                                         ; preds = %for.inc9, %entry
  %0 = load i32, ptr %i, align 4, !dbg !15
  %1 = load i32, ptr %n.addr, align 4, !dbg !16
  %cmp = icmp slt i32 %0, %1, !dbg !17
  br i1 %cmp, label %for.body, label %for.end11, !dbg !18

for.body:                                         ; preds = %for.cond
  store i32 0, ptr %j, align 4, !dbg !19
  br label %for.cond1, !dbg !20

for.cond1:                                        ; preds = %for.inc, %for.body
  %2 = load i32, ptr %j, align 4, !dbg !21
  %3 = load i32, ptr %m.addr, align 4, !dbg !22
  %cmp2 = icmp slt i32 %2, %3, !dbg !23
  br i1 %cmp2, label %for.body3, label %for.end, !dbg !24

for.body3:                                        ; preds = %for.cond1
  %4 = load ptr, ptr %a.addr, align 8, !dbg !25
  %5 = load i32, ptr %i, align 4, !dbg !26
  %sub = sub nsw i32 %5, 2, !dbg !27
  %6 = load i32, ptr %m.addr, align 4, !dbg !28
  %mul = mul nsw i32 %sub, %6, !dbg !29
  %7 = load i32, ptr %j, align 4, !dbg !30
  %add = add nsw i32 %mul, %7, !dbg !31
  %idxprom = sext i32 %add to i64, !dbg !25
  %arrayidx = getelementptr inbounds float, ptr %4, i64 %idxprom, !dbg !25
  %8 = load float, ptr %arrayidx, align 4, !dbg !25
  %9 = load ptr, ptr %a.addr, align 8, !dbg !32
  %10 = load i32, ptr %i, align 4, !dbg !33
  %11 = load i32, ptr %m.addr, align 4, !dbg !34
  %mul4 = mul nsw i32 %10, %11, !dbg !35
  %12 = load i32, ptr %j, align 4, !dbg !36
  %add5 = add nsw i32 %mul4, %12, !dbg !37
  %idxprom6 = sext i32 %add5 to i64, !dbg !32
  %arrayidx7 = getelementptr inbounds float, ptr %9, i64 %idxprom6, !dbg !32
  %13 = load float, ptr %arrayidx7, align 4, !dbg !38
  %add8 = fadd float %13, %8, !dbg !38
  store float %add8, ptr %arrayidx7, align 4, !dbg !38
  br label %for.inc, !dbg !32

for.inc:                                          ; preds = %for.body3
  %14 = load i32, ptr %j, align 4, !dbg !39
  %inc = add nsw i32 %14, 1, !dbg !39
  store i32 %inc, ptr %j, align 4, !dbg !39
  br label %for.cond1, !dbg !24, !llvm.loop !40

for.end:                                          ; preds = %for.cond1
  br label %for.inc9, !dbg !41

for.inc9:                                         ; preds = %for.end
  %15 = load i32, ptr %i, align 4, !dbg !43
  %inc10 = add nsw i32 %15, 1, !dbg !43
  store i32 %inc10, ptr %i, align 4, !dbg !43
  br label %for.cond, !dbg !18, !llvm.loop !44

for.end11:                                        ; preds = %for.cond
  ret void, !dbg !45
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local void @scale(ptr noundef %to, ptr noundef %from) #0 !dbg !46 {
entry:
  %to.addr = alloca ptr, align 8
  %from.addr = alloca ptr, align 8
  %i = alloca i32, align 4
  store ptr %to, ptr %to.addr, align 8
  store ptr %from, ptr %from.addr, align 8
  store i32 0, ptr %i, align 4, !dbg !47
  br label %for.cond, !dbg !48

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !49
  %cmp = icmp slt i32 %0, 100, !dbg !50
  br i1 %cmp, label %for.body, label %for.end, !dbg !51

for.body:                                         ; preds = %for.cond
  %1 = load ptr, ptr %from.addr, align 8, !dbg !52
  %2 = load i32, ptr %i, align 4, !dbg !53
  %idxprom = sext i32 %2 to i64, !dbg !52
  %arrayidx = getelementptr inbounds float, ptr %1, i64 %idxprom, !dbg !52
  %3 = load float, ptr %arrayidx, align 4, !dbg !52
  %mul = fmul float 2.000000e+00, %3, !dbg !54
  %4 = load ptr, ptr %to.addr, align 8, !dbg !55
  %5 = load i32, ptr %i, align 4, !dbg !56
  %idxprom1 = sext i32 %5 to i64, !dbg !55
  %arrayidx2 = getelementptr inbounds float, ptr %4, i64 %idxprom1, !dbg !55
  store float %mul, ptr %arrayidx2, align 4, !dbg !57
  br label %for.inc, !dbg !55

for.inc:                                          ; preds = %for.body
  %6 = load i32, ptr %i, align 4, !dbg !58
  %inc = add nsw i32 %6, 1, !dbg !58
  store i32 %inc, ptr %i, align 4, !dbg !58
  br label %for.cond, !dbg !51, !llvm.loop !59

for.end:                                          ; preds = %for.cond
  ret void, !dbg !61
}

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @pack(i32 noundef %n, ptr noalias noundef %out, ptr noundef %in) #0 !dbg !62 {
entry:
  %n.addr = alloca i32, align 4
  %out.addr = alloca ptr, align 8
  %in.addr = alloca ptr, align 8
  %sum = alloca i32, align 4
  %i = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4
  store ptr %out, ptr %out.addr, align 8
  store ptr %in, ptr %in.addr, align 8
  store i32 0, ptr %sum, align 4, !dbg !63
  store i32 0, ptr %i, align 4, !dbg !64
  br label %for.cond, !dbg !65

for.cond:                                         ; preds = %for.inc, %entry
  %0 = load i32, ptr %i, align 4, !dbg !66
  %1 = load i32, ptr %n.addr, align 4, !dbg !67
  %cmp = icmp slt i32 %0, %1, !dbg !68
  br i1 %cmp, label %for.body, label %for.end, !dbg !69

for.body:                                         ; preds = %for.cond
  %2 = load ptr, ptr %out.addr, align 8, !dbg !70
  %3 = load i32, ptr %i, align 4, !dbg !71
  %mul = mul nsw i32 2, %3, !dbg !72
  %idx.ext = sext i32 %mul to i64, !dbg !73
  %add.ptr = getelementptr inbounds i8, ptr %2, i64 %idx.ext, !dbg !73
  %4 = load ptr, ptr %in.addr, align 8, !dbg !74
  %5 = load i32, ptr %i, align 4, !dbg !75
  %idxprom = sext i32 %5 to i64, !dbg !74
  %arrayidx = getelementptr inbounds i32, ptr %4, i64 %idxprom, !dbg !74
  %6 = load i32, ptr %arrayidx, align 4, !dbg !74
  call void @put(ptr noundef %add.ptr, i32 noundef %6), !dbg !76
  %7 = load ptr, ptr %in.addr, align 8, !dbg !77
  %8 = load i32, ptr %i, align 4, !dbg !78
  %idxprom1 = sext i32 %8 to i64, !dbg !77
  %arrayidx2 = getelementptr inbounds i32, ptr %7, i64 %idxprom1, !dbg !77
  %9 = load i32, ptr %arrayidx2, align 4, !dbg !77
  %10 = load i32, ptr %sum, align 4, !dbg !79
  %add = add i32 %10, %9, !dbg !79
  store i32 %add, ptr %sum, align 4, !dbg !79
  br label %for.inc, !dbg !80

for.inc:                                          ; preds = %for.body
  %11 = load i32, ptr %i, align 4, !dbg !81
  %inc = add nsw i32 %11, 1, !dbg !81
  store i32 %inc, ptr %i, align 4, !dbg !81
  br label %for.cond, !dbg !69, !llvm.loop !82

for.end:                                          ; preds = %for.cond
  %12 = load i32, ptr %sum, align 4, !dbg !83
  ret i32 %12, !dbg !84
}

; Function Attrs: noinline nounwind optnone uwtable
define internal void @put(ptr noundef %p, i32 noundef %value) #0 !dbg !85 {
entry:
  %p.addr = alloca ptr, align 8
  %value.addr = alloca i32, align 4
  store ptr %p, ptr %p.addr, align 8
  store i32 %value, ptr %value.addr, align 4
  %0 = load i32, ptr %value.addr, align 4, !dbg !86
  %conv = trunc i32 %0 to i8, !dbg !86
  %1 = load ptr, ptr %p.addr, align 8, !dbg !87
  %arrayidx = getelementptr inbounds i8, ptr %1, i64 0, !dbg !87
  store i8 %conv, ptr %arrayidx, align 1, !dbg !88
  %2 = load i32, ptr %value.addr, align 4, !dbg !89
  %shr = lshr i32 %2, 8, !dbg !90
  %conv1 = trunc i32 %shr to i8, !dbg !89
  %3 = load ptr, ptr %p.addr, align 8, !dbg !91
  %arrayidx2 = getelementptr inbounds i8, ptr %3, i64 1, !dbg !91
  store i8 %conv1, ptr %arrayidx2, align 1, !dbg !92
  ret void, !dbg !93
}

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: false, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "nests.c", directory: ".", checksumkind: CSK_MD5, checksum: "4b5e0a40f8927ce88905002f40b07e30")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!10 = distinct !DISubprogram(name: "blur", scope: !1, file: !1, line: 3, type: !11, scopeLine: 3, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DISubroutineType(types: !12)
!12 = !{}
!13 = !DILocation(line: 4, column: 12, scope: !10)
!14 = !DILocation(line: 4, column: 8, scope: !10)
!15 = !DILocation(line: 4, column: 19, scope: !10)
!16 = !DILocation(line: 4, column: 23, scope: !10)
!17 = !DILocation(line: 4, column: 21, scope: !10)
!18 = !DILocation(line: 4, column: 3, scope: !10)
!19 = !DILocation(line: 5, column: 14, scope: !10)
!20 = !DILocation(line: 5, column: 10, scope: !10)
!21 = !DILocation(line: 5, column: 21, scope: !10)
!22 = !DILocation(line: 5, column: 25, scope: !10)
!23 = !DILocation(line: 5, column: 23, scope: !10)
!24 = !DILocation(line: 5, column: 5, scope: !10)
!25 = !DILocation(line: 6, column: 23, scope: !10)
!26 = !DILocation(line: 6, column: 26, scope: !10)
!27 = !DILocation(line: 6, column: 28, scope: !10)
!28 = !DILocation(line: 6, column: 35, scope: !10)
!29 = !DILocation(line: 6, column: 33, scope: !10)
!30 = !DILocation(line: 6, column: 39, scope: !10)
!31 = !DILocation(line: 6, column: 37, scope: !10)
!32 = !DILocation(line: 6, column: 7, scope: !10)
!33 = !DILocation(line: 6, column: 9, scope: !10)
!34 = !DILocation(line: 6, column: 13, scope: !10)
!35 = !DILocation(line: 6, column: 11, scope: !10)
!36 = !DILocation(line: 6, column: 17, scope: !10)
!37 = !DILocation(line: 6, column: 15, scope: !10)
!38 = !DILocation(line: 6, column: 20, scope: !10)
!39 = !DILocation(line: 5, column: 29, scope: !10)
!40 = distinct !{!40, !24, !41, !42}
!41 = !DILocation(line: 6, column: 40, scope: !10)
!42 = !{!"llvm.loop.mustprogress"}
!43 = !DILocation(line: 4, column: 27, scope: !10)
!44 = distinct !{!44, !18, !41, !42}
!45 = !DILocation(line: 7, column: 1, scope: !10)
!46 = distinct !DISubprogram(name: "scale", scope: !1, file: !1, line: 9, type: !11, scopeLine: 9, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!47 = !DILocation(line: 10, column: 12, scope: !46)
!48 = !DILocation(line: 10, column: 8, scope: !46)
!49 = !DILocation(line: 10, column: 19, scope: !46)
!50 = !DILocation(line: 10, column: 21, scope: !46)
!51 = !DILocation(line: 10, column: 3, scope: !46)
!52 = !DILocation(line: 11, column: 17, scope: !46)
!53 = !DILocation(line: 11, column: 22, scope: !46)
!54 = !DILocation(line: 11, column: 15, scope: !46)
!55 = !DILocation(line: 11, column: 5, scope: !46)
!56 = !DILocation(line: 11, column: 8, scope: !46)
!57 = !DILocation(line: 11, column: 11, scope: !46)
!58 = !DILocation(line: 10, column: 29, scope: !46)
!59 = distinct !{!59, !51, !60, !42}
!60 = !DILocation(line: 11, column: 23, scope: !46)
!61 = !DILocation(line: 12, column: 1, scope: !46)
!62 = distinct !DISubprogram(name: "pack", scope: !1, file: !1, line: 19, type: !11, scopeLine: 19, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
!63 = !DILocation(line: 20, column: 12, scope: !62)
!64 = !DILocation(line: 21, column: 12, scope: !62)
!65 = !DILocation(line: 21, column: 8, scope: !62)
!66 = !DILocation(line: 21, column: 19, scope: !62)
!67 = !DILocation(line: 21, column: 23, scope: !62)
!68 = !DILocation(line: 21, column: 21, scope: !62)
!69 = !DILocation(line: 21, column: 3, scope: !62)
!70 = !DILocation(line: 22, column: 9, scope: !62)
!71 = !DILocation(line: 22, column: 19, scope: !62)
!72 = !DILocation(line: 22, column: 17, scope: !62)
!73 = !DILocation(line: 22, column: 13, scope: !62)
!74 = !DILocation(line: 22, column: 22, scope: !62)
!75 = !DILocation(line: 22, column: 25, scope: !62)
!76 = !DILocation(line: 22, column: 5, scope: !62)
!77 = !DILocation(line: 23, column: 12, scope: !62)
!78 = !DILocation(line: 23, column: 15, scope: !62)
!79 = !DILocation(line: 23, column: 9, scope: !62)
!80 = !DILocation(line: 24, column: 3, scope: !62)
!81 = !DILocation(line: 21, column: 27, scope: !62)
!82 = distinct !{!82, !69, !80, !42}
!83 = !DILocation(line: 25, column: 10, scope: !62)
!84 = !DILocation(line: 25, column: 3, scope: !62)
!85 = distinct !DISubprogram(name: "put", scope: !1, file: !1, line: 14, type: !11, scopeLine: 14, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition, unit: !0)
!86 = !DILocation(line: 15, column: 10, scope: !85)
!87 = !DILocation(line: 15, column: 3, scope: !85)
!88 = !DILocation(line: 15, column: 8, scope: !85)
!89 = !DILocation(line: 16, column: 10, scope: !85)
!90 = !DILocation(line: 16, column: 16, scope: !85)
!91 = !DILocation(line: 16, column: 3, scope: !85)
!92 = !DILocation(line: 16, column: 8, scope: !85)
!93 = !DILocation(line: 17, column: 1, scope: !85)
