//! Names what a user has given in the place of LLVM text.

use super::skim::first_byte;
use crate::error::{Error, Result, quote};
use crate::lexer::{Lexer, Token};
use crate::limits;

/// How files start that gzip, xz, zstd, bzip2 and zip have written.
const COMPRESSED: [&[u8]; 5] =
    [b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh", b"PK\x03\x04"];

/// Refuses what can be told without reading a token.
pub(super) fn check_format(text: &[u8]) -> Result<()> {
    let (cause, remedy) = match text {
        _ if text.len() > limits::MODULE_BYTES => {
            ("the module is larger than 2 GiB", "split it with `llvm-split`")
        }
        [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..] => (
            "this is LLVM bitcode, not text",
            "convert it with `llvm-dis`, or compile with `-S -emit-llvm`",
        ),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..] => {
            ("the file is in UTF-16", "save it as UTF-8")
        }
        _ if text[first_byte(text)..].trim_ascii().is_empty() => {
            ("the file is empty", "write LLVM IR to it, as `clang -S -emit-llvm` does")
        }
        _ if COMPRESSED.iter().any(|magic| text.starts_with(magic)) => {
            ("the file is compressed", "unpack it first")
        }
        _ if text.starts_with(b"\x7fELF")
            || text.starts_with(b"!<arch>")
            || text.iter().take(8).any(|&byte| byte == 0) =>
        {
            ("this is a binary file, not LLVM IR", "compile the program with `-S -emit-llvm`")
        }
        // A comment would then swallow the rest of the file.
        _ if !text.trim_ascii().contains(&b'\n') && text.trim_ascii().contains(&b'\r') => {
            ("the lines end in a carriage return alone", "save the file with LF or CRLF line ends")
        }
        _ => return Ok(()),
    };
    Err(Error::new(0..0, cause, remedy))
}

/// The error for a token that can start nothing at the top level.
pub(super) fn not_an_item(lexer: &Lexer<'_>) -> Error {
    const C_WORDS: &str = "int void static typedef struct unsigned long char float double const \
        extern namespace using class template inline enum short size_t";
    const RUST_WORDS: &str = "fn pub use mod impl trait unsafe";
    if lexer.previous_end > first_byte(lexer.text) {
        return lexer.expected("a definition or a declaration");
    }
    let is_among = |words: &str| words.split(' ').any(|word| word.as_bytes() == lexer.word());
    let rest = &lexer.text[lexer.start()..];
    if is_among(RUST_WORDS) || [&b"#["[..], b"#![", b"//!"].iter().any(|&s| rest.starts_with(s)) {
        let remedy = "compile it first: `rustc -O --emit=llvm-ir FILE.rs`";
        return lexer.error("this looks like Rust source, not LLVM IR", remedy);
    }
    if rest.starts_with(b"#version") {
        let remedy = "compile it to SPIR-V first: `glslangValidator -V FILE`";
        return lexer.error("this looks like GLSL source, not LLVM IR", remedy);
    }
    if is_among(C_WORDS) || matches!(lexer.token(), Token::Hash | Token::Mark(b'/' | b'#')) {
        let remedy = "compile it first: `clang -O1 -S -emit-llvm FILE.c`";
        return lexer.error("this looks like C or C++ source, not LLVM IR", remedy);
    }
    let remedy = "give the text that `clang -S -emit-llvm` or `rustc --emit=llvm-ir` writes";
    lexer.error(format!("this is not LLVM IR: it starts with {}", quote(lexer.bytes())), remedy)
}
