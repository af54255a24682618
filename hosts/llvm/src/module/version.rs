//! Tells from a module's syntax which LLVM can read it.

use super::Module;
use super::search::find_in_code;

/// Syntax, and the first version that has it; newest first.
const EVIDENCE: [(&str, u64); 11] = [
    ("captures(", 21),
    ("samesign ", 20),
    ("inbounds nuw ", 19),
    ("getelementptr nuw ", 19),
    ("nusw ", 19),
    ("trunc nuw ", 19),
    ("trunc nsw ", 19),
    ("#dbg_", 19),
    ("range(i", 19),
    ("nneg ", 18),
    ("disjoint ", 18),
];

impl Module<'_> {
    /// The oldest major version of LLVM that can have written the module.
    pub(crate) fn version(&self) -> u64 {
        *self.version.get_or_init(|| {
            let named = self.clang_version().unwrap_or(0);
            let mut newer = EVIDENCE.iter().take_while(|evidence| evidence.1 > named);
            let found = newer.find(|evidence| find_in_code(self.text, evidence.0).next().is_some());
            found.map_or(named, |evidence| evidence.1)
        })
    }
}
