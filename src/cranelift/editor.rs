//! Expands expressions into a Cranelift function.

use chrec_cranelift::{Error, export_trusted};
use chrec_expander::ExpandError;
use chrec_ir::Value;
use chrec_loops::LoopForest;
use chrec_scev::Expr;
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::TargetIsa;

use super::Analysis;

/// Adds the code for expressions to a Cranelift function.
///
/// It adds instructions and block parameters, and every reachable block, instruction and value
/// keeps its id. So it leaves stack slots as they are, and takes what is loaded from them to be
/// unknown.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// use cranelift_codegen::cursor::{Cursor, FuncCursor};
/// use cranelift_codegen::ir::{InstBuilder, TrapCode, condcodes::IntCC};
///
/// let text = "function %f(i32, i32) {
///     block0(v0: i32, v1: i32):
///         v2 = iconst.i32 1
///         jump block1(v0)
///     block1(v3: i32):
///         v4 = iadd v3, v2
///         v5 = icmp ult v3, v1
///         brif v5, block1(v4), block2
///     block2:
///         return
/// }";
/// let mut func = chrec::cranelift::File::parse(text)?.functions().next().unwrap().clone();
/// let jump = func.layout.last_inst(func.layout.entry_block().unwrap()).unwrap();
///
/// let mut editor = chrec::cranelift::Editor::new(&mut func, &*isa)?;
/// let header = editor.analysis().headers().next().unwrap();
/// let count = editor.analysis().count(header).unwrap().exact.unwrap();
/// let count = editor.expand_code_for(count, jump)?;
/// editor.finish()?;
///
/// // Refuse a long loop before it starts.
/// let mut cursor = FuncCursor::new(&mut func).at_inst(jump);
/// let too_long = cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, count, 1000);
/// cursor.ins().trapnz(too_long, TrapCode::unwrap_user(1));
/// cranelift_codegen::verify_function(&func, &*isa)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is written until `finish`"]
pub struct Editor<'f> {
    func: &'f mut clif::Function,
    analysis: Analysis<'f>,
    /// Each value that was given out, and the one that it will be an alias of.
    promised: Vec<(clif::Value, Value)>,
}

impl<'f> Editor<'f> {
    /// Analyses a function that will be compiled for `isa`.
    ///
    /// # Errors
    ///
    /// If the function has no body.
    pub fn new(func: &'f mut clif::Function, isa: &dyn TargetIsa) -> Result<Self, Error> {
        let analysis = Analysis::prepared_by(func, isa, |imported| LoopForest::new(imported))?;
        Ok(Self { func, analysis, promised: Vec::new() })
    }

    /// The counts and evolutions. Only its expressions can be expanded.
    pub fn analysis(&self) -> &Analysis<'f> {
        &self.analysis
    }

    /// The function, as yet without the new code.
    pub fn func(&self) -> &clif::Function {
        self.func
    }

    /// A value that equals the expression just before `point`, once the editor has
    /// [finished](Self::finish). An `i1` becomes an `i8` that is 0 or 1.
    ///
    /// # Errors
    ///
    /// If the expression needs what is not available there, or has a width that Cranelift lacks, or is
    /// of another analysis.
    #[doc(alias = "expandCodeFor")]
    pub fn expand_code_for(
        &mut self,
        expr: Expr,
        point: clif::Inst,
    ) -> Result<clif::Value, ExpandError> {
        let Analysis { engine, source, .. } = &mut self.analysis;
        let point =
            source.point(engine.borrow_dependent().func(), point).ok_or(ExpandError::BadPoint)?;
        let ty = source.host_type(expr.ty()).ok_or(ExpandError::Unsupported(expr.ty()))?;
        let value = engine.with_dependent_mut(|_, expander| {
            let value = expander.expand_code_for(expr, expr.ty(), point)?;
            // The freeze keeps the value from being folded into its users.
            expander.freeze(value, point)
        })?;
        let holder = self.func.dfg.make_block();
        let promise = self.func.dfg.append_block_param(holder, ty);
        self.func.dfg.detach_block_params(holder);
        self.promised.push((promise, value));
        Ok(promise)
    }

    /// Writes the new code into the function.
    ///
    /// # Errors
    ///
    /// If Cranelift cannot compile it. The function then is as it was, and the values that were
    /// given out must not be used.
    pub fn finish(self) -> Result<(), Error> {
        let Self { func, analysis, promised } = self;
        if promised.is_empty() {
            return Ok(());
        }
        let (layout, labels) = (func.layout.clone(), func.dfg.values_labels.clone());
        let exported = export_trusted(analysis.scev().func(), &analysis.source, func)?;
        for (promise, value) in promised {
            func.dfg.change_to_alias(promise, exported.value(value).expect("a freeze is written"));
        }
        restore_instructions(&layout, &mut func.layout);
        func.dfg.values_labels = labels;
        Ok(())
    }
}

/// Puts back the instructions that the export wrote under other ids, constants above all, since the
/// caller may hold theirs. Each only computes again what its replacement does.
fn restore_instructions(old: &clif::Layout, new: &mut clif::Layout) {
    for block in old.blocks() {
        let Some(mut next) = old.last_inst(block).filter(|&last| new.inst_block(last).is_some())
        else {
            continue;
        };
        for inst in old.block_insts(block).rev() {
            if new.inst_block(inst).is_none() {
                new.insert_inst(inst, next);
            }
            next = inst;
        }
    }
}
