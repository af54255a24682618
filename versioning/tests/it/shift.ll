; rustc 1.95, -C opt-level=1, with the names of the constants and of the panic shortened:
;   pub fn shift(a: &mut [u32], b: &[u32], n: usize) { for i in 0..n { a[i] = b[i + 1] } }
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@file = private unnamed_addr constant [5 x i8] c"r.rs\00", align 1
@place.b = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @file, [16 x i8] c"\04\00\00\00\00\00\00\00\01\00\00\00X\00\00\00" }>, align 8
@place.a = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @file, [16 x i8] c"\04\00\00\00\00\00\00\00\01\00\00\00Q\00\00\00" }>, align 8

; Function Attrs: nonlazybind uwtable
define void @shift(ptr noalias noundef nonnull writeonly align 4 captures(none) %a.0, i64 noundef range(i64 0, 2305843009213693952) %a.1, ptr noalias noundef nonnull readonly align 4 captures(none) %b.0, i64 noundef range(i64 0, 2305843009213693952) %b.1, i64 noundef %n) unnamed_addr #0 {
start:
  %_0.i.i.i7.not = icmp eq i64 %n, 0
  br i1 %_0.i.i.i7.not, label %bb6, label %bb5

bb5:                                              ; preds = %start, %bb8
  %spec.select10 = phi i64 [ %spec.select, %bb8 ], [ 1, %start ]
  %iter.sroa.0.09 = phi i64 [ %spec.select10, %bb8 ], [ 0, %start ]
  %_12 = add nuw i64 %iter.sroa.0.09, 1
  %_14 = icmp ult i64 %_12, %b.1
  br i1 %_14, label %bb7, label %panic

bb6:                                              ; preds = %bb8, %start
  ret void

bb7:                                              ; preds = %bb5
  %_16 = icmp ult i64 %iter.sroa.0.09, %a.1
  br i1 %_16, label %bb8, label %panic1

panic:                                            ; preds = %bb5
; call core::panicking::panic_bounds_check
  tail call void @panic_bounds_check(i64 noundef %_12, i64 noundef %b.1, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24) @place.b) #2
  unreachable

bb8:                                              ; preds = %bb7
  %0 = getelementptr inbounds nuw i32, ptr %b.0, i64 %_12
  %_11 = load i32, ptr %0, align 4, !noundef !3
  %1 = getelementptr inbounds nuw i32, ptr %a.0, i64 %iter.sroa.0.09
  store i32 %_11, ptr %1, align 4
  %_0.i.i.i = icmp ult i64 %spec.select10, %n
  %_0.i1.i.i = zext i1 %_0.i.i.i to i64
  %spec.select = add nuw i64 %spec.select10, %_0.i1.i.i
  br i1 %_0.i.i.i, label %bb5, label %bb6

panic1:                                           ; preds = %bb7
; call core::panicking::panic_bounds_check
  tail call void @panic_bounds_check(i64 noundef %iter.sroa.0.09, i64 noundef %a.1, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24) @place.a) #2
  unreachable
}

; core::panicking::panic_bounds_check
; Function Attrs: cold minsize noinline noreturn nonlazybind optsize uwtable
declare void @panic_bounds_check(i64 noundef, i64 noundef, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24)) unnamed_addr #1

attributes #0 = { nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { cold minsize noinline noreturn nonlazybind optsize uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #2 = { noinline noreturn }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!3 = !{}
