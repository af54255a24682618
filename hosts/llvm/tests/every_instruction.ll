; One of each instruction, in the form in which the writer gives it back.
target datalayout = "e-i64:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { i8, i64 }

@table = constant [2 x i16] [i16 1, i16 258]
@labels = constant [1 x ptr] [ptr blockaddress(@jumps, %2)]

declare i32 @personality(...)
declare i32 @work(ptr, ...)
declare i32 @llvm.abs.i32(i32, i1)

define i64 @arithmetic(i32 %a, i32 %"b c", <2 x i32> %v, double %d) {
entry:
  %sum = add nuw nsw i32 %a, %"b c"
  %0 = udiv exact i32 %sum, 3
  %1 = call i32 @llvm.abs.i32(i32 %0, i1 true)
  %less = icmp slt i32 %1, -7
  %pick = select i1 %less, i32 %a, i32 undef
  %frozen = freeze i32 %pick
  %wide = sext i32 %frozen to i64
  %lanes = sdiv <2 x i32> %v, <i32 1, i32 2>
  %mixed = shufflevector <2 x i32> %lanes, <2 x i32> poison, <4 x i32> zeroinitializer
  %lane = extractelement <4 x i32> %mixed, i64 0
  %put = insertelement <2 x i32> %v, i32 %lane, i32 1
  %float = bitcast <2 x i32> %put to double
  %product = fmul fast double %float, 1.500000e+00
  %negated = fneg nnan double %product
  %ordered = fcmp ninf olt double %negated, %d
  %both = insertvalue { i1, [2 x i64] } poison, i64 %wide, 1, 0
  %back = extractvalue { i1, [2 x i64] } %both, 1, 0
  ret i64 %back
}

define void @memory(ptr %p, i64 %n, ptr %list) {
  %slot = alloca %pair, align 8
  %array = alloca i32, i64 %n, align 16
  %field = getelementptr inbounds %pair, ptr %p, i64 %n, i32 1
  %value = load i64, ptr %field, align 8, !range !0
  store volatile i64 %value, ptr %slot, align 8
  %entry = load atomic i16, ptr getelementptr inbounds ([2 x i16], ptr @table, i64 0, i64 1) acquire, align 2
  %old = atomicrmw add ptr %p, i64 1 syncscope("agent") seq_cst, align 8
  %swapped = cmpxchg weak ptr %p, i64 %old, i64 0 acq_rel monotonic, align 8
  fence release
  %next = va_arg ptr %list, i32
  %address = ptrtoint ptr %array to i64
  %pointer = inttoptr i64 %address to ptr
  ret void
}

define i32 @jumps(i32 %0, ptr %to) personality ptr @personality {
  switch i32 %0, label %2 [
    i32 1, label %call
    i32 2, label %call
  ]

2:
  indirectbr ptr %to, [label %2, label %assembly]

call:
  %twice = phi i32 [ 5, %1 ], [ 5, %1 ]
  %result = invoke i32 (ptr, ...) @work(ptr noundef null, i32 %twice) [ "deopt"(i32 %0) ]
          to label %done unwind label %pad

assembly:
  %output = callbr i32 asm "", "=r,!i"()
          to label %done [label %other]

other:
  unreachable

pad:
  %exception = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %exception

done:
  %merged = phi i32 [ %result, %call ], [ %output, %assembly ]
  ret i32 %merged
}

define void @funclets() personality ptr @personality {
  %1 = invoke i32 (ptr, ...) @work(ptr null)
          to label %done unwind label %dispatch

dispatch:
  %switch = catchswitch within none [label %first, label %second] unwind label %cleanup

first:
  %caught = catchpad within %switch [ptr null, i32 64]
  %2 = call i32 (ptr, ...) @work(ptr null) [ "funclet"(token %caught) ]
  catchret from %caught to label %done

second:
  %3 = catchpad within %switch []
  catchret from %3 to label %done

cleanup:
  %4 = cleanuppad within none []
  cleanupret from %4 unwind to caller

done:
  ret void
}

!0 = !{i64 0, i64 10}
