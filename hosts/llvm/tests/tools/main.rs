//! Rewrites what real compilers emit, and asks LLVM about the result. Needs clang and opt in
//! versions 14, 16, 19 and 22, `lli-14`, `lli-22` and `rustc`.

use std::io::Write;
use std::process::{Command, Stdio};

use chrec_ir::{Flags, Function, Opcode, Type};
use chrec_llvm::Module;

const C: &[u8] = include_bytes!("sample.c");
const CPP: &[u8] = include_bytes!("sample.cpp");
const RUST: &[u8] = b"pub fn sum(rows: &[Vec<u32>]) -> String { rows.iter().flatten().map(|x| x * 3 + 1).sum::<u32>().to_string() }";

/// The output of a command that must succeed without a warning.
fn run(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut child = Command::new(words.next().unwrap());
    child.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = child.spawn().unwrap_or_else(|error| panic!("{command}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{command}: {complaint}");
    output.stdout
}

fn rewritten(text: &[u8], edit: fn(&mut Function)) -> Vec<u8> {
    let module = Module::parse(text).unwrap();
    let rewrites = module.definitions().iter().map(|definition| {
        let (mut func, source) = module.import(definition).unwrap();
        edit(&mut func);
        source.rewrite(&func).unwrap()
    });
    let mut output = Vec::new();
    module.write(&rewrites.collect::<Vec<_>>(), &mut output).unwrap();
    output
}

/// Makes anew each instruction that a pass can make, and splits each edge that it can.
fn remake(func: &mut Function) {
    let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
    for inst in insts {
        use Opcode::*;
        let is_ordered = func.effects(inst).behavior.contains(chrec_ir::Behavior::ORDERED);
        match func.opcode(inst) {
            Call => func.mark_speculated(inst),
            Opaque | OpaqueTerminator | StackSlot | Lifetime | DeclareScope(_) => {}
            _ if is_ordered => {}
            _ => func.set_origin(inst, None),
        }
        func.set_flags(inst, func.flags(inst) - Flags::NUW);
    }
    for block in func.blocks().collect::<Vec<_>>() {
        for edge in func.out_edges(block) {
            if func.can_redirect(edge) {
                func.split_edge(edge);
            }
        }
    }
}

fn check(version: u32, text: &[u8]) {
    for edit in [|_: &mut Function| (), remake] {
        run(&format!("opt-{version} -passes=verify -disable-output"), &rewritten(text, edit));
    }
}

fn clang(version: u32, options: &str, source: &[u8]) -> Vec<u8> {
    run(&format!("clang-{version} -w -S -emit-llvm -o - {options} -"), source)
}

#[test]
fn every_instruction() {
    check(22, include_bytes!("../every_instruction.ll"));
}

#[test]
fn every_clang() {
    for version in [14, 16, 19, 22] {
        for options in ["-O0 -g", "-O1", "-O3 -g -fno-discard-value-names"] {
            check(version, &clang(version, &format!("-xc {options}"), C));
            check(version, &clang(version, &format!("-xc++ {options}"), CPP));
        }
    }
}

#[test]
fn other_targets() {
    for target in ["i686-linux-gnu", "aarch64-linux-gnu", "wasm32", "x86_64-windows-msvc"] {
        check(22, &clang(22, &format!("-xc -O2 --target={target}"), C));
        check(22, &clang(22, &format!("-xc++ -O2 --target={target}"), CPP));
    }
}

#[test]
fn rustc() {
    for options in ["-g", "-O -g"] {
        let command = format!("rustc --crate-type=lib --emit=llvm-ir=- {options} -");
        check(22, &run(&command, RUST));
    }
}

#[test]
fn remade_programs_print_the_same() {
    for (version, level) in [(14, 0), (14, 2), (22, 0), (22, 2)] {
        let (text, lli) = (
            clang(version, &format!("-xc -O{level}"), C),
            format!("lli-{version} -jit-kind=mcjit"),
        );
        assert_eq!(run(&lli, &rewritten(&text, remake)), run(&lli, &text));
    }
}

#[test]
fn the_hook_traps_on_a_false_claim_alone() {
    let main = |taken, claimed, exact| {
        let module = Module::parse(b"define i32 @main() { ret i32 0 }").unwrap();
        let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
        let (header, counts) =
            (func.entry(), [func.int(Type::I64, taken), func.int(Type::I64, claimed)]);
        func.at_end(header).inst(Opcode::CheckCount { header, exact }, &counts, &[]);
        let mut text = Vec::new();
        module.write(&[source.rewrite(&func).unwrap()], &mut text).unwrap();
        let text = String::from_utf8(text).unwrap().replace("define weak", "define internal");
        String::from_utf8(run("opt-22 -O1 -S", text.as_bytes())).unwrap()
    };
    for (taken, claimed, exact, traps) in
        [(3, 3, true, false), (2, 3, true, true), (2, 3, false, false), (4, 3, false, true)]
    {
        assert_eq!(main(taken, claimed, exact).contains("call void @llvm.trap"), traps);
    }
}

#[test]
fn llvm_accepts_new_traps() {
    let trap_for_unreachable = |func: &mut Function| {
        for block in func.blocks().collect::<Vec<_>>() {
            if func.opcode(func.terminator(block)) == Opcode::Unreachable {
                func.remove_inst(func.terminator(block));
                func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
            }
        }
    };
    for version in [14, 22] {
        let text = clang(version, "-xc -g", b"void f(int x) { if (x) __builtin_unreachable(); }");
        let text = run(&format!("opt-{version} -S"), &rewritten(&text, trap_for_unreachable));
        assert!(String::from_utf8(text).unwrap().contains("call void @llvm.trap(), !dbg"));
    }
}

#[test]
fn a_triple_implies_the_layout_that_llvm_gives_it_or_none() {
    let known = "x86_64-unknown-linux-gnu x86_64h-apple-darwin x86_64-pc-windows-msvc \
        i686-pc-linux-gnu i686-pc-windows-msvc aarch64 aarch64_be arm64e-apple-ios \
        arm64ec-pc-windows-msvc armv7-unknown-linux-gnueabihf thumbv7m-none-unknown-eabi riscv32 \
        riscv64 wasm32 wasm64 powerpc powerpc64 powerpc64le loongarch64 s390x mips mipsel mips64 \
        mips64el sparcv9";
    let unknown =
        "x86_64-pc-linux-gnux32 i686-apple-darwin arm64_32 thumbeb armv7-apple-ios nvptx64";
    let scalars = ["ptr", "i16", "i64", "i128", "double", "fp128", "<2 x i32>", "<4 x i32>"];
    let pointers = [10, 20, 270, 271, 272].map(|space| format!("ptr addrspace({space})"));
    let types: Vec<&str> = scalars.into_iter().chain(pointers.iter().map(String::as_str)).collect();
    let probes: String =
        types.iter().map(|ty| format!("getelementptr {{ i8, {ty} }}, ptr %p, i32 1\n")).collect();
    let read = |text: &[u8]| {
        let module = Module::parse(text).unwrap();
        let (func, source) = module.import(&module.definitions()[0]).unwrap();
        let insts = func.insts(func.entry()).take(types.len());
        let offsets: Vec<_> = insts.map(|inst| func.addressing(inst).offset()).collect();
        source.rewrite(&func).ok().map(|_| (offsets, func.dialect().big_endian))
    };
    let module = |triple| {
        format!("target triple = \"{triple}\"\ndefine void @f(ptr %p) {{\n{probes}ret void }}")
    };
    for triple in known.split_whitespace() {
        let text = module(triple).into_bytes();
        assert_eq!(read(&text), Some(read(&run("opt-22 -S", &text)).unwrap()), "{triple}");
    }
    assert!(unknown.split(' ').all(|triple| read(module(triple).as_bytes()).is_none()));
}

#[test]
fn llvm_accepts_new_calls_and_hints() {
    let source = b"int printf(const char *, ...);
        void f(int *p, long n) { for (long i = 0; i < n; i++) p[i] += printf(\"%ld\", i); }";
    let edit = |func: &mut Function| {
        let (p, n, entry, byte) =
            (func.params()[0], func.params()[1], func.entry(), func.int(Type::I8, 1));
        let mut code = func.at_end(entry);
        code.memset(p, byte, n).and(code.memcpy(p, p, n)).and(code.memmove(p, p, n)).unwrap();
        code.prefetch(p, false).unwrap();
        code.call("printf", &[p, n], Some(Type::I32), chrec_ir::Effects::UNKNOWN).unwrap();
        code.call("fresh", &[p], Some(Type::PTR), chrec_ir::Effects::PURE).unwrap();
        for block in func.blocks().collect::<Vec<_>>() {
            let mut hints = func.loop_hints(block);
            (hints.parallel, hints.vectorize) = (true, chrec_ir::Hint::By(4));
            func.set_loop_hints(block, hints);
        }
    };
    for version in [14, 16, 22] {
        let text = rewritten(&clang(version, "-x c -O1 -g", source), edit);
        let mut opt = Command::new(format!("opt-{version}"));
        opt.args(["-passes=print<loops>", "-disable-output"]);
        let mut opt = opt.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        opt.stdin.take().unwrap().write_all(&text).unwrap();
        let said = String::from_utf8(opt.wait_with_output().unwrap().stderr).unwrap();
        assert!(said.contains("Parallel Loop") && !said.contains("warning"), "{version}: {said}");
    }
}
