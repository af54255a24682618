; ModuleID = 'image.c'
source_filename = "image.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable
define dso_local void @fade(ptr noundef readonly captures(none) %0, i32 noundef %1) local_unnamed_addr #0 !dbg !16 {
    #dbg_value(ptr %0, !28, !DIExpression(), !35)
    #dbg_value(i32 %1, !29, !DIExpression(), !35)
    #dbg_value(i32 %1, !30, !DIExpression(), !36)
  %3 = getelementptr inbounds nuw i8, ptr %0, i64 4
  %4 = load i32, ptr %3, align 4, !tbaa !37
    #dbg_value(i32 %1, !30, !DIExpression(), !36)
  %5 = icmp slt i32 %1, %4, !dbg !41
  br i1 %5, label %6, label %20, !dbg !42

6:                                                ; preds = %2
  %7 = load i32, ptr %0, align 8, !tbaa !43
  %8 = icmp sgt i32 %7, 0
  %9 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %10 = sext i32 %7 to i64, !dbg !42
  %11 = sext i32 %1 to i64, !dbg !42
  %12 = sext i32 %7 to i64, !dbg !42
  %13 = sext i32 %4 to i64, !dbg !44
  br label %14, !dbg !42

14:                                               ; preds = %6, %21
  %15 = phi i64 [ %11, %6 ], [ %22, %21 ]
    #dbg_value(i64 %15, !30, !DIExpression(), !36)
    #dbg_value(i32 0, !32, !DIExpression(), !45)
  br i1 %8, label %16, label %21, !dbg !46

16:                                               ; preds = %14
  %17 = load ptr, ptr %9, align 8, !tbaa !47
  %18 = mul nsw i64 %15, %12
  %19 = getelementptr float, ptr %17, i64 %18
  br label %24, !dbg !46

20:                                               ; preds = %21, %2
  ret void, !dbg !48

21:                                               ; preds = %24, %14
  %22 = add nsw i64 %15, 1, !dbg !49
    #dbg_value(i64 %22, !30, !DIExpression(), !36)
  %23 = icmp eq i64 %22, %13, !dbg !44
  br i1 %23, label %20, label %14, !dbg !50, !llvm.loop !51

24:                                               ; preds = %16, %24
  %25 = phi i64 [ 0, %16 ], [ %29, %24 ]
    #dbg_value(i64 %25, !32, !DIExpression(), !45)
  %26 = getelementptr float, ptr %19, i64 %25, !dbg !56
  %27 = load float, ptr %26, align 4, !dbg !58, !tbaa !59
  %28 = fmul float %27, 5.000000e-01, !dbg !61
  store float %28, ptr %26, align 4, !dbg !62, !tbaa !59
  %29 = add nuw nsw i64 %25, 4, !dbg !63
    #dbg_value(i64 %29, !32, !DIExpression(), !45)
  %30 = icmp slt i64 %29, %10, !dbg !64
  br i1 %30, label %24, label %21, !dbg !65, !llvm.loop !66
}

; Function Attrs: nofree norecurse nosync nounwind memory(read, argmem: readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable
define dso_local void @histogram(ptr noundef readonly captures(none) %0, ptr noundef captures(none) %1) local_unnamed_addr #1 !dbg !69 {
    #dbg_value(ptr %0, !74, !DIExpression(), !78)
    #dbg_value(ptr %1, !75, !DIExpression(), !78)
    #dbg_value(i32 0, !76, !DIExpression(), !79)
  %3 = load i32, ptr %0, align 8, !dbg !80, !tbaa !43
  %4 = icmp sgt i32 %3, 0, !dbg !82
  br i1 %4, label %5, label %8, !dbg !83

5:                                                ; preds = %2
  %6 = getelementptr inbounds nuw i8, ptr %0, i64 8
  %7 = load ptr, ptr %6, align 8, !tbaa !47
  br label %9, !dbg !83

8:                                                ; preds = %9, %2
  ret void, !dbg !84

9:                                                ; preds = %5, %9
  %10 = phi i64 [ 0, %5 ], [ %18, %9 ]
    #dbg_value(i64 %10, !76, !DIExpression(), !79)
  %11 = getelementptr inbounds nuw float, ptr %7, i64 %10, !dbg !85
  %12 = load float, ptr %11, align 4, !dbg !85, !tbaa !59
  %13 = fptosi float %12 to i32, !dbg !86
  %14 = sext i32 %13 to i64, !dbg !87
  %15 = getelementptr inbounds i32, ptr %1, i64 %14, !dbg !87
  %16 = load i32, ptr %15, align 4, !dbg !88, !tbaa !12
  %17 = add nsw i32 %16, 1, !dbg !89
  store i32 %17, ptr %15, align 4, !dbg !90, !tbaa !12
  %18 = add nuw nsw i64 %10, 1, !dbg !91
    #dbg_value(i64 %18, !76, !DIExpression(), !79)
  %19 = load i32, ptr %0, align 8, !dbg !80, !tbaa !43
  %20 = sext i32 %19 to i64, !dbg !92
  %21 = icmp slt i64 %18, %20, !dbg !92
  br i1 %21, label %9, label %8, !dbg !93, !llvm.loop !94
}

attributes #0 = { nofree norecurse nosync nounwind memory(readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nofree norecurse nosync nounwind memory(read, argmem: readwrite, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!4, !5, !6, !7, !8, !9, !10}
!llvm.ident = !{!11}
!llvm.errno.tbaa = !{!12}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, retainedTypes: !2, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "image.c", directory: ".", checksumkind: CSK_MD5, checksum: "288e78574af1de4ad1d734dadd98be24")
!2 = !{!3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !{i32 7, !"Dwarf Version", i32 5}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 1, !"wchar_size", i32 4}
!7 = !{i32 8, !"PIC Level", i32 2}
!8 = !{i32 7, !"PIE Level", i32 2}
!9 = !{i32 7, !"uwtable", i32 2}
!10 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!11 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!12 = !{!13, !13, i64 0}
!13 = !{!"int", !14, i64 0}
!14 = !{!"omnipotent char", !15, i64 0}
!15 = !{!"Simple C/C++ TBAA"}
!16 = distinct !DISubprogram(name: "fade", scope: !1, file: !1, line: 8, type: !17, scopeLine: 8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !27, keyInstructions: true)
!17 = !DISubroutineType(types: !18)
!18 = !{null, !19, !3}
!19 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !20, size: 64)
!20 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "image", file: !1, line: 3, size: 128, elements: !21)
!21 = !{!22, !23, !24}
!22 = !DIDerivedType(tag: DW_TAG_member, name: "width", scope: !20, file: !1, line: 4, baseType: !3, size: 32)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "height", scope: !20, file: !1, line: 4, baseType: !3, size: 32, offset: 32)
!24 = !DIDerivedType(tag: DW_TAG_member, name: "pixels", scope: !20, file: !1, line: 5, baseType: !25, size: 64, offset: 64)
!25 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !26, size: 64)
!26 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!27 = !{!28, !29, !30, !32}
!28 = !DILocalVariable(name: "im", arg: 1, scope: !16, file: !1, line: 8, type: !19)
!29 = !DILocalVariable(name: "margin", arg: 2, scope: !16, file: !1, line: 8, type: !3)
!30 = !DILocalVariable(name: "y", scope: !31, file: !1, line: 9, type: !3)
!31 = distinct !DILexicalBlock(scope: !16, file: !1, line: 9, column: 3)
!32 = !DILocalVariable(name: "x", scope: !33, file: !1, line: 10, type: !3)
!33 = distinct !DILexicalBlock(scope: !34, file: !1, line: 10, column: 5)
!34 = distinct !DILexicalBlock(scope: !31, file: !1, line: 9, column: 3)
!35 = !DILocation(line: 0, scope: !16)
!36 = !DILocation(line: 0, scope: !31)
!37 = !{!38, !13, i64 4}
!38 = !{!"image", !13, i64 0, !13, i64 4, !39, i64 8}
!39 = !{!"p1 float", !40, i64 0}
!40 = !{!"any pointer", !14, i64 0}
!41 = !DILocation(line: 9, column: 26, scope: !34, atomGroup: 15, atomRank: 1)
!42 = !DILocation(line: 9, column: 3, scope: !31, atomGroup: 16, atomRank: 1)
!43 = !{!38, !13, i64 0}
!44 = !DILocation(line: 9, column: 26, scope: !34, atomGroup: 2, atomRank: 1)
!45 = !DILocation(line: 0, scope: !33)
!46 = !DILocation(line: 10, column: 5, scope: !33, atomGroup: 14, atomRank: 1)
!47 = !{!38, !39, i64 8}
!48 = !DILocation(line: 12, column: 1, scope: !16, atomGroup: 12, atomRank: 1)
!49 = !DILocation(line: 9, column: 41, scope: !34, atomGroup: 10, atomRank: 2)
!50 = !DILocation(line: 9, column: 3, scope: !31, atomGroup: 3, atomRank: 1)
!51 = distinct !{!51, !52, !53, !54, !55}
!52 = !DILocation(line: 9, column: 3, scope: !31)
!53 = !DILocation(line: 11, column: 40, scope: !31)
!54 = !{!"llvm.loop.mustprogress"}
!55 = !{!"llvm.loop.unroll.disable"}
!56 = !DILocation(line: 11, column: 7, scope: !57)
!57 = distinct !DILexicalBlock(scope: !33, file: !1, line: 10, column: 5)
!58 = !DILocation(line: 11, column: 37, scope: !57)
!59 = !{!60, !60, i64 0}
!60 = !{!"float", !14, i64 0}
!61 = !DILocation(line: 11, column: 37, scope: !57, atomGroup: 7, atomRank: 2)
!62 = !DILocation(line: 11, column: 37, scope: !57, atomGroup: 7, atomRank: 1)
!63 = !DILocation(line: 10, column: 38, scope: !57, atomGroup: 8, atomRank: 2)
!64 = !DILocation(line: 10, column: 23, scope: !57, atomGroup: 5, atomRank: 1)
!65 = !DILocation(line: 10, column: 5, scope: !33, atomGroup: 6, atomRank: 1)
!66 = distinct !{!66, !67, !68, !54, !55}
!67 = !DILocation(line: 10, column: 5, scope: !33)
!68 = !DILocation(line: 11, column: 40, scope: !33)
!69 = distinct !DISubprogram(name: "histogram", scope: !1, file: !1, line: 14, type: !70, scopeLine: 14, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !73, keyInstructions: true)
!70 = !DISubroutineType(types: !71)
!71 = !{null, !19, !72}
!72 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !3, size: 64)
!73 = !{!74, !75, !76}
!74 = !DILocalVariable(name: "im", arg: 1, scope: !69, file: !1, line: 14, type: !19)
!75 = !DILocalVariable(name: "bins", arg: 2, scope: !69, file: !1, line: 14, type: !72)
!76 = !DILocalVariable(name: "x", scope: !77, file: !1, line: 15, type: !3)
!77 = distinct !DILexicalBlock(scope: !69, file: !1, line: 15, column: 3)
!78 = !DILocation(line: 0, scope: !69)
!79 = !DILocation(line: 0, scope: !77)
!80 = !DILocation(line: 15, column: 27, scope: !81)
!81 = distinct !DILexicalBlock(scope: !77, file: !1, line: 15, column: 3)
!82 = !DILocation(line: 15, column: 21, scope: !81, atomGroup: 17, atomRank: 1)
!83 = !DILocation(line: 15, column: 3, scope: !77, atomGroup: 18, atomRank: 1)
!84 = !DILocation(line: 17, column: 1, scope: !69, atomGroup: 7, atomRank: 1)
!85 = !DILocation(line: 16, column: 15, scope: !81)
!86 = !DILocation(line: 16, column: 10, scope: !81)
!87 = !DILocation(line: 16, column: 5, scope: !81)
!88 = !DILocation(line: 16, column: 29, scope: !81)
!89 = !DILocation(line: 16, column: 29, scope: !81, atomGroup: 4, atomRank: 2)
!90 = !DILocation(line: 16, column: 29, scope: !81, atomGroup: 4, atomRank: 1)
!91 = !DILocation(line: 15, column: 35, scope: !81, atomGroup: 5, atomRank: 2)
!92 = !DILocation(line: 15, column: 21, scope: !81, atomGroup: 2, atomRank: 1)
!93 = !DILocation(line: 15, column: 3, scope: !77, atomGroup: 3, atomRank: 1)
!94 = distinct !{!94, !95, !96, !54, !55}
!95 = !DILocation(line: 15, column: 3, scope: !77)
!96 = !DILocation(line: 16, column: 29, scope: !77)
