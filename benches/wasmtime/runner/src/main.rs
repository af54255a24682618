//! `chrec-wasmtime check|time|count MODE FILE.wasm...`: Wasmtime without chrec and with it.
//!
//! A module exports `memory`, `setup(p, n)` and `run(p, n) -> i32`, and keeps its data in the MiB at
//! `p`. Each module gets one line of output. `DUMP` names a folder for the CLIF and the compiled
//! modules, which `llvm-objdump` reads.

use std::sync::Mutex;
use std::{env, fs, path::Path};

use chrec::cranelift::Optimizer;
use cranelift_codegen::{ir::Function, isa::TargetIsa};
use rustix::time::{ClockId, clock_gettime};
use wasmtime::{Config, Engine, Linker, Memory, Module, Result, Store, Trap, TypedFunc};

const MIB: u32 = 1 << 20;
const N: u32 = 100;
/// Wasmtime relies on address zero being unmapped, and so is all of its page.
const PAGE: u64 = 4096;

type Action = Box<dyn FnMut(&mut Function, &dyn TargetIsa) + Send>;
static ACTION: Mutex<Option<Action>> = Mutex::new(None);

fn engine(mode: &str, verify: bool) -> Result<Engine> {
    let mut config = Config::new();
    config.cranelift_debug_verifier(verify);
    for word in mode.split('+') {
        match word {
            "guard" | "declared" => &mut config,
            "checks" => config.memory_reservation(0).memory_guard_size(0),
            "pinned" => config.memory_may_move(false).memory_reservation(64 << 20),
            "nospectre" => unsafe {
                config.cranelift_flag_set("enable_heap_access_spectre_mitigation", "false")
            },
            "nosignals" => config.signals_based_traps(false),
            "epoch" => config.epoch_interruption(true),
            "fuel" => config.consume_fuel(true),
            _ => wasmtime::bail!("unknown mode {word}"),
        };
    }
    Engine::new(&config)
}

/// What Wasmtime would do with each function.
fn rewrite(engine: &Engine) -> impl Fn(&mut Function, &dyn TargetIsa) + use<> {
    let is_declared = env::args().nth(2).is_some_and(|mode| mode.contains("declared"));
    let reserved = engine.get_memory_reservation() + engine.get_memory_guard_size();
    let sizes = if is_declared { (reserved.saturating_sub(1 << 32), PAGE) } else { (0, 0) };
    move |func, isa| {
        Optimizer::new(isa).with_guard_size(sizes.0).with_null_guard_size(sizes.1).run(func);
    }
}

fn compile(engine: &Engine, wasm: &[u8], with: bool) -> Result<Module> {
    *ACTION.lock().unwrap() = with.then(|| Box::new(rewrite(engine)) as Action);
    Module::new(engine, wasm)
}

struct Program {
    store: Store<()>,
    memory: Memory,
    setup: TypedFunc<(u32, u32), ()>,
    run: TypedFunc<(u32, u32), u32>,
    /// Where the data are: a MiB that is added at the end of the memory.
    p: u32,
}

impl Program {
    fn new(module: &Module) -> Result<Self> {
        let mut store = Store::new(module.engine(), ());
        store.set_epoch_deadline(1);
        store.set_fuel(1 << 40).ok();
        let mut linker = Linker::new(module.engine());
        linker.define_unknown_imports_as_traps(module)?;
        let instance = linker.instantiate(&mut store, module)?;
        let memory = instance.get_memory(&mut store, "memory").unwrap();
        let p = (memory.grow(&mut store, 16)? << 16) as u32;
        let setup = instance.get_typed_func(&mut store, "setup")?;
        let run = instance.get_typed_func(&mut store, "run")?;
        setup.call(&mut store, (p, N))?;
        Ok(Self { store, memory, setup, run, p })
    }

    /// The result and the fuel left, or the trap. Cranelift itself moves the place of a trap.
    fn outcome(&mut self, p: u32, n: u32) -> String {
        let result = self.setup.call(&mut self.store, (self.p, N));
        match result.and_then(|()| self.run.call(&mut self.store, (p, n))) {
            Ok(value) => format!("{value} {:?}", self.store.get_fuel().ok()),
            Err(error) => format!("{:?}", error.downcast_ref::<Trap>()),
        }
    }

    fn run(&mut self) {
        self.run.call(&mut self.store, (self.p, N)).unwrap();
    }
}

/// Compares outcomes and memories: at several sizes, and with data that cross the memory's end.
fn check(engine: &Engine, wasm: &[u8]) -> Result<String> {
    let mut a = Program::new(&compile(engine, wasm, false)?)?;
    let mut b = Program::new(&compile(engine, wasm, true)?)?;
    let sizes = [0, 1, 2, 3, 7, 33, N].map(|n| (a.p, n));
    let ends =
        [0, 8, 104, 1000, 5000, 20_000, 50_000, 100_000, 200_000].map(|k| (a.p + MIB - k, N));
    for (p, n) in sizes.into_iter().chain(ends).chain([(0u32.wrapping_sub(64), N)]) {
        let (x, y) = (a.outcome(p, n), b.outcome(p, n));
        let same = a.memory.data(&a.store) == b.memory.data(&b.store);
        if x != y || !same {
            return Ok(format!("run({p}, {n}) gives {x}, but {y} with chrec; same memory: {same}"));
        }
    }
    Ok("equal".into())
}

/// The thread's seconds. Callgrind starts a new count at each call, and cannot run rustix's clock.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn runner_mark(is_timed: bool) -> f64 {
    if !std::hint::black_box(is_timed) {
        return 0.0;
    }
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The least seconds of each of two jobs, which take turns.
fn best(rounds: u32, mut job: impl FnMut(usize)) -> [f64; 2] {
    let mut least = [f64::MAX; 2];
    for k in (0..rounds).flat_map(|_| 0..2) {
        let start = runner_mark(rounds > 1);
        job(k);
        least[k] = least[k].min(runner_mark(rounds > 1) - start);
    }
    least
}

/// Seconds to compile without and with chrec, and to run likewise; then bytes of code likewise.
fn measure(engine: &Engine, wasm: &[u8], compiles: u32, runs: u32) -> Result<String> {
    let mut modules = [None, None];
    let [c, d] = best(compiles, |k| modules[k] = Some(compile(engine, wasm, k == 1).unwrap()));
    let [a, b] = modules.map(Option::unwrap);
    let mut programs = [Program::new(&a)?, Program::new(&b)?];
    let [r, s] = best(runs, |k| programs[k].run());
    let size = |module: &Module| module.functions().map(|function| function.len).sum::<usize>();
    Ok(format!("{c} {d} {r} {s} {} {}", size(&a), size(&b)))
}

fn dump(engine: &Engine, wasm: &[u8], stem: String) -> Result<()> {
    for (with, side) in [(false, "before"), (true, "after")] {
        let ((send, receive), rewrite) = (std::sync::mpsc::channel(), rewrite(engine));
        *ACTION.lock().unwrap() = Some(Box::new(move |func, isa| {
            with.then(|| rewrite(func, isa));
            send.send(func.display().to_string()).unwrap();
        }));
        fs::write(format!("{stem}.{side}.cwasm"), engine.precompile_module(wasm)?)?;
        fs::write(format!("{stem}.{side}.clif"), receive.try_iter().collect::<String>())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    wasmtime_internal_cranelift::HOOK.get_or_init(|| {
        |func, isa| ACTION.lock().unwrap().iter_mut().for_each(|action| action(func, isa))
    });
    let args: Vec<String> = env::args().collect();
    let (command, mode) = (args[1].as_str(), &args[2]);
    let engine = engine(mode, command == "check")?;
    for path in &args[3..] {
        let wasm = fs::read(path)?;
        if let Ok(folder) = env::var("DUMP") {
            let name = Path::new(path).file_stem().unwrap().display();
            dump(&engine, &wasm, format!("{folder}/{name}.{mode}"))?;
        }
        let line = match command {
            "check" => check(&engine, &wasm),
            "time" => measure(&engine, &wasm, 3, 100),
            "count" => measure(&engine, &wasm, 1, 1),
            _ => wasmtime::bail!("unknown command {command}"),
        };
        println!("{}", line.unwrap_or_else(|error| format!("{error:?}").replace('\n', " ")));
    }
    Ok(())
}
