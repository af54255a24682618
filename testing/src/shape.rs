//! What a random program is made from.

/// The decisions of one statement; the first is its kind. Any bytes are valid.
pub(crate) type Statement = [u8; 96];

/// A loop over memory that a library routine could replace. About half come with a flaw that
/// forbids it: a gap, a condition, an early exit, a second store, an overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Idiom {
    /// `a[i] = x`, as `memset` does.
    Fill,
    /// `a[i] = b[i]`, as `memcpy` and `memmove` do.
    Copy,
    /// `if (a[i] == x) break`, as `memchr` and `strlen` do.
    Search,
    /// `if (a[i] != b[i]) break`, as `memcmp` does.
    Compare,
    /// `sum += a[i]`.
    Sum,
}

impl Idiom {
    /// Every idiom.
    pub const ALL: &[Self] = &[Self::Fill, Self::Copy, Self::Search, Self::Compare, Self::Sum];
}

/// What random programs may contain. Start from the default, which has everything.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The widths of integers: at least one, each 2 or more. The first is that of the parameters
    /// and of most values. Memory adds 8, 16, 32 and 64.
    pub widths: Vec<u32>,
    /// How many integer parameters there are, at least one.
    pub parameters: usize,
    /// How deep loops nest.
    pub depth: usize,
    /// The most statements. A loop's head counts as one, with its test and its recurrences.
    pub statements: usize,
    /// Poison flags, assumptions, `mustprogress`, and divisions and shifts that may be undefined.
    pub promises: bool,
    /// Undef, poison constants, freeze, and parameters that may be undefined.
    pub undef: bool,
    /// Pointers, and loads and stores, some of which have alias tags or reuse a buffer at another type.
    pub memory: bool,
    /// Loads and stores whose address is an integer, if there is memory.
    pub integer_addresses: bool,
    /// Calls, volatile accesses and a pinned register.
    pub calls: bool,
    /// Fences, atomic accesses, locks, and local objects that are published, if there is memory.
    pub threads: bool,
    /// Range checks and divisions that trap.
    pub traps: bool,
    /// Cycles with two entries.
    pub irreducible: bool,
    /// Nothing but short loops over a buffer that is shared with other threads or reused at another
    /// type, if there is memory. By default these are one kind of statement among many.
    pub only_kernels: bool,
    /// The idioms that loops may be, rising or falling, if there is memory.
    pub idioms: Vec<Idiom>,
    /// Nothing but such loops. By default they are one kind of statement among many.
    pub only_idioms: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            widths: vec![4, 6, 8],
            parameters: 2,
            depth: 3,
            statements: 12,
            promises: true,
            undef: true,
            memory: true,
            integer_addresses: true,
            calls: true,
            threads: true,
            traps: true,
            irreducible: true,
            only_kernels: false,
            idioms: Idiom::ALL.to_vec(),
            only_idioms: false,
        }
    }
}

impl Shape {
    /// Programs on integers alone, with no memory, calls or traps.
    pub fn arithmetic() -> Self {
        Self { memory: false, calls: false, threads: false, traps: false, ..Self::default() }
    }

    /// Small programs that tempt a pass to reorder accesses across synchronisation, or across a
    /// change of type.
    pub fn memory_order() -> Self {
        Self { only_kernels: true, statements: 2, ..Self::default() }
    }

    /// Small programs whose loops are all among these idioms, or just miss them.
    pub fn of_idioms(idioms: &[Idiom]) -> Self {
        Self { idioms: idioms.to_vec(), only_idioms: true, statements: 2, ..Self::default() }
    }

    /// Statements that bind `shape` to this one.
    pub(crate) fn to_rust(&self) -> String {
        let (default, mut lines) = (Self::default(), String::new());
        macro_rules! fields {
            ($($plain:ident)*) => {
                let Self { widths, idioms, $($plain),* } = self;
                $(if *$plain != default.$plain {
                    lines += &format!("\nshape.{} = {};", stringify!($plain), $plain);
                })*
                if *widths != default.widths {
                    lines += &format!("\nshape.widths = vec!{widths:?};");
                }
                if *idioms != default.idioms {
                    let paths: Vec<_> = idioms.iter().map(|it| format!("chrec::testing::Idiom::{it:?}")).collect();
                    lines += &format!("\nshape.idioms = vec![{}];", paths.join(", "));
                }
            };
        }
        fields!(parameters depth statements promises undef memory integer_addresses calls threads
            traps irreducible only_kernels only_idioms);
        let binding = if lines.is_empty() { "shape" } else { "mut shape" };
        format!("let {binding} = chrec::testing::Shape::default();{lines}")
    }

    /// This shape with other [`widths`](Self::widths).
    pub fn with_widths(self, widths: &[u32]) -> Self {
        Self { widths: widths.to_vec(), ..self }
    }
}
