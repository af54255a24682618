//! LLVM's textual IR.

use std::io::{self, Write};
use std::sync::Mutex;

use chrec::ir::interpreter::Environment;
use chrec::llvm::{self, Module, Program, Rewrite};
use chrec::{Block, Function, Inst, Pipeline, Target};

use super::{Entry, Host, Import, Source, leak};
use crate::failure::Failure;
use crate::input::Input;

pub(super) struct Llvm {
    input: &'static Input,
    module: &'static Module<'static>,
    rewrites: Mutex<Vec<Rewrite>>,
}

impl Llvm {
    pub(super) fn open(input: &'static Input) -> Result<Self, Failure> {
        let module = Module::parse(&input.bytes).map_err(|error| failure(input, &error))?;
        Ok(Self { input, module: leak(module), rewrites: Mutex::default() })
    }
}

fn failure(input: &Input, error: &llvm::Error) -> Failure {
    let failure = Failure::bad_input(error.message()).with_remedy(error.remedy());
    if error.span() == (0..0) {
        return failure.at(&input.name, None);
    }
    let place = format!("{}:{}:{}", input.name, error.line(), error.column());
    failure.at(place, input.snippet(error.line(), error.span()))
}

impl Host for Llvm {
    fn entries(&'static self) -> Vec<Entry> {
        let entry = |(position, known): (_, &'static llvm::Definition<'_>)| Entry {
            position,
            name: known.name(),
            may_have_cycle: known.may_have_cycle(),
        };
        self.module.definitions().iter().enumerate().map(entry).collect()
    }

    fn import(&'static self, position: usize) -> Result<Import, Failure> {
        let imported = self.module.import(&self.module.definitions()[position]);
        let (func, source) = imported.map_err(|error| failure(self.input, &error))?;
        Ok(Ok((func, Box::new((self, source)))))
    }

    fn callee(&'static self, name: &str) -> Option<Function> {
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

    fn environment(&'static self) -> Box<dyn Environment<'static>> {
        Box::new(leak(Program::new(self.module)))
    }
}

impl Source for (&Llvm, llvm::Source<'_>) {
    fn loop_location(&self, func: &Function, header: Block) -> Option<String> {
        self.1.loop_location(func, header).map(|location| location.to_string())
    }

    fn location(&self, func: &Function, inst: Inst) -> Option<String> {
        self.1.location(func, inst).map(|location| location.to_string())
    }

    fn replace(&self, func: &Function) -> Result<(), String> {
        let (host, source) = self;
        let rewrite = source.rewrite_trusted(func).map_err(|error| error.message().to_owned())?;
        host.rewrites.lock().expect("no job panicked").push(rewrite);
        Ok(())
    }
}
