//! The calls that passes have made. `memset` and its like are Cranelift's library calls.

use chrec_ir::{Call, Function, Inst, Opcode, Type, Value};
use cranelift_codegen::ir::{self as clif, AbiParam, ExternalName, InstructionData as Data};
use cranelift_codegen::ir::{LibCall, Opcode as Op, UserExternalName, types};

use super::Exporter;
use crate::source::callee_name;
use crate::{Error, ErrorKind, Source};

/// Whether every call can be written. Nothing has been so far.
pub(super) fn check(
    func: &Function,
    source: &Source,
    target: &clif::Function,
) -> Result<(), Error> {
    // The import makes no such instruction, so each is newer.
    let new = (source.inst_count..func.inst_capacity()).map(|number| func.id(number as u32));
    for inst in new.filter(|&inst| func.has_inst(inst) && func.opcode(inst) == Opcode::Call) {
        let reason = match func.as_call(inst) {
            Some(Call::Fill { destination, .. } | Call::Copy { destination, .. }) => {
                (func.ty(destination) != source.address)
                    .then_some("its address is not the target's")
            }
            Some(Call::Named { name, arguments }) => declared(target, name).and_then(|callee| {
                let signature = &target.dfg.signatures[target.dfg.ext_funcs[callee].signature];
                let fit = |values: &mut dyn Iterator<Item = Value>, wanted: &[AbiParam]| {
                    let types = values.map(|value| source.host_type(func.ty(value)));
                    types.eq(wanted.iter().map(|param| Some(param.value_type)))
                };
                let fits = fit(&mut arguments.iter().copied(), &signature.params)
                    && fit(&mut func.results(inst), &signature.returns);
                (!fits).then_some("the function declares the callee with another signature")
            }),
            _ => Some("a new call needs a callee with a name"),
        };
        if let Some(reason) = reason {
            let message =
                format!("cannot write `{}` as Cranelift IR: {reason}", func.show_inst(inst));
            return Err(Error::new(ErrorKind::Inexpressible, message));
        }
    }
    Ok(())
}

fn declared(target: &clif::Function, name: &str) -> Option<clif::FuncRef> {
    let mut callees = target.dfg.ext_funcs.iter();
    callees.find(|(_, data)| callee_name(target, &data.name) == name).map(|(callee, _)| callee)
}

/// Reads `u0:3`.
fn user_name(name: &str) -> Option<UserExternalName> {
    let (namespace, index) = name.strip_prefix('u')?.split_once(':')?;
    Some(UserExternalName::new(namespace.parse().ok()?, index.parse().ok()?))
}

impl Exporter<'_> {
    pub(super) fn call(&mut self, inst: Inst) {
        let func = self.func;
        let mut arguments = self.values(&func.operands(inst)[1..]);
        let results: Vec<_> = func.results(inst).map(|value| self.type_of(value)).collect();
        let callee = match func.as_call(inst) {
            Some(Call::Fill { .. }) => {
                // C takes the byte as an `int`.
                let data = Data::Unary { opcode: Op::Uextend, arg: arguments[1] };
                let extension = self.add(data, types::I32);
                arguments[1] = self.result(extension);
                self.declare(ExternalName::LibCall(LibCall::Memset), &arguments, &[])
            }
            Some(Call::Copy { may_overlap, .. }) => {
                let name = if may_overlap { LibCall::Memmove } else { LibCall::Memcpy };
                self.declare(ExternalName::LibCall(name), &arguments, &[])
            }
            Some(Call::Named { name, .. }) => declared(self.target, name).unwrap_or_else(|| {
                let user = user_name(name).map(|it| self.target.declare_imported_user_function(it));
                let name = user.map_or_else(|| ExternalName::testcase(name), ExternalName::User);
                self.declare(name, &arguments, &results)
            }),
            _ => unreachable!("the calls have been checked"),
        };
        let args = clif::ValueList::from_slice(&arguments, &mut self.target.dfg.value_lists);
        let data = Data::Call { opcode: Op::Call, args, func_ref: callee };
        let written = self.add(data, types::INVALID);
        self.define_results(inst, written);
        // A callee may leave anything in the upper bits.
        for result in func.results(inst).filter(|&result| func.ty(result) == Type::BOOL) {
            let value = self.value(result);
            let value = self.low_bit(value);
            self.define(result, value);
        }
    }

    fn declare(
        &mut self,
        name: ExternalName,
        arguments: &[clif::Value],
        results: &[clif::Type],
    ) -> clif::FuncRef {
        let (mut signature, dfg) = (clif::Signature::new(self.source.convention), &self.target.dfg);
        signature.params.extend(arguments.iter().map(|&it| AbiParam::new(dfg.value_type(it))));
        signature.returns.extend(results.iter().map(|&ty| AbiParam::new(ty)));
        let mut known = dfg.ext_funcs.iter();
        if let Some((callee, _)) =
            known.find(|(_, it)| it.name == name && dfg.signatures[it.signature] == signature)
        {
            return callee;
        }
        let signature = self.target.import_signature(signature);
        let data = clif::ExtFuncData { name, signature, colocated: false, patchable: false };
        self.target.import_function(data)
    }
}
