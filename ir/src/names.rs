//! The words in which messages speak of values and instructions.

use rustc_hash::FxHashMap;

use crate::{Function, Inst, Origin, Symbol, Value};

/// How a message names the parts of one function.
///
/// A [`Function`] gives the names of the IR. Implement this to give others, such as those of the
/// source program, and pass it to the `show_with` of an expression or a reason.
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// use chrec::ir::{Function, Names, Type, Value};
///
/// struct Typed<'f>(&'f Function);
///
/// impl Names for Typed<'_> {
///     fn func(&self) -> &Function {
///         self.0
///     }
///     fn value(&self, value: Value) -> String {
///         format!("{} {}", self.0.ty(value), self.0.show(value))
///     }
/// }
///
/// let mut func = Function::new("f");
/// let n = func.add_param(Type::I32);
/// func.set_value_name(n, "n");
/// assert_eq!(Typed(&func).value(n), "i32 %n");
/// ```
pub trait Names {
    /// The function.
    fn func(&self) -> &Function;

    /// A value.
    fn value(&self, value: Value) -> String {
        self.func().show(value).to_string()
    }

    /// A symbol.
    fn symbol(&self, symbol: Symbol) -> String {
        self.func().symbol(symbol).name.clone()
    }

    /// What a load reads, such as `v->len`. Without that, a message names its address or its result.
    fn cell(&self, _load: Inst) -> Option<String> {
        None
    }

    /// The words that tell an instruction from others of its kind, such as "at sum.c:4:9". Without
    /// them, a message gives its line in the input.
    fn place(&self, _inst: Inst) -> Option<String> {
        None
    }
}

/// Names that a function carries through its edits; see [`Function::set_captions`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Captions {
    /// The names of values.
    pub values: FxHashMap<Value, String>,
    /// The name and the width in bits of the variable that the debug records with an origin are about.
    /// It serves for a value of that width which has no name of its own, such as a new phi.
    pub variables: FxHashMap<Origin, (String, u32)>,
    /// The [places](Names::place) of the instructions with an origin.
    pub places: FxHashMap<Origin, String>,
}

impl Names for Function {
    fn func(&self) -> &Function {
        self
    }

    fn cell(&self, load: Inst) -> Option<String> {
        self.caption(self.result(load)).map(str::to_owned)
    }

    fn place(&self, inst: Inst) -> Option<String> {
        self.captions()?.places.get(&self.origin(inst)?).cloned()
    }
}
