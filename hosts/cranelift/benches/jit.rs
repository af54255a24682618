//! Times kernels under `cranelift-jit` with and without chrec, and what chrec adds to compiling.
//!
//!     cargo bench -p chrec-cranelift -- [--passes=A,B] [--dump=DIRECTORY] [KERNEL.clif...]
//!
//! A kernel is a function `(a: i64, b: i64, c: i64, n: i32, m: i32) -> i64` that writes only to
//! `c`. Each buffer has 1 MiB. The file's first line ends with the sizes: `bench n=250 m=16`.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use chrec::{Pipeline, Remarks};
use cranelift_codegen::Context;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use rustix::time::{ClockId, clock_gettime};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Entry = extern "C" fn(*const u32, *const u32, *mut u32, u32, u32) -> u64;

/// The kernels whose geometric mean is reported by itself too.
const ADDRESSING: [&str; 5] = ["aos", "matmul", "redundant", "stencil", "strided"];
/// Where the code starts in a cache line. This alone can move a loop's time by a factor of two.
const OFFSETS: [usize; 8] = [0, 8, 16, 24, 32, 40, 48, 56];
const ROUNDS: usize = 60;
/// Long beside reading the clock, and short beside a time slice.
const BATCH_NANOSECONDS: f64 = 100_000.0;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let option = |name| arguments.iter().find_map(|argument| argument.strip_prefix(name));
    let pipeline = option("--passes=").map_or(Ok(Pipeline::for_cranelift()), str::parse)?;
    let mut paths: Vec<PathBuf> =
        arguments.iter().filter(|argument| !argument.starts_with("--")).map(Into::into).collect();
    if paths.is_empty() {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels");
        paths = directory.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        paths.sort();
    }
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let mut jit = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
    let pipeline = pipeline.with_target(chrec::cranelift::target(jit.isa()));
    let kernels = paths.iter().map(|path| Kernel::load(path, &pipeline, &mut jit));
    let mut kernels = kernels.collect::<Result<Vec<_>>>()?;
    if let Some(directory) = option("--dump=") {
        return kernels.iter().try_for_each(|kernel| kernel.dump(directory.as_ref(), jit.isa()));
    }
    let mut buffers = Buffers::new();
    for round in 0..ROUNDS {
        for kernel in &mut kernels {
            kernel.time_runs(&mut buffers);
            if round % 4 == 0 {
                kernel.time_compiling(&pipeline, jit.isa());
            }
        }
    }
    report(&pipeline, &kernels);
    Ok(())
}

/// The processor time of this thread that `work` takes, in nanoseconds.
fn time(work: impl FnOnce()) -> f64 {
    let start = clock_gettime(ClockId::ThreadCPUTime);
    work();
    let end = clock_gettime(ClockId::ThreadCPUTime);
    (end.tv_sec - start.tv_sec) as f64 * 1e9 + (end.tv_nsec - start.tv_nsec) as f64
}

fn geometric_mean(numbers: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = numbers.fold((0.0, 0.0), |(sum, count), x| (sum + x.ln(), count + 1.0));
    f64::exp(sum / count)
}

#[derive(PartialEq)]
struct Buffers(Vec<u32>);

impl Buffers {
    /// In words. The excess keeps loads from seeming to depend on stores 4 KiB away.
    const STRIDE: usize = (1 << 18) + 336;

    /// As floats, the words lie between 1 and 2.
    fn new() -> Self {
        let word = |index: u32| 0x3f80_0000 | index.wrapping_mul(0x9e37_79b9) >> 9;
        Self((0..3 * Self::STRIDE as u32).map(word).collect())
    }

    fn call(&mut self, entry: Entry, [n, m]: [u32; 2]) -> u64 {
        let a = self.0.as_mut_ptr();
        entry(a, a.wrapping_add(Self::STRIDE), a.wrapping_add(2 * Self::STRIDE), n, m)
    }
}

/// A kernel as Cranelift alone compiles it, or as it does after chrec.
struct Variant {
    func: Function,
    /// The code at each offset, and the least time of a call to it.
    copies: Vec<(Entry, f64)>,
    calls_in_batch: usize,
    compile_time: f64,
}

impl Variant {
    fn new(func: Function, jit: &mut JITModule) -> Result<Self> {
        cranelift_codegen::verify_function(&func, jit.isa())?;
        let (code, alignment) = compile(func.clone(), jit.isa())?;
        let mut copies = Vec::new();
        for offset in OFFSETS.map(|offset| offset - offset % alignment) {
            let id = jit.declare_anonymous_function(&func.signature)?;
            jit.define_function_bytes(id, 64, &[&vec![0; offset], &code[..]].concat(), &[])?;
            jit.finalize_definitions()?;
            let start = jit.get_finalized_function(id).wrapping_add(offset);
            #[expect(
                unsafe_code,
                reason = "a kernel is trusted to be as the top of this file says"
            )]
            copies.push((unsafe { std::mem::transmute::<*const u8, Entry>(start) }, f64::MAX));
        }
        Ok(Self { func, copies, calls_in_batch: 1, compile_time: f64::MAX })
    }

    fn run_time(&self) -> f64 {
        geometric_mean(self.copies.iter().map(|copy| copy.1))
    }
}

/// The machine code, and the alignment that it needs.
fn compile(func: Function, isa: &dyn TargetIsa) -> Result<(Vec<u8>, usize)> {
    let mut context = Context::for_function(func);
    let code = context.compile(isa, &mut Default::default()).map_err(|error| error.inner)?;
    if !code.buffer.relocs().is_empty() {
        return Err("a kernel may not call or name anything".into());
    }
    Ok((code.code_buffer().to_vec(), code.buffer.alignment as usize))
}

struct Kernel {
    name: String,
    sizes: [u32; 2],
    /// Without chrec, and with it.
    variants: [Variant; 2],
    chrec_time: f64,
}

impl Kernel {
    fn load(path: &Path, pipeline: &Pipeline, jit: &mut JITModule) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let (_, sizes) = text.split_once("bench ").ok_or("a kernel must give its sizes")?;
        let words = || sizes.lines().take(1).flat_map(str::split_whitespace);
        let size =
            |name| words().find_map(|word| word.strip_prefix(name)).map_or(Ok(0), str::parse);
        let original = cranelift_reader::parse_functions(&text)?.pop().ok_or("no function")?;
        let mut optimized = original.clone();
        optimize(&mut optimized, pipeline, jit.isa());
        let kernel = Self {
            name: original.name.to_string().replace('%', ""),
            sizes: [size("n=")?, size("m=")?],
            variants: [Variant::new(original, jit)?, Variant::new(optimized, jit)?],
            chrec_time: f64::MAX,
        };
        let [expected, found] = kernel.variants.each_ref().map(|variant| {
            let mut buffers = Buffers::new();
            (buffers.call(variant.copies[0].0, kernel.sizes), buffers)
        });
        if found == expected { Ok(kernel) } else { Err(format!("{} differs", kernel.name).into()) }
    }

    fn time_runs(&mut self, buffers: &mut Buffers) {
        for place in 0..OFFSETS.len() {
            for variant in &mut self.variants {
                let ((entry, least), calls) = (&mut variant.copies[place], variant.calls_in_batch);
                let batch = || (0..calls).for_each(|_| _ = buffers.call(*entry, self.sizes));
                *least = least.min(time(batch) / calls as f64);
                variant.calls_in_batch = (BATCH_NANOSECONDS / least.max(1.0)).ceil() as usize;
            }
        }
    }

    fn time_compiling(&mut self, pipeline: &Pipeline, isa: &dyn TargetIsa) {
        // A JIT keeps one context, for its allocations. The second compilation finds them there.
        let mut context = Context::new();
        for _ in 0..2 {
            let mut func = self.variants[0].func.clone();
            self.chrec_time = self.chrec_time.min(time(|| optimize(&mut func, pipeline, isa)));
            for variant in &mut self.variants {
                context.clear();
                context.func = variant.func.clone();
                let compile = || _ = black_box(context.compile(isa, &mut Default::default()));
                variant.compile_time = variant.compile_time.min(time(compile));
            }
        }
    }

    /// Writes the IR and the machine code of both variants.
    fn dump(&self, directory: &Path, isa: &dyn TargetIsa) -> Result<()> {
        for (variant, tag) in self.variants.iter().zip(["before", "after"]) {
            let path = |extension| directory.join(format!("{}.{tag}.{extension}", self.name));
            std::fs::write(path("clif"), variant.func.to_string())?;
            std::fs::write(path("bin"), compile(variant.func.clone(), isa)?.0)?;
        }
        Ok(())
    }

    fn speedup(&self) -> f64 {
        self.variants[0].run_time() / self.variants[1].run_time()
    }

    /// The time of chrec alone, and that of chrec and Cranelift, over that of Cranelift alone.
    fn compile_ratios(&self) -> [f64; 2] {
        let [before, after] = self.variants.each_ref().map(|variant| variant.compile_time);
        [self.chrec_time / before, (self.chrec_time + after) / before]
    }
}

fn optimize(func: &mut Function, pipeline: &Pipeline, isa: &dyn TargetIsa) {
    let outcome = chrec::cranelift::optimize_with(func, isa, pipeline, &mut Remarks::default());
    outcome.expect("the result can be written");
}

fn report(pipeline: &Pipeline, kernels: &[Kernel]) {
    println!("Passes: {pipeline}. Times are in µs.\n");
    println!("| Kernel | Run | With chrec | Speed-up | Compile | chrec | Compile after |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for kernel @ Kernel { name, variants: [before, after], .. } in kernels {
        let [run, faster] = [before, after].map(|variant| variant.run_time() / 1e3);
        let [compile, chrec, again] =
            [before.compile_time, kernel.chrec_time, after.compile_time].map(|time| time / 1e3);
        print!("| {name:10} | {run:7.3} | {faster:7.3} | {:6.2} ", kernel.speedup());
        println!("| {compile:4.0} | {chrec:4.0} | {again:4.0} |");
    }
    let addressing = kernels.iter().filter(|kernel| ADDRESSING.contains(&&*kernel.name));
    if addressing.clone().count() == ADDRESSING.len() {
        let mean = geometric_mean(addressing.map(Kernel::speedup));
        println!("\nGeometric mean of the speed-ups of {}: {mean:.2}", ADDRESSING.join(", "));
    }
    let [alone, both] =
        [0, 1].map(|which| geometric_mean(kernels.iter().map(|k| k.compile_ratios()[which])));
    println!("chrec takes {:.0}% of the time that Cranelift takes without it.", 100.0 * alone);
    println!("Both together take {both:.2} times as long as Cranelift alone.");
}
