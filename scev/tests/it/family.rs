//! Families of 4-bit loops, which are checked by running them on all their inputs.

use chrec_ir::interpreter::Datum;
use chrec_ir::{Function, Predicate};
use chrec_scev::{Reason, ScalarEvolution};
use chrec_testing::{Input, Inputs};

use crate::claims::Claims;

/// What stands for a constant bound that is missing, or larger.
const NO_BOUND: u128 = 32;

/// A loop over `%x`, from `start`, that computes `%next` by `step` and goes on while `%go`.
///
/// `T` stands for the type, and `W` for one twice as wide. `%n`, and the wide `%k`, count the
/// iterations. The body may have several blocks if the last is `latch`.
pub(crate) fn program(bits: u32, start: &str, step: &str, test: &str) -> Function {
    guarded_program(bits, ["", start, step, test], false)
}

/// The same, entered only if the guard, where there is one, gives a true `%ok`. If it is
/// capped, a second exit ends it once every state has had its turn.
fn guarded_program(bits: u32, [guard, start, step, test]: [&str; 4], is_capped: bool) -> Function {
    let mut body = format!("{step}; {test}; br i1 %go, label ");
    body += match is_capped {
        true => {
            "%cap, label %exit; cap:; %on = icmp ult W %k, 18; br i1 %on, label %loop, label %exit"
        }
        false => "%loop, label %exit",
    };
    let enter =
        if guard.is_empty() { "br label %loop" } else { "br i1 %ok, label %loop, label %exit" };
    let latch = ["cap", "latch"].into_iter().find(|name| body.contains(&format!("{name}:")));
    let latch = format!("%{}", latch.unwrap_or("loop"));
    let wide = format!("%k = phi W [ 0, %entry ], [ %k.next, {latch} ]; %k.next = add nuw W %k, 1");
    let text = format!(
        "define T @f(T %a, T %b, T %c) {{
         entry:
           {guard}
           {enter}
         loop:
           %x = phi T [ {start}, %entry ], [ %next, {latch} ]
           %y = phi T [ %b, %entry ], [ %y.next, {latch} ]
           %previous = phi T [ %c, %entry ], [ %x, {latch} ]
           %n = phi T [ 0, %entry ], [ %n.next, {latch} ]
           {}
           %n.next = add T %n, 1
           {}
           {body}
         exit:
           ret T 0
         }}",
        if body.contains("%k") { &wide } else { "" },
        if body.contains("%y.next =") { "" } else { "%y.next = add T %y, -1" },
    );
    let text = text.replace('T', &format!("i{bits}")).replace('W', &format!("i{}", 2 * bits));
    let text = text.replace("; ", "\n");
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Each template with `P` replaced by each predicate.
pub(crate) fn comparisons(templates: &[impl AsRef<str>]) -> Vec<String> {
    let each = |template: &str| {
        Predicate::ALL.iter().map(|p| template.replace('P', p.mnemonic())).collect::<Vec<_>>()
    };
    templates.iter().map(AsRef::as_ref).flat_map(each).collect()
}

/// Steps of one instruction each.
pub(crate) fn assigned(operations: &[&str]) -> Vec<String> {
    operations.iter().map(|operation| format!("%next = {operation}")).collect()
}

/// Every pair of values for the first two arguments that the loop speaks of. A third takes turns.
fn inputs(parts: [&str; 4], turn: usize) -> impl Iterator<Item = Input> {
    let text = parts.concat().replace("%y", "%b").replace("%previous", "%c");
    let is_used = ["%a", "%b", "%c"].map(|name| text.contains(name));
    let used = is_used.iter().filter(|&&is_used| is_used).count();
    (0..1 << (4 * used.min(2))).map(move |pair: usize| {
        let (first, second) = (pair % 16, pair / 16);
        let mut values = [first, second, (first * 7 + second * 3 + turn) % 16].into_iter();
        let value = |is_used| if is_used { values.next().unwrap() } else { turn % 16 };
        Input::new(is_used.map(value).map(|value| Datum::int(4, value as i128)))
    })
}

/// The loops with each guard, start, step and test.
pub(crate) struct Family {
    choices: [Vec<String>; 4],
    checks_values: bool,
}

fn owned(texts: &[impl AsRef<str>]) -> Vec<String> {
    texts.iter().map(|text| text.as_ref().to_owned()).collect()
}

impl Family {
    pub(crate) fn new(
        starts: &[&str],
        steps: &[impl AsRef<str>],
        tests: &[impl AsRef<str>],
    ) -> Self {
        let choices = [owned(&[""]), owned(starts), owned(steps), owned(tests)];
        Self { choices, checks_values: false }
    }

    pub(crate) fn guarded_by(mut self, guards: &[impl AsRef<str>]) -> Self {
        self.choices[0] = owned(guards);
        self
    }

    /// Checks what is said of each value too, and not only of the count.
    pub(crate) fn with_values(self) -> Self {
        Self { checks_values: true, ..self }
    }

    /// Demands that in at least so many loops `%x` ends with a value that has a closed form.
    #[track_caller]
    pub(crate) fn closing(self, least: usize) -> Self {
        let is_closed = |&parts: &[&str; 4]| {
            let func = guarded_program(4, parts, false);
            let (scev, x) = (ScalarEvolution::new(&func), func.value_named("x").unwrap());
            scev.last_value(x, scev.loops().loops().next().unwrap()).is_ok()
        };
        let closed = self.loops().filter(is_closed).count();
        assert!(closed >= least, "the family closes only {closed}");
        self.with_values()
    }

    fn loops(&self) -> impl Iterator<Item = [&str; 4]> {
        (0..self.choices.iter().map(Vec::len).product()).map(|mut number: usize| {
            self.choices.each_ref().map(|choices| {
                let choice = &*choices[number % choices.len()];
                number /= choices.len();
                choice
            })
        })
    }

    /// Checks every loop. So that a family cannot pass by saying little, at least `exact` loops must
    /// have an exact count, at least `counted` runs one that is exact or whose assumption holds, and
    /// the constant bounds must add up to at most `bounds`.
    #[track_caller]
    pub(crate) fn reaches(&self, exact: usize, counted: usize, bounds: u128) {
        let mut found = (0, 0, 0);
        for (turn, parts) in self.loops().enumerate() {
            let func = guarded_program(4, parts, false);
            let scev = ScalarEvolution::new(&func);
            let count = scev.count(scev.loops().loops().next().unwrap());
            found.0 += usize::from(count.exact.is_ok());
            found.2 += count.constant_max.map_or(NO_BOUND, |most| most.min(NO_BOUND));
            let claims =
                if self.checks_values { Claims::new(&func) } else { Claims::of_counts(&func) };
            if self.checks_values || claims.has_counts() {
                let inputs = inputs(parts, turn).chain(Inputs::undefined(&func));
                found.1 += claims.check(inputs, 400).unwrap_or_else(|why| panic!("{why}")).counted;
            }
            // That an exit is never taken shows only in the count of a loop that has another.
            if count.exact.is_err()
                && (count.predicated.is_some() || count.exact == Err(Reason::NeverExits))
            {
                let func = guarded_program(4, parts, true);
                let claims = Claims::of_counts(&func);
                found.1 += claims
                    .check(inputs(parts, turn), 400)
                    .unwrap_or_else(|why| panic!("{why}"))
                    .counted;
            }
        }
        assert!(
            found.0 >= exact && found.1 >= counted && found.2 <= bounds,
            "the family reaches only {found:?}"
        );
    }
}
