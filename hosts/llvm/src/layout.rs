//! The target's data layout: sizes, alignments and byte order.

use crate::lexer::decimal;
use crate::limits;

#[derive(Clone, Copy, Debug)]
pub(crate) struct PointerLayout {
    space: u32,
    pub(crate) bits: u32,
    pub(crate) index_bits: u32,
    pub(crate) align: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct DataLayout {
    pub(crate) big_endian: bool,
    pub(crate) native_widths: Vec<u32>,
    pub(crate) aggregate_align: u64,
    pub(crate) is_guess: bool,
    /// That of space 0 comes first.
    pointers: Vec<PointerLayout>,
    pub(crate) non_integral: Vec<u32>,
    /// The kind (`i`, `f` or `v`), the width in bits and the alignment in bytes; sorted, with the
    /// integers first.
    aligns: Vec<(u8, u64, u64)>,
    /// The alignments of the integers of up to 64 bits, which every access asks for.
    int_aligns: [u32; 65],
}

impl DataLayout {
    /// Reads a layout string, over LLVM's defaults.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut layout = Self {
            big_endian: false,
            native_widths: Vec::new(),
            aggregate_align: 1,
            is_guess: false,
            pointers: vec![PointerLayout { space: 0, bits: 64, index_bits: 64, align: 8 }],
            non_integral: Vec::new(),
            aligns: vec![(b'i', 8, 1), (b'i', 16, 2), (b'i', 32, 4), (b'i', 64, 4)],
            int_aligns: [0; _],
        };
        for (count, part) in text.split(|&byte| byte == b'-').enumerate() {
            layout.apply(part).filter(|()| count < limits::LAYOUT_PARTS)?;
        }
        layout.aligns.sort_unstable_by_key(|&(kind, bits, _)| (kind != b'i', bits));
        layout.int_aligns = std::array::from_fn(|bits| layout.find_int_align(bits as u64) as u32);
        if layout.native_widths.is_empty() {
            let widest = layout.pointer(0).bits.max(8);
            layout.native_widths.extend([8, 16, 32, 64].iter().filter(|&&bits| bits <= widest));
        }
        Some(layout)
    }

    /// The layout for a module that has a triple and no layout, for which LLVM too asks the target.
    /// For a target that is not listed it is LLVM's default, and a guess.
    pub(crate) fn implied_by(triple: &str) -> Option<Self> {
        let text = implied_text(triple);
        let whole = [text.unwrap_or_default(), implied_spaces(triple)].join("-");
        let layout = Self::parse(whole.as_bytes())?;
        Some(Self { is_guess: text.is_none(), ..layout })
    }

    fn apply(&mut self, part: &[u8]) -> Option<()> {
        let numbers = |text: &[u8]| -> Option<Vec<u32>> {
            let number = |field: &[u8]| match field {
                [] => Some(0),
                _ => decimal(field).filter(|&number| number < 1 << 24).map(|number| number as u32),
            };
            text.splitn(limits::LAYOUT_PARTS, |&byte| byte == b':').map(number).collect()
        };
        let bytes = |bits: u32| u64::from(bits / 8).max(1);
        match part {
            b"e" | b"E" => self.big_endian = part == b"E",
            [b'n', b'i', b':', spaces @ ..] => self.non_integral.extend(numbers(spaces)?),
            [b'n', b'0'..=b'9', ..] => self.native_widths = numbers(&part[1..])?,
            [b'a', rest @ ..] => self.aggregate_align = bytes(*numbers(rest)?.get(1)?),
            [kind @ (b'i' | b'f' | b'v'), rest @ ..] => {
                let [bits, align, ..] = numbers(rest)?[..] else { return None };
                self.aligns.retain(|entry| (entry.0, entry.1) != (*kind, bits.into()));
                self.aligns.push((*kind, bits.into(), bytes(align)));
            }
            [b'p', rest @ ..] => {
                let letters = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                let fields = numbers(&rest[letters..])?;
                let [space, bits @ (1..), align, ..] = fields[..] else { return None };
                let index_bits = fields.get(4).copied().unwrap_or(bits);
                let pointer = PointerLayout { space, bits, index_bits, align: bytes(align) };
                if space == 0 {
                    self.pointers[0] = pointer
                } else {
                    self.pointers.push(pointer)
                }
                self.non_integral.extend((letters > 0).then_some(space));
            }
            _ => {}
        }
        self.native_widths.iter().all(|&bits| bits > 0).then_some(())
    }

    #[inline]
    pub(crate) fn pointer(&self, space: u32) -> PointerLayout {
        *self.pointers.iter().find(|pointer| pointer.space == space).unwrap_or(&self.pointers[0])
    }

    /// Whether a pointer's address is a stable integer.
    pub(crate) fn is_integral(&self, space: u32) -> bool {
        !self.non_integral.contains(&space)
    }

    #[inline]
    pub(crate) fn int_align(&self, bits: u32) -> u64 {
        let known = self.int_aligns.get(bits as usize);
        known.map_or_else(|| self.find_int_align(bits.into()), |&align| align.into())
    }

    /// An integer is aligned like the next wider one that is listed, or else like the widest.
    fn find_int_align(&self, bits: u64) -> u64 {
        let ints = || self.aligns.iter().take_while(|entry| entry.0 == b'i');
        ints().find(|entry| entry.1 >= bits).or_else(|| ints().last()).map_or(1, |entry| entry.2)
    }

    /// A float (`f`) or vector (`v`) that is not listed is aligned to its size.
    pub(crate) fn natural_align(&self, kind: u8, bits: u64) -> u64 {
        let listed = self.aligns.iter().find(|entry| (entry.0, entry.1) == (kind, bits));
        listed.map_or_else(|| bits.div_ceil(8).next_power_of_two(), |entry| entry.2)
    }
}

fn implied_text(triple: &str) -> Option<&'static str> {
    let (arch, system) = triple.split_once('-').unwrap_or((triple, ""));
    let is_any = |names: &[&str]| names.iter().any(|name| system.contains(name));
    let is_arm = (arch.starts_with("arm") || arch.starts_with("thumb")) && !arch.contains("64");
    let is_plain = is_any(&["linux", "none", "freebsd"]) || system.is_empty();
    Some(match arch {
        _ if is_any(&["x32", "ilp32", "abin32", "emscripten", "nacl", "lv2"]) => return None,
        "" | "unknown" => "",
        "x86_64" | "x86_64h" | "amd64" => "i64:64-i128:128-n8:16:32:64",
        "aarch64" | "arm64" | "arm64e" | "arm64ec" | "riscv64" | "powerpc64le" | "mips64el"
        | "wasm64" | "loongarch64" => "i64:64-i128:128-n32:64",
        "powerpc64" | "aarch64_be" | "mips64" | "sparcv9" if is_plain => "E-i64:64-i128:128-n32:64",
        "s390x" if is_plain => "E-i64:64-f128:64-v128:64-n32:64",
        "i386" | "i486" | "i586" | "i686" if is_any(&["msvc"]) => "p:32:32-i64:64-i128:128",
        "i386" | "i486" | "i586" | "i686" if is_plain => "p:32:32-i128:128-f64:32-f80:32",
        "wasm32" => "p:32:32-i64:64-i128:128-n32:64",
        "powerpc" | "mips" if is_plain => "E-p:32:32-i64:64-n32",
        "riscv32" | "mipsel" => "p:32:32-i64:64-n32",
        _ if is_arm && is_plain && !arch.contains("eb") => "p:32:32-i64:64-v128:64-n32",
        _ => return None,
    })
}

/// The address spaces of a listed target whose pointers are unlike those of space 0.
fn implied_spaces(triple: &str) -> &'static str {
    let is_any = |names: &[&str]| names.iter().any(|name| triple.starts_with(name));
    if is_any(&["x86_64", "amd64", "i386", "i486", "i586", "i686", "aarch64", "arm64"]) {
        "p270:32:32-p271:32:32-p272:64:64"
    } else if is_any(&["wasm"]) {
        "p10:8:8-p20:8:8-ni:1:10:20"
    } else {
        ""
    }
}
