//! Every limit on the work of the analysis.
//!
//! Each applies to the size of a term or of a loop, or is fuel that a question gets afresh. None
//! depends on a clock or on what was asked before, so the same function always gets the same answers.
//! Where a limit is what keeps a loop from its count, the reason is a [`Limit`].

use std::fmt;

// Terms

#[derive(Clone, Copy)]
pub(crate) struct TermSize {
    /// When written out as a tree.
    pub(crate) nodes: u32,
    pub(crate) height: u16,
}

/// A value whose term is larger becomes a leaf, so no walk grows with the function.
pub(crate) const VALUE_TERM: TermSize = TermSize { nodes: 200, height: 16 };
/// A count or an exit value. Code for a larger one would cost more than any loop saves.
pub(crate) const RESULT_TERM: TermSize = TermSize { nodes: 2000, height: 40 };
/// What is turned into a formula, at a proof or two for each node. Nobody reads a longer one.
pub(crate) const FORMULA_TERM: TermSize = TermSize { nodes: 400, height: 24 };
/// The exits among which the first test of a loop is looked for, once for each formula.
pub(crate) const FORMULA_EXITS: usize = 16;
/// The instructions behind that test whose flags are read.
pub(crate) const FORMULA_SOURCES: usize = 8;
/// What a user may build. It bounds the depth of recursion.
pub(crate) const BUILT_TERM: TermSize = TermSize { nodes: 1 << 20, height: 64 };
/// The addends of a value's term, and of a product that is multiplied out.
pub(crate) const ADDENDS: usize = 24;
/// The order of a polynomial recurrence. Evaluating `C(k,7)` would need four spare bits.
pub(crate) const ORDER: u32 = 6;
/// The bits of a coefficient in a value's exact term, in a goal of the prover, and in any exact
/// term. Each leaves room for what the next does, so that no coefficient comes near 2^256.
pub(crate) const VALUE_MAGNITUDE: u32 = 140;
pub(crate) const GOAL_MAGNITUDE: u32 = 170;
pub(crate) const EXACT_MAGNITUDE: u32 = 200;

/// The memory that a thread keeps for its next analysis.
pub(crate) const SPARE_BYTES: usize = 512 << 10;

// Translation

/// How deep operands are followed by recursion, before they go on a stack of their own.
pub(crate) const RECURSION: u32 = 24;
/// How many "and"s and "or"s deep a condition is followed, and how many parts each may have.
pub(crate) const NESTING: u32 = 6;
/// The loops that one footprint is swept through. Each may need a sweep for its count.
pub(crate) const SWEPT_LOOPS: u32 = 6;
/// The pointers that are looked at on the way to a base.
pub(crate) const POINTERS_TO_BASE: usize = 64;

// Guards

/// The tests of one condition that become facts.
pub(crate) const TESTS_OF_GUARD: usize = 16;
/// The cases of a switch that its default edge is known to differ from.
pub(crate) const CASES_OF_DEFAULT: usize = 4;
/// The values through which a condition is followed, to see what it is about.
pub(crate) const SKIMMED_VALUES: usize = 12;
/// How far below a tested term its range is passed on: as a range, and as facts for the prover.
pub(crate) const IMPLIED_RANGES: u32 = 4;
pub(crate) const IMPLIED_FACTS: u32 = 3;

// Ranges and proofs

/// What one question may spend.
pub(crate) struct Budget {
    /// How many of the closest guards are read.
    pub(crate) guards: usize,
    /// Through how many guards in a row a range passes: two, from `n < 9` through `i < n`.
    pub(crate) guard_chain: usize,
    /// Whether ranges are found from what arrives at a phi, and guards on each path into a merge.
    pub(crate) follows_phis: bool,
    /// How many goals are expanded for a proof, and for a best bound.
    pub(crate) proof_fuel: u32,
    pub(crate) bound_fuel: u32,
    /// Whether a proof replaces a phi by each of its operands, or goes by induction over it.
    pub(crate) follows_paths: bool,
}

/// For questions whose answer is nearly always "unknown": a step or two, from close guards.
pub(crate) const GLANCE: &Budget = &Budget {
    guards: 6,
    guard_chain: 1,
    follows_phis: false,
    proof_fuel: 3,
    bound_fuel: 3,
    follows_paths: false,
};
/// All that intervals can tell, and a few eliminations. Most proofs that succeed need no more.
pub(crate) const QUICK: &Budget =
    &Budget { proof_fuel: 4, bound_fuel: 4, follows_paths: false, ..*THOROUGH };
/// For what decides whether a loop has a count.
pub(crate) const COUNTS: &Budget = &Budget { proof_fuel: 8, bound_fuel: 8, ..*THOROUGH };
/// For an answer that is worth a search which will probably fail.
pub(crate) const THOROUGH: &Budget = &Budget {
    guards: 64,
    guard_chain: 2,
    follows_phis: true,
    proof_fuel: 20,
    bound_fuel: 16,
    follows_paths: true,
};

/// For a scope with relations in it. They stand in for inductions, and are many.
pub(crate) const RELATING: &Budget = &Budget { proof_fuel: 32, ..*THOROUGH };

/// The terms that one range may visit, and how deep it may go.
pub(crate) const RANGE_TERMS: u32 = 24;
pub(crate) const RANGE_DEPTH: u32 = 10;
/// The guards on one term that narrow its range.
pub(crate) const GUARDS_OF_TERM: usize = 10;
/// The edges into a block that are gone through one by one.
pub(crate) const EDGES_OF_PHI: usize = 12;
/// The eliminations that may follow one another.
pub(crate) const PROOF_DEPTH: u32 = 6;
/// The operands of a minimum or maximum that are tried one by one, and that are compared in pairs.
pub(crate) const EXTREMUM_CASES: usize = 8;
pub(crate) const EXTREMUM_PAIRS: usize = 4;
/// How far up the dominator tree a merge is sought whose paths each have a guard of their own.
pub(crate) const MERGE_DISTANCE: usize = 4;
/// The paths into such a merge, or into a phi whose operands are all to be multiples.
pub(crate) const PATHS_OF_MERGE: usize = 4;
/// How deep divisibility is followed, and how many of the closest guards may state a remainder.
pub(crate) const DIVISIBILITY_DEPTH: u32 = 3;
pub(crate) const DIVISIBILITY_GUARDS: usize = 16;

// Paths and relations

/// The ways through an iteration that are told apart.
pub(crate) const PATHS: usize = 16;
/// The instructions of a loop, and the users of a phi, that are searched for comparisons.
pub(crate) const GUESSING_INSTS: usize = 128;
/// The size of a compared term whose phis are related to the other side.
pub(crate) const GUESSING_TERM: u32 = 12;
/// The phis, and the invariants, that are related to each other.
pub(crate) const RELATED_VALUES: usize = 5;
/// The guesses that are supposed together, and how often those that fail are dropped.
pub(crate) const RELATIONS: usize = 24;
pub(crate) const RELATION_ROUNDS: usize = 5;

// Recurrences

/// The phis that one phi may depend on and still be solved.
pub(crate) const DEPENDENCIES: usize = 8;
/// The longest period that is looked for.
pub(crate) const PERIOD: u32 = 4;
/// The values of a modular counter. Two positions in its cycle must add up within 64 bits.
pub(crate) const LONGEST_CYCLE: u64 = 1 << 63;
/// The instructions of a step that is to settle.
pub(crate) const SETTLING_STEP: u32 = 12;
/// The loops of an inner nest whose exit values go into a step. It bounds the depth of recursion.
pub(crate) const INNER_NEST: usize = 4;
/// The inner loops in a row that one step may pass.
pub(crate) const INNER_LOOPS: usize = 4;
/// The phis and selects through which a monotone variable is followed.
pub(crate) const MONOTONE_STEPS: u32 = 24;

// Counts

/// The instructions through which an exit's test is followed to a load, before any term is built.
pub(crate) const LOOK_AT_EXIT: usize = 4;
/// The exits without a solution that are examined for whether they can be taken at all.
pub(crate) const UNSOLVED_EXITS: usize = 4;
/// The exits that may or may not be taken, past which their combination is of no use.
pub(crate) const UNCERTAIN_EXITS: usize = 8;
/// The iterations that are run of a loop whose state is all constant, and that state's values.
pub(crate) const SIMULATED_ITERATIONS: u32 = 300;
pub(crate) const SIMULATED_VALUES: usize = 8;
/// The back edges, and the tests, that are tried for a ranking function.
pub(crate) const RANKING_CANDIDATES: usize = 6;

/// The instructions that are searched for a walk through an object, and the steps to its base.
pub(crate) const WALKING_INSTS: usize = 64;
pub(crate) const STEPS_TO_OBJECT: usize = 6;

/// How often a gap is taken to shrink by its ratio, before that ratio is found too slow.
pub(crate) const CONTRACTIONS: u32 = 512;

// Closed forms

/// How often a loop's iterations are split, one split within another.
pub(crate) const PHASES: u32 = 4;
/// The phases that one question may look at in all.
pub(crate) const PHASE_FUEL: u32 = 24;
/// The conditions that are tried for each split, and the exits of a loop that is counted so.
pub(crate) const SPLIT_CONDITIONS: usize = 2;
pub(crate) const SPLIT_EXITS: usize = 4;
/// The longest period whose residues are summed one by one.
pub(crate) const RESIDUES: u32 = 16;

// Evolution through all loops

/// The loops through which one term is evolved.
pub(crate) const LOOPS_OF_TERM: usize = 12;
/// Those of them that have been left, so that their exit values go into the term.
pub(crate) const LEFT_LOOPS: usize = 3;
/// The exits among which the one that leads to a block is sought.
pub(crate) const EXITS_TO_BLOCK: usize = 16;

/// A limit on work that the analysis has reached. The loop may well have a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The exit's condition has too many parts, or nests them too deep.
    Nesting,
    /// The tested variable depends on too many others.
    Dependencies,
    /// The tested variable is a polynomial of too high an order.
    Order,
    /// The tested variable is advanced by too large a nest of inner loops.
    InnerNest,
    /// Too many exits may or may not be taken.
    UncertainExits,
    /// The loop's state is all constant, but it ran for too long.
    Iterations,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nesting => write!(f, "{NESTING} parts or levels in a condition"),
            Self::Dependencies => write!(f, "{DEPENDENCIES} variables that another depends on"),
            Self::Order => write!(f, "order {ORDER} for a polynomial"),
            Self::InnerNest => write!(f, "{INNER_NEST} inner loops that advance a variable"),
            Self::UncertainExits => write!(f, "{UNCERTAIN_EXITS} exits that may not be taken"),
            Self::Iterations => write!(f, "{SIMULATED_ITERATIONS} iterations run one by one"),
        }
    }
}
