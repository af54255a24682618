//! SPIR-V binaries.

use std::io::{self, Write};
use std::sync::Mutex;

use chrec::ir::{Location, Variables};
use chrec::spirv::{self, ErrorKind, Module, Writer};
use chrec::{Block, Function, Inst, Pipeline, Target};

use super::{Host, Import, Source};
use crate::failure::Failure;
use crate::input::Input;

struct Spirv<'a> {
    input: &'a Input,
    module: &'a Module,
    /// Started by the first replacement.
    writer: Mutex<Option<Writer<'a>>>,
}

pub(super) fn open(
    input: &Input,
    work: impl FnOnce(&dyn Host) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let module = Module::parse(&input.bytes).map_err(|error| failure(input, &error))?;
    work(&Spirv { input, module: &module, writer: Mutex::default() })
}

fn failure(input: &Input, error: &spirv::Error) -> Failure {
    Failure::bad_input(error.message())
        .at(format_args!("{}, word {}", input.name, error.offset()), None)
        .with_remedy("check the module with `spirv-val`")
}

impl Host for Spirv<'_> {
    fn definitions(&self) -> Vec<(&str, bool)> {
        self.module.definitions().iter().map(|it| (it.name(), it.may_have_cycle())).collect()
    }

    fn import(&self, position: usize) -> Result<Import<'_>, Failure> {
        match self.module.import(&self.module.definitions()[position]) {
            Ok((func, source)) => Ok(Ok((func, Box::new((self, source))))),
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(Err(error.to_string())),
            Err(error) => Err(failure(self.input, &error)),
        }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.writer.lock().expect("no job panicked").take() {
            Some(writer) => out.write_all(&writer.finish()),
            None => out.write_all(&self.input.bytes),
        }
    }

    fn default_passes(&self) -> Pipeline {
        Pipeline::for_spirv()
    }

    fn target(&self, chosen: Option<Target>) -> Target {
        chosen.unwrap_or_else(Target::generic)
    }

    /// New ids are given out as functions are replaced.
    fn is_order_sensitive(&self) -> bool {
        true
    }
}

impl Source for (&Spirv<'_>, spirv::Source<'_>) {
    fn loop_location(&self, func: &Function, header: Block) -> Option<Location> {
        self.1.loop_location(func, header)
    }

    fn location(&self, func: &Function, inst: Inst) -> Option<Location> {
        self.1.location(func, inst)
    }

    fn variables(&self) -> Option<&dyn Variables> {
        Some(&self.1)
    }

    fn track_names(&self, func: &mut Function) {
        self.1.track_names(func);
    }

    fn replace(&self, func: &Function) -> Result<(), String> {
        let (host, source) = self;
        let mut writer = host.writer.lock().expect("no job panicked");
        let writer = writer.get_or_insert_with(|| host.module.writer());
        writer.replace_trusted(func, source).map_err(|error| error.message().to_owned())
    }
}
