//! One interface to the formats of input.

#[cfg(feature = "cranelift")]
mod cranelift;
mod llvm;
#[cfg(feature = "spirv")]
mod spirv;

use std::io::{self, Write};

use chrec::ir::interpreter::Environment;
use chrec::ir::{Location, Variables};
use chrec::{Block, Function, Inst, Pipeline, Target, Type};

use crate::failure::Failure;
use crate::input::Input;

/// A module in some format. Its functions are known by their positions.
pub(crate) trait Host: Sync {
    /// The name of each function that has a body, and whether it may have a cycle, in the order of the file.
    fn definitions(&self) -> Vec<(&str, bool)>;

    fn entries(&self) -> Vec<Entry<'_>> {
        let entry = |(position, (name, may_have_cycle))| Entry { position, name, may_have_cycle };
        self.definitions().into_iter().enumerate().map(entry).collect()
    }

    fn import(&self, position: usize) -> Result<Import<'_>, Failure>;

    /// Imports a function that will not be written back, so that nothing need be hidden from passes.
    fn import_for_analysis(&self, position: usize) -> Result<Import<'_>, Failure> {
        self.import(position)
    }

    /// The function that a call by this name is sure to run, if its body tells all that the call does.
    fn callee(&self, _name: &str) -> Option<Function> {
        None
    }

    /// Writes the module, with the functions that were [replaced](Source::replace).
    fn write(&self, out: &mut dyn Write) -> io::Result<()>;

    /// The passes to run if the user names none.
    fn default_passes(&self) -> Pipeline;

    /// The machine to plan for: the one that the user has chosen, or else the module's.
    fn target(&self, chosen: Option<Target>) -> Target;

    /// Whether the output depends on the order in which functions are replaced.
    fn is_order_sensitive(&self) -> bool {
        false
    }

    /// What the interpreter should take the module's symbols and opaque instructions to mean.
    fn environment(&self) -> Box<dyn Environment<'_> + '_> {
        Box::new(())
    }
}

/// What is known of a function before it is imported.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) position: usize,
    pub(crate) name: &'a str,
    pub(crate) may_have_cycle: bool,
}

/// A function, or the reason why the host cannot model one that may well be valid.
pub(crate) type Import<'a> = Result<(Function, Box<dyn Source + 'a>), String>;

/// Ties an imported function to its module.
pub(crate) trait Source {
    /// Where a loop stands in the program that the module was compiled from.
    fn loop_location(&self, _func: &Function, _header: Block) -> Option<Location> {
        None
    }

    /// The calls that were inlined to bring the loop here, from the innermost out.
    fn loop_inlined_at(&self, _func: &Function, _header: Block) -> Vec<Location> {
        Vec::new()
    }

    /// Where an instruction stands in that program.
    fn location(&self, _func: &Function, _inst: Inst) -> Option<Location> {
        None
    }

    /// The calls that were inlined to bring the instruction here.
    fn inlined_at(&self, _func: &Function, _inst: Inst) -> Vec<Location> {
        Vec::new()
    }

    /// The variables of that program.
    fn variables(&self) -> Option<&dyn Variables> {
        None
    }

    /// Keeps the names of variables through the promotion of their slots, if they would be lost.
    fn track_names(&self, _func: &mut Function) {}

    /// Whether a type is one that the host's vectoriser makes.
    fn is_vector(&self, _ty: Type) -> bool {
        false
    }

    /// Puts the function in the place of its original, or says why the format cannot express it.
    fn replace(&self, func: &Function) -> Result<(), String>;
}

/// Tells the format by the content, indexes the module, and lends it to `work`.
pub(crate) fn open(
    input: &Input,
    work: impl FnOnce(&dyn Host) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if matches!(input.bytes[..], [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..]) {
        #[cfg(feature = "spirv")]
        return spirv::open(input, work);
        #[cfg(not(feature = "spirv"))]
        return Err(not_built(input, "SPIR-V", "spirv"));
    }
    if is_clif(&input.bytes) {
        #[cfg(feature = "cranelift")]
        return cranelift::open(input, work);
        #[cfg(not(feature = "cranelift"))]
        return Err(not_built(input, "Cranelift IR", "cranelift"));
    }
    llvm::open(input, work)
}

#[cfg(not(all(feature = "cranelift", feature = "spirv")))]
fn not_built(input: &Input, format: &str, feature: &str) -> Failure {
    Failure::bad_input(format_args!("this is {format}, which this build of chrec cannot read"))
        .at(&input.name, None)
        .with_remedy(format_args!("build it with the feature `{feature}`"))
}

/// Judges by the first words outside comments. Only `target` starts a line in both languages.
fn is_clif(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let code = text.split(|&byte| byte == b'\n').filter_map(|l| l.split(|&b| b == b';').next());
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b"%=".contains(byte);
    let mut lines = code.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).peekable();
    if lines.peek().is_some_and(|line| line.starts_with(b"%")) {
        return false;
    }
    let mut words = lines.flat_map(|line| line.split(is_gap)).filter(|word| !word.is_empty());
    match words.next() {
        Some(b"function" | b"test" | b"set" | b"feature") => true,
        Some(b"target") => !matches!(words.next(), Some(b"triple" | b"datalayout") | None),
        _ => false,
    }
}
