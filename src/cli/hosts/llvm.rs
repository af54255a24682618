//! LLVM's textual IR.

use std::io::{self, Write};
use std::sync::Mutex;

use chrec::ir::interpreter::Environment;
use chrec::ir::{Location, Variables};
use chrec::llvm::{self, Module, Program, Rewrite};
use chrec::{Block, Function, Inst, Pipeline, Target, Type};

use super::{Host, Import, Source};
use crate::failure::Failure;
use crate::input::Input;

struct Llvm<'a> {
    input: &'a Input,
    module: Module<'a>,
    rewrites: Mutex<Vec<Rewrite>>,
}

pub(super) fn open(
    input: &Input,
    work: impl FnOnce(&dyn Host) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let module = Module::parse(&input.bytes).map_err(|error| failure(input, &error))?;
    work(&Llvm { input, module, rewrites: Mutex::default() })
}

fn failure(input: &Input, error: &llvm::Error) -> Failure {
    let failure = Failure::bad_input(error.message()).with_remedy(error.remedy());
    if error.span() == (0..0) {
        return failure.at(&input.name, None);
    }
    let place = format!("{}:{}:{}", input.name, error.line(), error.column());
    failure.at(place, input.snippet(error.line(), error.span()))
}

impl Host for Llvm<'_> {
    fn definitions(&self) -> Vec<(&str, bool)> {
        self.module.definitions().iter().map(|it| (it.name(), it.may_have_cycle())).collect()
    }

    fn import(&self, position: usize) -> Result<Import<'_>, Failure> {
        let imported = self.module.import(&self.module.definitions()[position]);
        let (func, source) = imported.map_err(|error| failure(self.input, &error))?;
        Ok(Ok((func, Box::new((self, source)))))
    }

    fn callee(&self, name: &str) -> Option<Function> {
        self.module.import_callee(name)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.module.write(&*self.rewrites.lock().expect("no job panicked"), out)
    }

    fn default_passes(&self) -> Pipeline {
        Pipeline::for_llvm()
    }

    fn target(&self, chosen: Option<Target>) -> Target {
        chosen
            .or_else(|| self.module.triple().map(Target::from_triple))
            .unwrap_or_else(Target::native)
    }

    fn environment(&self) -> Box<dyn Environment<'_> + '_> {
        // The interpreter borrows functions from the program, and `run` makes only one.
        Box::new(&*Box::leak(Box::new(Program::new(&self.module))))
    }
}

impl Source for (&Llvm<'_>, llvm::Source<'_>) {
    fn loop_location(&self, func: &Function, header: Block) -> Option<Location> {
        self.1.loop_location(func, header)
    }

    fn loop_inlined_at(&self, func: &Function, header: Block) -> Vec<Location> {
        self.1.loop_inlined_at(func, header)
    }

    fn location(&self, func: &Function, inst: Inst) -> Option<Location> {
        self.1.location(func, inst)
    }

    fn inlined_at(&self, func: &Function, inst: Inst) -> Vec<Location> {
        self.1.inlined_at(func, inst)
    }

    fn variables(&self) -> Option<&dyn Variables> {
        Some(&self.1)
    }

    fn is_vector(&self, ty: Type) -> bool {
        self.1.is_vector(ty)
    }

    fn replace(&self, func: &Function) -> Result<(), String> {
        let (host, source) = self;
        let rewrite = source.rewrite_trusted(func).map_err(|error| error.message().to_owned())?;
        host.rewrites.lock().expect("no job panicked").push(rewrite);
        Ok(())
    }
}
