//! Names for what passes add.

/// A name for something made from a named thing. What has only a number passes none on.
pub fn derived_name(name: Option<&str>, suffix: &str) -> Option<String> {
    let name = name.filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))?;
    let stem = name.strip_suffix(suffix).and_then(|stem| stem.strip_suffix('.'));
    Some(format!("{}.{suffix}", stem.unwrap_or(name)))
}
