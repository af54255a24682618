//! Reads the body of one function into the engine's IR, in one pass.

mod arithmetic;
mod attachments;
mod calls;
mod control;
mod debug;
mod effects;
mod emit;
mod finish;
mod floats;
mod locals;
mod memory;
mod module;
mod opcodes;
mod operands;
mod others;

use chrec_ir::{Block, Function, Inst, Value};

use crate::attributes::{Attribute, Attributes};
use crate::error::{Error, Result};
use crate::lexer::{Lexer, Token};
use crate::mnemonic::Mnemonic;
use crate::module::alias;
use crate::module::globals::Header;
use crate::module::parser::Parser;
use crate::source::{Label, Tables};
use crate::span::Span;
use crate::{Definition, Module, Source};

/// Instructions are rarely shorter than this, so tables sized by it rarely grow.
const BYTES_PER_INST: usize = 40;

struct Reader<'m> {
    parser: Parser<'m>,
    func: Function,
    tables: Tables<'m>,
    locals: locals::Locals<'m>,
    symbols: operands::Symbols<'m>,
    phis: control::Phis,
    rules: alias::Rules,
    /// The registers that the function names, in the order of their resources.
    registers: Vec<Vec<u8>>,
    attributes: Attributes,
    body_line: u32,
    /// The block that is being read, or was last.
    block: Block,
    /// The operands and successors of the instruction that is being read, and its first hole.
    operands: Vec<Value>,
    targets: Vec<Block>,
    first_hole: usize,
    /// Whether that instruction takes a token, or a value that is like one.
    uses_token: bool,
    /// The instructions whose syntax does not show that they are well formed.
    unchecked: Vec<Inst>,
}

fn function<'m>(
    module: &'m Module<'m>,
    definition: &'m Definition<'m>,
) -> Result<(Function, Source<'m>)> {
    let span = definition.span();
    let mut parser = Parser::new(module, span.start..definition.body);
    let header = parser.header()?;
    parser.lexer = Lexer::new(&module.text[..span.end], definition.body + 1);
    let mut reader = Reader::new(parser, definition, &header);
    reader.params(&header)?;
    reader.blocks()?;
    reader.finish(definition)?;
    let Reader { func, tables, parser: Parser { types, .. }, .. } = reader;
    let source = Source { module, definition, owner: func.owner(), types, tables };
    Ok((func, source))
}

impl<'m> Reader<'m> {
    fn new(parser: Parser<'m>, definition: &Definition<'_>, header: &Header) -> Self {
        let insts = definition.span().len() / BYTES_PER_INST;
        let attributes = header.callee.function.clone();
        let mut func = Function::new(definition.name());
        func.reserve(insts);
        let dialect = func.dialect_mut();
        dialect.will_return = attributes.has(Attribute::WillReturn);
        dialect.must_progress = attributes.has(Attribute::MustProgress) || dialect.will_return;
        dialect.null_is_valid = attributes.has(Attribute::NullIsValid);
        dialect.sanitized = attributes.has(Attribute::Sanitized);
        dialect.opted_out = attributes.has(Attribute::OptNone) && !parser.module.is_unoptimized();
        dialect.big_endian = parser.types.layout.big_endian;
        dialect.non_integral_spaces.clone_from(&parser.types.layout.non_integral);
        dialect.native_widths.clone_from(&parser.types.layout.native_widths);
        let tables = Tables {
            records: Vec::with_capacity(insts),
            holes: Vec::with_capacity(3 * insts),
            labels: Vec::with_capacity(insts / 6),
            params: Vec::with_capacity(header.params.len()),
            subprogram: header.subprogram.clone(),
            result: header.result,
            ..Tables::default()
        };
        Self {
            block: func.entry(),
            locals: locals::Locals::new(insts),
            body_line: definition.body_line,
            parser,
            func,
            tables,
            attributes,
            symbols: Default::default(),
            phis: control::Phis::new(insts),
            rules: Default::default(),
            registers: Vec::new(),
            operands: Vec::with_capacity(16),
            targets: Vec::with_capacity(8),
            first_hole: 0,
            uses_token: false,
            unchecked: Vec::with_capacity(insts / 8),
        }
    }

    fn params(&mut self, header: &Header) -> Result<()> {
        for ((ty, name), attributes) in header.params.iter().zip(&header.callee.params) {
            let modelled = self.parser.types.modelled(*ty);
            let value = self.func.add_param(modelled);
            if let Some(promises) = attributes.promises(modelled) {
                self.func.set_promises(value, promises);
            }
            let spelled = name.map(|name| &self.parser.module.text[name.range()][1..]);
            let span = name.map_or_else(|| self.parser.lexer.span(), Span::range);
            self.define_value(spelled.map(Label::of), span, value, *ty, true)?;
            self.tables.params.push((*ty, spelled));
        }
        self.tables.first_number = self.locals.next_number();
        Ok(())
    }

    fn blocks(&mut self) -> Result<()> {
        if self.parser.lexer.at(b'}') {
            return Err(self
                .parser
                .lexer
                .error("the function has no block", "add one, or use `declare`"));
        }
        let mut is_entry = true;
        while self.parser.lexer.token() != Token::Mark(b'}')
            && !self.parser.lexer.word().starts_with(b"uselistorder")
        {
            self.define_block(std::mem::take(&mut is_entry))?;
            while !self.instruction()? {}
        }
        Ok(())
    }

    /// Reads an instruction or a debug record, and returns whether it ends its block.
    #[inline(always)]
    fn instruction(&mut self) -> Result<bool> {
        let line = self.body_line + self.parser.lexer.enter_line();
        let lexer = &mut self.parser.lexer;
        let (name, name_span) = match locals::eat_local(lexer) {
            Some((name, span)) => lexer.expect(b'=').map(|()| (Some(name), span))?,
            None => (None, lexer.previous_end..lexer.previous_end),
        };
        let before = lexer.previous_end;
        let mnemonic = lexer.eat_usual_word(Mnemonic::of);
        let start = if mnemonic.is_some() { before + 1 } else { lexer.start() };
        self.uses_token = false;
        self.operands.clear();
        self.targets.clear();
        self.first_hole = self.tables.holes.len();
        // A plan is large, so it stays where it was returned.
        let mut read = self.operation(mnemonic, name.is_some());
        let Ok(plan) = &mut read else { return read.map(|_| false) };
        if self.parser.lexer.at(b',') {
            self.attachments(plan)?;
        }
        match self.emit(plan, self.parser.lexer.since(start), line)? {
            Some((value, is_new)) => self.define_value(name, name_span, value, plan.ty, is_new)?,
            None if name.is_some() => {
                return Err(Error::new(
                    name_span,
                    "this instruction has no result",
                    "remove the name",
                ));
            }
            None => {}
        }
        Ok(plan.opcode.is_terminator())
    }

    fn unterminated(&self) -> Error {
        let cause = format!("block {} has no terminator", self.func.show_block(self.block));
        self.parser.lexer.error(cause, "end it with `br`, `ret` or `unreachable`")
    }
}
