//! Reports the count of each loop in a file of LLVM IR.
//!
//! ```sh
//! cargo run --example trip_counts -- examples/loops.ll
//! ```

use chrec::llvm::Module;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("loops.ll").to_vec(),
    };
    print!("{}", report(&text)?);
    Ok(())
}

fn report(text: &[u8]) -> Result<String, chrec::llvm::Error> {
    let (module, mut report) = (Module::parse(text)?, String::new());
    for definition in module.definitions() {
        let (mut func, _source) = module.import(definition)?;
        let scev = chrec::analyze(&mut func);
        for lp in scev.loops().loops() {
            let count = match scev.count(lp).exact {
                Ok(count) => format!("{} back edges", scev.show(count)),
                Err(reason) => format!("unknown, as {}", reason.show(scev.func())),
            };
            let header = scev.func().show_block(scev.loops().header(lp));
            report += &format!("@{} {header}: {count}\n", definition.name());
        }
    }
    Ok(report)
}

#[test]
fn reports_counts_and_reasons() {
    let report = report(include_bytes!("loops.ll")).unwrap();
    assert!(report.contains("@triangle %for.cond: (0 smax %n) back edges\n"), "{report}");
    assert!(report.contains("@find %for.cond: unknown, as the exit test reads"), "{report}");
}
