//! Formulas are judged as they are printed: the text is evaluated by C's rules, on integers of any size.

use std::collections::HashMap;

use chrec_ir::interpreter::Frame;
use chrec_ir::{Function, Names, Symbol, Value};
use chrec_loops::Loop;
use chrec_scev::{Expr, Formula, Kind, Operator, ScalarEvolution, Signedness};
use num_bigint::BigInt;

use crate::oracle::{Iterations, Tree, Undefined, apply, signed};

/// The text of a formula, and the expression that it must equal.
pub(crate) struct Printed {
    expr: Tree,
    text: String,
    tokens: Vec<String>,
    leaves: HashMap<String, (Tree, Signedness, u32)>,
}

struct Words<'f>(&'f Function);

impl Names for Words<'_> {
    fn func(&self) -> &Function {
        self.0
    }

    fn value(&self, value: Value) -> String {
        value.to_string()
    }

    fn symbol(&self, symbol: Symbol) -> String {
        format!("s{}", symbol.as_u32())
    }
}

impl Printed {
    /// `None` if the formula only reads the whole expression.
    pub(crate) fn new(scev: &ScalarEvolution<'_>, expr: Expr, lp: Loop) -> Option<Self> {
        let names = Words(scev.func());
        let declared = |leaf| {
            let number = scev.leaves(leaf).unwrap().first()?.as_u32() as usize;
            let choices = [None, Some(Signedness::Signed), Some(Signedness::Unsigned)];
            choices[(number + scev.func().inst_capacity()) % 3]
        };
        let formula = scev.formula(expr, lp, declared).unwrap();
        let (mut pending, mut leaves) = (vec![&formula], HashMap::new());
        while let Some(part) = pending.pop() {
            pending.extend(part.operands());
            let &Formula::Read(leaf, sign) = part else { continue };
            if !matches!(scev.kind(leaf).unwrap(), Kind::Value(_) | Kind::Symbol(_)) {
                return None;
            }
            assert!(leaf.ty().is_ptr() || declared(leaf).is_none_or(|it| it == sign));
            let name = scev.show_formula(part, &names).to_string();
            let read = (Tree::new(scev, leaf), sign, leaf.ty().bits().unwrap());
            let known = leaves.entry(name).or_insert(read);
            assert_eq!(known.1, sign, "a leaf is read in two ways in {formula:?}");
        }
        let text = scev.show_formula(&formula, &names).to_string();
        let spaced = text.replace('(', " ( ").replace(')', " ) ").replace(',', " , ");
        let tokens = spaced.replace('-', " - ").split_whitespace().map(str::to_owned).collect();
        Some(Self { expr: Tree::new(scev, expr), text, tokens, leaves })
    }

    pub(crate) fn check(&self, frame: &Frame<'_>, iterations: &Iterations) -> Result<(), String> {
        let Ok(expected) = self.expr.evaluate(frame, iterations) else { return Ok(()) };
        let number = |(name, (tree, sign, bits)): (&String, &(Tree, Signedness, u32))| {
            let number = tree.evaluate(frame, iterations).map(|word| match sign {
                Signedness::Signed => signed(word, *bits).into(),
                Signedness::Unsigned => word.into(),
            });
            (name.clone(), number)
        };
        let leaves = self.leaves.iter().map(number).collect();
        match (Reader { tokens: &self.tokens, at: 0, leaves: &leaves }).choice() {
            Ok(number) if number == expected.into() => Ok(()),
            Err(Undefined::Unknown) => Ok(()),
            Err(Undefined::Poison) if self.expr.text.contains("freeze(") => Ok(()),
            other => {
                Err(format!("{} is {expected}, but {} is {other:?}", self.expr.text, self.text))
            }
        }
    }
}

type Number = Result<BigInt, Undefined>;

/// C's binary operators, the loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Reader<'a> {
    tokens: &'a [String],
    at: usize,
    leaves: &'a HashMap<String, Number>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let token = self.tokens.get(self.at).filter(|token| wanted.contains(&token.as_str()))?;
        self.at += 1;
        Some(token)
    }

    fn choice(&mut self) -> Number {
        let condition = self.binary(0);
        if self.eat(&["?"]).is_none() {
            return condition;
        }
        let (yes, _, no) = (self.choice(), self.eat(&[":"]).unwrap(), self.choice());
        if condition? != BigInt::ZERO { yes } else { no }
    }

    fn binary(&mut self, level: usize) -> Number {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.eat(operators) {
            left = operate(operator, left, self.binary(level + 1));
        }
        left
    }

    fn operand(&mut self) -> Number {
        let token = self.tokens[self.at].as_str();
        self.at += 1;
        if token == "-" {
            return self.operand().map(|number| -number);
        }
        if token == "ceil" {
            self.at += 1;
            let mut dividend = self.operand();
            while self.eat(&["*"]).is_some() {
                dividend = operate("*", dividend, self.operand());
            }
            let (_, divisor, _) =
                (self.eat(&["/"]).unwrap(), self.operand(), self.eat(&[")"]).unwrap());
            let divisor = divisor?.max(1.into());
            return Ok((dividend? + &divisor - 1) / divisor);
        }
        if token.starts_with('$') {
            let at = self.tokens.windows(2).position(|pair| pair == [token, "="]).unwrap() + 2;
            return Reader { at, ..*self }.choice();
        }
        if token != "(" && self.eat(&["("]).is_none() {
            return token.parse().map_or_else(|_| self.leaves[token].clone(), Ok);
        }
        let mut arguments = vec![self.choice()];
        while self.eat(&[",", ")"]).unwrap() == "," {
            arguments.push(self.choice());
        }
        call(token, arguments)
    }
}

fn operate(operator: &str, a: Number, b: Number) -> Number {
    let a = a?;
    if (operator == "&&" && a == BigInt::ZERO) || (operator == "||" && a != BigInt::ZERO) {
        return Ok(a);
    }
    let b = b?;
    let amount = u32::try_from(b.clone().min(512.into())).ok();
    let divisor = if b == BigInt::ZERO { 1.into() } else { b.clone() };
    Ok(match operator {
        "&&" | "||" => b,
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        "<=" => (a <= b).into(),
        ">" => (a > b).into(),
        ">=" => (a >= b).into(),
        // A negative amount can come only from an arm that is not chosen.
        "<<" => a << amount.ok_or(Undefined::Poison)?,
        ">>" => a >> amount.ok_or(Undefined::Poison)?,
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / divisor,
        _ => a % divisor,
    })
}

fn call(name: &str, mut arguments: Vec<Number>) -> Number {
    // A minimum may stop at a zero.
    if let Some(zero) = arguments.iter().position(|it| name == "min" && *it == Ok(BigInt::ZERO))
        && arguments.iter().any(Result::is_err)
    {
        arguments.truncate(zero + 1);
    }
    let mut arguments = arguments.into_iter().collect::<Result<Vec<_>, _>>()?;
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let bits = name[stem.len()..].parse().unwrap_or(128);
    let (one, half) = (BigInt::from(1), BigInt::from(1) << (bits - 1));
    let operator = match stem {
        "(" => return Ok(arguments.remove(0)),
        "min" => return Ok(arguments.into_iter().min().unwrap()),
        "max" => return Ok(arguments.into_iter().max().unwrap()),
        "u" => return Ok(&arguments[0] & ((one << bits) - 1)),
        "i" => return Ok(((&arguments[0] + &half) & ((one << bits) - 1)) - half),
        "ctpop" => Operator::PopCount,
        "sqrt" => Operator::SquareRoot,
        "ctlz" => Operator::LeadingZeros,
        "cttz" => Operator::TrailingZeros,
        "geometric_sum" => Operator::GeometricSum,
        "inverse" => Operator::OddInverse,
        _ => panic!("{name} is no function"),
    };
    let words = arguments.into_iter().map(u128::try_from).collect::<Result<Vec<_>, _>>();
    let words = words.ok().filter(|words| words[0].unbounded_shr(bits) == 0);
    Ok(crate::oracle::wrap(apply(operator, &words.ok_or(Undefined::Poison)?, bits), bits).into())
}

/// The count of `for (i = start; i <test> limit; i += step)`, behind a guard, on signed `%m` and `%n`.
fn count(setup: &str, guard: &str, [ty, start, test, limit, step]: [&str; 5]) -> String {
    let func = chrec_llvm::parse_function(&format!(
        "define void @f(i32 %m, i32 %n) {{
         entry:
           {setup}
           %enters = {guard}
           br i1 %enters, label %loop, label %exit
         loop:
           %i = phi {ty} [ {start}, %entry ], [ %next, %loop ]
           %next = add nsw {ty} %i, {step}
           %more = icmp {test} {ty} %i, {limit}
           br i1 %more, label %loop, label %exit
         exit:
           ret void
         }}"
    ))
    .unwrap();
    let scev = ScalarEvolution::new(&func);
    let lp = scev.loops().loops().next().unwrap();
    let formula = scev.formula(scev.exact_count(lp).unwrap(), lp, |_| Some(Signedness::Signed));
    scev.show_formula(&formula.unwrap(), &func).to_string()
}

const ALWAYS: &str = "icmp eq i32 0, 0";
const POSITIVE: &str = "icmp sgt i32 %n, 0";

#[test]
fn guards_make_choices() {
    assert_eq!(count("", ALWAYS, ["i32", "0", "slt", "%n", "1"]), "max(0, %n)");
    assert_eq!(count("", ALWAYS, ["i32", "%m", "slt", "%n", "1"]), "max(0, %n - %m)");
    assert_eq!(count("", POSITIVE, ["i32", "1", "slt", "%n", "1"]), "%n - 1");
}

#[test]
fn a_conversion_stays_only_if_it_may_change_the_number() {
    let (wide, shape) = ("%l = zext i32 %n to i64", ["i64", "0", "ult", "%l", "1"]);
    assert_eq!(count(wide, POSITIVE, shape), "%n");
    assert_eq!(count(wide, ALWAYS, shape), "u32(%n)");
}

#[test]
fn the_flags_of_the_limit_rule_out_a_wrap() {
    let shape = ["i32", "0", "slt", "%l", "1"];
    assert_eq!(count("%l = add nsw i32 %n, -1", ALWAYS, shape), "max(0, %n - 1)");
    assert_eq!(count("%l = add i32 %n, -1", ALWAYS, shape), "max(0, i32(%n - 1))");
}

#[test]
fn a_step_divides_out() {
    let setup = "%w = zext i32 %n to i64 \n %l = mul i64 %w, 8";
    assert_eq!(count(setup, POSITIVE, ["i64", "8", "ne", "%l", "8"]), "%n - 1");
}
