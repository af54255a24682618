//! Writes the calls that passes have made, and declares their callees.

use chrec_ir::{Behavior, Call, Effects, Inst, Regions, Resources, Type, Value};
use rustc_hash::FxHashMap;

use super::Writer;
use super::values::Wanted;
use crate::error::Result;
use crate::lexer::{Lexer, Token};
use crate::module::globals::{GlobalKind, Header};
use crate::module::parser::Parser;
use crate::names::write_name;
use crate::text::Text;
use crate::types::Ty;

/// The first version of LLVM that has `memory(...)`.
const MEMORY_ATTRIBUTE: u64 = 16;

impl Writer<'_> {
    pub(super) fn call(&mut self, inst: Inst) -> Result<()> {
        let func = self.func;
        let is_volatile = func.effects(inst).behavior.contains(Behavior::ORDERED);
        let volatility = [("i1", if is_volatile { "true" } else { "false" })];
        match func.as_call(inst) {
            Some(Call::Fill { destination, byte, length }) => {
                self.routine(inst, &[destination, byte, length], &[0, 2], &volatility)
            }
            Some(Call::Copy { destination, source, length, .. }) => {
                self.routine(inst, &[destination, source, length], &[0, 1, 2], &volatility)
            }
            Some(Call::Prefetch { address }) => {
                let for_write =
                    func.as_const(func.operands(inst)[2]).is_some_and(|it| !it.is_zero());
                // It is data, and is to stay in every level of the cache.
                let manner = [if for_write { "1" } else { "0" }, "3", "1"].map(|it| ("i32", it));
                self.routine(inst, &[address], &[0], &manner)
            }
            Some(Call::Named { name, arguments }) => self.named_call(inst, name, arguments),
            _ => Err(self.refuse(inst, "a new call needs a callee with a name")),
        }
    }

    /// Writes a call of an intrinsic, whose name has the types of the `overloaded` arguments.
    fn routine(
        &mut self,
        inst: Inst,
        arguments: &[Value],
        overloaded: &[usize],
        constants: &[(&str, &str)],
    ) -> Result<()> {
        let func = self.func;
        if !func.ty(arguments[0]).is_ptr() {
            return Err(self.refuse(inst, "its address is an integer"));
        }
        let mut name = format!("llvm.{}", func.callee(inst).unwrap_or_default());
        for &position in overloaded {
            name += &match func.ty(arguments[position]) {
                Type::Ptr { space, .. } if self.has_typed_pointers => format!(".p{space}i8"),
                Type::Ptr { space, .. } => format!(".p{space}"),
                int => format!(".{int}"),
            };
        }
        let types = self.plain_types(arguments);
        self.out.put(("call void @", &*name, "("));
        self.put_arguments(inst, arguments, &types)?;
        let mut declaration =
            [b"declare void @", name.as_bytes(), b"(", &self.list(&types)].concat();
        for &(ty, constant) in constants {
            self.out.put((", ", ty, " ", constant));
            declaration.put((", ", ty));
        }
        self.out.put(")");
        if self.source.module.global_named(name.as_bytes()).is_none() {
            declaration.put(")");
            self.additions.push(declaration);
        }
        Ok(())
    }

    fn named_call(&mut self, inst: Inst, name: &str, arguments: &[Value]) -> Result<()> {
        let mut spelled = b"@".to_vec();
        write_name(&mut spelled, name.as_bytes());
        let types = self.plain_types(arguments);
        let result = self.func.results(inst).next().map_or(Ty::VOID, |it| self.type_of(it));
        let mut head = self.spell_type(Wanted::Exactly(result));
        match self.source.module.global_named(name.as_bytes()) {
            None => {
                let params = self.list(&types);
                self.additions
                    .push([b"declare ", &head[..], b" ", &spelled, b"(", &params, b")"].concat());
            }
            Some(id) => {
                let global = &self.source.module.globals[id as usize];
                if !matches!(global.kind, GlobalKind::Declaration | GlobalKind::Definition(_)) {
                    return Err(self.refuse(
                        inst,
                        "the module has no function of that name, but another global",
                    ));
                }
                let mut parser = Parser::new(self.source.module, global.span.clone());
                let header = parser.header()?;
                let spell = |ty| {
                    let mut text = Vec::new();
                    parser.types.print(&mut text, ty);
                    text
                };
                if !self.fits_signature(&header, &spell, &head, &types) {
                    return Err(self.refuse(inst, "the module gives the callee another type"));
                }
                if header.is_variadic {
                    let fixed = &types[..header.params.len()];
                    head.put((
                        " (",
                        &self.list(fixed)[..],
                        if fixed.is_empty() { "...)" } else { ", ...)" },
                    ));
                }
                head.splice(0..0, calling_convention(&self.text[global.span.clone()]));
            }
        }
        self.out.put(("call ", &head[..], " ", &spelled[..], "("));
        self.put_arguments(inst, arguments, &types)?;
        self.out.put(")");
        self.put_effects(self.func.effects(inst));
        self.put_no_line();
        Ok(())
    }

    /// The header's types are in a table of its own, so they are compared by their spelling.
    fn fits_signature(
        &self,
        header: &Header,
        spell: &impl Fn(Ty) -> Vec<u8>,
        result: &[u8],
        types: &[Ty],
    ) -> bool {
        let agrees =
            |(param, &ty): (&(Ty, _), &Ty)| spell(param.0) == self.spell_type(Wanted::Exactly(ty));
        spell(header.result) == result
            && header.params.iter().zip(types).all(agrees)
            && (types.len() == header.params.len()
                || (header.is_variadic && types.len() > header.params.len()))
    }

    /// The types of the arguments. With typed pointers, each pointer is an `i8*`.
    fn plain_types(&self, arguments: &[Value]) -> Vec<Ty> {
        let plain = |&value| self.source.types.unmodelled(self.func.ty(value)).unwrap_or(Ty::VOID);
        arguments.iter().map(plain).collect()
    }

    fn list(&self, types: &[Ty]) -> Vec<u8> {
        let spelled: Vec<_> =
            types.iter().map(|&ty| self.spell_type(Wanted::Exactly(ty))).collect();
        spelled.join(&b", "[..])
    }

    fn put_arguments(&mut self, call: Inst, arguments: &[Value], types: &[Ty]) -> Result<()> {
        for (position, (&argument, &ty)) in arguments.iter().zip(types).enumerate() {
            self.out.put(if position == 0 { "" } else { ", " });
            self.put_as(call, argument, Wanted::Exactly(ty))?;
        }
        Ok(())
    }

    /// The attributes go on the call, since another call of the callee may state other effects.
    fn put_effects(&mut self, effects: Effects) {
        self.out.put(" nounwind");
        let present = [
            (effects.always_continues(), " willreturn"),
            (!effects.is_ordered(), " nosync"),
            (!effects.behavior.contains(Behavior::MAY_FREE), " nofree"),
        ];
        present.iter().filter(|it| it.0).for_each(|it| self.out.put(it.1));
        // LLVM would merge or drop a call that writes nothing.
        let has_state = effects.is_ordered()
            || effects.behavior.contains(Behavior::NONDETERMINISTIC)
            || effects.reads_resources | effects.writes_resources != Resources::NONE;
        if has_state || effects.writes == Regions::ALL {
            return;
        }
        let access =
            |region| match (effects.reads.contains(region), effects.writes.contains(region)) {
                (false, false) => "none",
                (true, false) => "read",
                (false, true) => "write",
                (true, true) => "readwrite",
            };
        if self.source.module.version() >= MEMORY_ATTRIBUTE {
            self.out.put((
                " memory(",
                access(Regions::OTHER),
                ", argmem: ",
                access(Regions::OPERANDS),
            ));
            self.out.put((", inaccessiblemem: ", access(Regions::HIDDEN), ")"));
        }
    }
}

/// The convention in a function's header, with a space after it. A call without it is undefined.
fn calling_convention(header: &[u8]) -> Vec<u8> {
    const FAMILIES: [&[u8]; 3] = [b"amdgpu_", b"ptx_", b"spir_"];
    let mut lexer = Lexer::new(header, 0);
    while !matches!(lexer.token(), Token::Global | Token::End) {
        let word = lexer.word();
        if word == b"cc" {
            return [b"cc ", lexer.peek().bytes(), b" "].concat();
        }
        let is_numbered = word.strip_prefix(b"cc").is_some_and(crate::names::is_number);
        if word.ends_with(b"cc") || is_numbered || FAMILIES.iter().any(|it| word.starts_with(it)) {
            let start = lexer.start();
            lexer.advance();
            // RISC-V's takes an argument.
            if lexer.at(b'(') && lexer.skip().is_err() {
                break;
            }
            return [&header[lexer.since(start)], b" "].concat();
        }
        lexer.advance();
    }
    Vec::new()
}

/// Whether two of these additions to the module declare one name differently.
pub(super) fn have_conflict<'l>(lines: impl IntoIterator<Item = &'l Vec<u8>>) -> bool {
    let mut first = FxHashMap::default();
    lines.into_iter().any(|line| {
        declared_name(line).is_some_and(|name| *first.entry(name).or_insert(line) != line)
    })
}

fn declared_name(line: &[u8]) -> Option<&[u8]> {
    let mut lexer = Lexer::new(line, 0);
    if lexer.word() != b"declare" {
        return None;
    }
    while !matches!(lexer.token(), Token::Global | Token::End) {
        lexer.advance();
    }
    Some(lexer.bytes())
}
