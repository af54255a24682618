/// A function of `tutorial.c`, with its local variables turned into SSA values and phis.
pub fn load(name: &str) -> chrec::Function {
    let text = std::fs::read("examples/tutorial.ll").unwrap();
    let module = chrec::llvm::Module::parse(&text).unwrap();
    let (mut func, _) = module.import(module.definition(name).unwrap()).unwrap();
    chrec::prepare(&mut func);
    func
}
