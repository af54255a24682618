//! A debugger for disassembled shaders that compute with 32-bit integers. It runs `main`, and at
//! each barrier and at the end it notes what the debug instructions say of every variable.

use std::collections::{BTreeMap, HashMap};

/// A variable's name or id, and the indices of a scalar in it.
pub(crate) type Path = (String, Vec<i32>);
/// The scalars whose values are known.
pub(crate) type View = BTreeMap<Path, i32>;

#[derive(Clone, Debug)]
enum Value {
    Undefined,
    Int(i32),
    Array(Vec<i32>),
    Pointer(Path),
}

#[derive(Default)]
struct Debugger<'t> {
    definitions: HashMap<&'t str, Vec<&'t str>>,
    values: HashMap<&'t str, Value>,
    memory: HashMap<Path, i32>,
    /// What each part of a variable was last said to be. A pointer leads to where it lives.
    told: BTreeMap<Path, Value>,
}

pub(crate) fn views(text: &str) -> Vec<View> {
    let lines: Vec<(&str, Vec<&str>)> = (text.lines().filter(|line| !line.starts_with(';')))
        .map(|line| line.trim().split_once(" = ").unwrap_or(("", line)))
        .map(|(id, rest)| (id, rest.split_whitespace().collect()))
        .collect();
    let places: HashMap<&str, usize> = lines.iter().map(|line| line.0).zip(0..).collect();
    let mut debugger =
        Debugger { definitions: lines.iter().cloned().collect(), ..Debugger::default() };
    let (mut views, mut next, mut block) = (Vec::new(), places["%main"], "");
    loop {
        let (id, words) = &lines[next];
        next += 1;
        let target = match words[..] {
            ["OpLabel"] => {
                let phis = lines[next..].iter().take_while(|line| line.1[0] == "OpPhi");
                let incoming = |words: &[&str]| {
                    debugger.value(words[2..].chunks(2).find(|pair| pair[1] == block).unwrap()[0])
                };
                let arrived: Vec<_> = phis.map(|(id, words)| (*id, incoming(words))).collect();
                next += arrived.len();
                debugger.values.extend(arrived);
                block = id;
                continue;
            }
            ["OpBranch", target] => target,
            ["OpBranchConditional", test, yes, no] => {
                if debugger.int(test) != 0 {
                    yes
                } else {
                    no
                }
            }
            ["OpSwitch", key, default, ref cases @ ..] => {
                let key = debugger.int(key).to_string();
                cases.chunks(2).find(|case| case[0] == key).map_or(default, |case| case[1])
            }
            ["OpControlBarrier", ..] => {
                views.push(debugger.view());
                continue;
            }
            ["OpReturn"] => {
                views.push(debugger.view());
                return views;
            }
            _ => {
                debugger.step(id, words);
                continue;
            }
        };
        next = places[target];
    }
}

impl<'t> Debugger<'t> {
    fn value(&self, id: &str) -> Value {
        self.values.get(id).cloned().unwrap_or_else(|| match self.definitions[id][..] {
            ["OpConstant" | "OpSpecConstant", _, number] => {
                Value::Int(number.parse::<i64>().unwrap() as i32)
            }
            ["OpConstantTrue", _] => Value::Int(1),
            ["OpConstantFalse", _] => Value::Int(0),
            ["OpConstantComposite", _, ref parts @ ..] => Value::Array(self.ints(parts)),
            ["OpVariable", ..] => Value::Pointer((id.into(), Vec::new())),
            ["OpUndef", _] => Value::Undefined,
            ref other => panic!("{id} = {other:?} has not run"),
        })
    }

    fn int(&self, id: &str) -> i32 {
        match self.value(id) {
            Value::Int(int) => int,
            other => panic!("{id} is {other:?}"),
        }
    }

    fn ints(&self, ids: &[&str]) -> Vec<i32> {
        ids.iter().map(|id| self.int(id)).collect()
    }

    fn pointer(&self, id: &str) -> Path {
        let Value::Pointer(path) = self.value(id) else { panic!("{id} is no pointer") };
        path
    }

    fn step(&mut self, id: &'t str, words: &[&str]) {
        let value = match *words {
            [
                "OpExtInst",
                _,
                _,
                "DebugDeclare" | "DebugValue",
                variable,
                subject,
                expression,
                ref indices @ ..,
            ] => {
                let name = self.definitions[self.definitions[variable][4]][1].trim_matches('"');
                let path = (name.to_owned(), self.ints(indices));
                self.told.retain(|other, _| other.0 != path.0 || !other.1.starts_with(&path.1));
                self.told.insert(path, self.evaluate(subject, expression));
                return;
            }
            ["OpExtInst", _, _, name, ..] if name.starts_with("Debug") => return,
            [
                "OpFunction" | "OpVariable" | "OpLoopMerge" | "OpSelectionMerge" | "OpLine"
                | "OpNoLine",
                ..,
            ] => {
                return;
            }
            ["OpStore", pointer, value] => {
                return self.memory.extend(scalars(self.pointer(pointer), &self.value(value)));
            }
            ["OpAccessChain", _, base, ref indices @ ..] => {
                let (root, path) = self.pointer(base);
                Value::Pointer((root, [path, self.ints(indices)].concat()))
            }
            // Every input is 7.
            ["OpLoad", _, pointer] => {
                Value::Int(*self.memory.get(&self.pointer(pointer)).unwrap_or(&7))
            }
            ["OpExtInst", _, _, name, ref operands @ ..] => {
                Value::Int(compute(name, &self.ints(operands)))
            }
            [name, _, ref operands @ ..] => Value::Int(compute(&name[2..], &self.ints(operands))),
            _ => panic!("cannot run {words:?}"),
        };
        self.values.insert(id, value);
    }

    fn evaluate(&self, subject: &str, expression: &str) -> Value {
        let Value::Int(start) = self.value(subject) else { return self.value(subject) };
        let mut stack = vec![start];
        for operation in &self.definitions[expression][4..] {
            stack = match (&self.ints(&self.definitions[operation][4..])[..], &stack[..]) {
                ([2], &[a, b]) => vec![a.wrapping_sub(b)],
                (&[3, addend], &[a]) => vec![a.wrapping_add(addend)],
                ([5], &[a, b]) => vec![b, a],
                ([7], &[a]) => vec![a],
                (&[8, constant], &[a]) => vec![a, constant],
                other => panic!("cannot evaluate {other:?}"),
            };
        }
        Value::Int(stack[0])
    }

    /// Parts come after their wholes, and overrule them.
    fn view(&self) -> View {
        let mut view = View::new();
        for ((name, part), value) in &self.told {
            view.retain(|other, _| other.0 != *name || !other.1.starts_with(part));
            view.extend(scalars((name.clone(), part.clone()), value));
            if let Value::Pointer((root, start)) = value {
                view.extend(self.memory.iter().filter_map(|(path, &int)| {
                    let rest = path.1.strip_prefix(&start[..]).filter(|_| path.0 == *root)?;
                    Some(((name.clone(), [part, rest].concat()), int))
                }));
            }
        }
        view
    }
}

fn scalars((root, path): Path, value: &Value) -> Vec<(Path, i32)> {
    match value {
        &Value::Int(int) => vec![((root, path), int)],
        Value::Array(ints) => (0..)
            .zip(ints)
            .map(|(at, &int)| ((root.clone(), [&path[..], &[at]].concat()), int))
            .collect(),
        _ => Vec::new(),
    }
}

fn compute(name: &str, operands: &[i32]) -> i32 {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let (ua, ub) = (a as u32, b as u32);
    match name {
        "Bitcast" | "CopyObject" => a,
        "Select" => operands[if a != 0 { 1 } else { 2 }],
        "IAdd" => a.wrapping_add(b),
        "ISub" => a.wrapping_sub(b),
        "IMul" => a.wrapping_mul(b),
        "SNegate" => a.wrapping_neg(),
        "UDiv" => (ua / ub) as i32,
        "UMod" => (ua % ub) as i32,
        "SRem" => a % b,
        "SMod" => (a % b + b) % b,
        "Not" => !a,
        "LogicalNot" => a ^ 1,
        "BitwiseAnd" | "LogicalAnd" => a & b,
        "BitwiseOr" | "LogicalOr" => a | b,
        "BitwiseXor" | "LogicalNotEqual" => a ^ b,
        "ShiftLeftLogical" => a << b,
        "ShiftRightLogical" => (ua >> b) as i32,
        "ShiftRightArithmetic" => a >> b,
        "SMin" => a.min(b),
        "SMax" => a.max(b),
        "UMin" => ua.min(ub) as i32,
        "UMax" => ua.max(ub) as i32,
        "IEqual" | "LogicalEqual" => (a == b).into(),
        "INotEqual" => (a != b).into(),
        "SLessThan" => (a < b).into(),
        "SLessThanEqual" => (a <= b).into(),
        "SGreaterThan" => (a > b).into(),
        "SGreaterThanEqual" => (a >= b).into(),
        "ULessThan" => (ua < ub).into(),
        "ULessThanEqual" => (ua <= ub).into(),
        "UGreaterThan" => (ua > ub).into(),
        "UGreaterThanEqual" => (ua >= ub).into(),
        _ => panic!("cannot run {name}"),
    }
}
