//! A module as the interpreter's environment.

use std::fmt;
use std::sync::OnceLock;

use chrec_ir::interpreter::{Builtin, Cause, Data, Datum, Definition, Environment, Relocation};
use chrec_ir::interpreter::{Reply, Request};
use chrec_ir::{Function, Int, SymbolData};

use crate::attributes::Attribute;
use crate::error::Result;
use crate::lexer::{Lexer, Token};
use crate::module::GlobalId;
use crate::module::constants::Constant;
use crate::module::globals::initializer::Image;
use crate::module::globals::{Details, GlobalKind, Variable};
use crate::module::parser::Parser;
use crate::{Module, Source, limits, names};

/// Gives a module's functions and globals to the [interpreter](chrec_ir::interpreter). It imports
/// each function when it is first needed.
///
/// ```
/// # mod chrec { pub use {chrec_ir as ir, chrec_llvm as llvm}; }
/// use chrec::ir::interpreter::{Datum, Interpreter};
/// use chrec::llvm::{Module, Program};
///
/// let module = Module::parse(b"
///     @primes = constant [3 x i8] [i8 2, i8 3, i8 5]
///     define i8 @prime(i64 %i) {
///       %place = getelementptr i8, ptr @primes, i64 %i
///       %prime = load i8, ptr %place
///       ret i8 %prime
///     }")?;
/// let program = Program::new(&module);
/// let prime = program.function("prime").unwrap()?;
/// let results = Interpreter::new(&program).run(prime, &[Datum::int(64, 2)]).unwrap();
/// assert_eq!(results, [Datum::int(8, 5)]);
/// # Ok::<(), chrec::llvm::Error>(())
/// ```
pub struct Program<'m> {
    module: &'m Module<'m>,
    imported: Vec<OnceLock<Result<Box<Imported<'m>>>>>,
}

type Imported<'m> = (Function, Source<'m>);

impl<'m> Program<'m> {
    /// A program in which nothing has been imported yet.
    pub fn new(module: &'m Module<'m>) -> Self {
        Self { module, imported: module.definitions().iter().map(|_| OnceLock::new()).collect() }
    }

    /// The function that the module defines under this name, given without sigil or quotes.
    ///
    /// # Errors
    ///
    /// As for [`Module::import`].
    pub fn function(&self, name: &str) -> Option<Result<&Function>> {
        Some(self.import(self.position(name)?).map(|imported| &imported.0))
    }

    fn position(&self, name: &str) -> Option<usize> {
        let global = self.module.global_named(name.as_bytes());
        match global.map(|id| self.module.globals[id as usize].kind) {
            Some(GlobalKind::Definition(position)) => Some(position as usize),
            _ => self.module.definitions().iter().position(|known| known.name() == name),
        }
    }

    fn import(&self, position: usize) -> Result<&Imported<'m>> {
        let import = || self.module.import(&self.module.definitions()[position]).map(Box::new);
        self.imported[position].get_or_init(import).as_deref().map_err(Clone::clone)
    }

    /// The global that an alias stands for in the end, or else the global itself.
    fn aliasee(&self, mut id: GlobalId) -> Option<GlobalId> {
        for _ in 0..limits::NESTING {
            let Details::Alias = self.module.details(id).ok()? else { return Some(id) };
            let mut parser =
                Parser::new(self.module, self.module.globals[id as usize].span.clone());
            while !parser.lexer.eat_word("alias") {
                parser.lexer.skip().ok()?;
            }
            let ty = parser.ty().and_then(|_| parser.comma()).and_then(|()| parser.ty()).ok()?;
            let Constant::Address(address) = parser.constant(ty).ok()? else { return None };
            // The interpreter would take a second name of a variable for a second variable.
            let is_variable =
                matches!(self.module.details(address.global), Ok(Details::Variable(_)));
            if address.offset != 0 || is_variable {
                return None;
            }
            id = address.global;
        }
        None
    }

    fn data(&self, variable: &Variable) -> Option<Data> {
        let mut data = Data::default();
        (data.size, data.align) = (variable.size?, variable.keywords.align);
        data.constant = variable.constant;
        if data.size > limits::GLOBAL_BYTES {
            return Some(data);
        }
        let is_defined = !variable.keywords.has(Attribute::InitializedElsewhere);
        if !is_defined {
            return None;
        }
        let image = Image::of(self.module, variable).ok()?;
        if image.has_unknown_parts {
            return None;
        }
        data.bytes = image.bytes;
        data.relocations.extend(image.pointers.into_iter().map(|(offset, ty, address)| {
            let mut symbol = SymbolData::default();
            symbol.name = String::from_utf8_lossy(&self.module.text[address.name]).into_owned();
            Relocation::new(offset as u64, ty, symbol, address.offset)
        }));
        Some(data)
    }

    /// The opcode with which an instruction's text starts.
    fn opcode(&self, request: &Request<'_>) -> Option<&[u8]> {
        let (_, source) = self.import(self.position(request.func.name())?).ok()?;
        let record = source.tables.record(request.func, request.inst)?;
        Some(Lexer::new(self.module.text, record.span.start as usize).word())
    }
}

impl<'f> Environment<'f> for &'f Program<'_> {
    fn resolve(&mut self, symbol: &SymbolData) -> Option<Definition<'f>> {
        let name = Some(Lexer::new(symbol.name.as_bytes(), 0))
            .filter(|name| name.token() == Token::Global)?;
        let id = self.aliasee(self.module.global_at(&name).ok()?)?;
        match (self.module.globals[id as usize].kind, self.module.details(id).ok()?) {
            (GlobalKind::Definition(position), _) => {
                Some(Definition::Function(&self.import(position as usize).ok()?.0))
            }
            (_, Details::Variable(variable)) => self.data(variable).map(Definition::Data),
            _ => Builtin::named(&names::display(name.name())).map(Definition::Builtin),
        }
    }

    fn execute(&mut self, request: Request<'_>) -> std::result::Result<Reply, Cause> {
        let intrinsic =
            request.callee.and_then(|name| name.strip_prefix("@llvm.")?.split('.').next());
        let result = match (intrinsic, request.arguments) {
            (Some("lifetime" | "assume" | "donothing" | "sideeffect"), _) => {
                return Ok(Reply::Results(Vec::new()));
            }
            (Some("expect" | "threadlocal"), [value, ..]) => Some(value.clone()),
            (Some(name), arguments) => permute_bits(name, arguments),
            (None, arguments) if request.callee.is_none() => {
                match (self.opcode(&request), arguments) {
                    (Some(b"invoke"), _) => return Ok(Reply::Call),
                    (Some(b"inttoptr"), [Datum::Poison]) => Some(Datum::Poison),
                    (Some(b"inttoptr"), [Datum::Int(address)]) => {
                        let bits = request.func.ty(request.func.result(request.inst)).bits();
                        let address = address
                            .to_u128()
                            .zip(bits)
                            .and_then(|(n, bits)| Int::new(bits, n).to_u128());
                        address.map(|address| Datum::Ptr(request.memory.pointer_to(address as u64)))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        Ok(result.map_or(Reply::Unknown, |result| Reply::Results(vec![result])))
    }
}

/// The result of a funnel shift, a byte swap or a bit reversal of up to 128 bits.
fn permute_bits(intrinsic: &str, arguments: &[Datum]) -> Option<Datum> {
    if !matches!(intrinsic, "fshl" | "fshr" | "bswap" | "bitreverse") {
        return None;
    }
    if arguments.contains(&Datum::Poison) {
        return Some(Datum::Poison);
    }
    let bits = arguments.first()?.as_int()?.bits();
    let spare = 128u32.checked_sub(bits)?;
    let numbers = arguments.iter().map(|argument| argument.as_int()?.to_u128());
    let result = match (intrinsic, &numbers.collect::<Option<Vec<_>>>()?[..]) {
        ("bswap", [value]) => value.swap_bytes() >> spare,
        ("bitreverse", [value]) => value.reverse_bits() >> spare,
        (_, [high, low, count]) => {
            let count = (count % u128::from(bits)) as u32;
            let left = if intrinsic == "fshl" { count } else { bits - count };
            high.unbounded_shl(left) | low.unbounded_shr(bits - left)
        }
        _ => return None,
    };
    Some(Datum::Int(Int::new(bits, result)))
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("module", self.module).finish_non_exhaustive()
    }
}
