//! Reads, optimises and writes binary SPIR-V modules.
//!
//! | To | Use |
//! |---|---|
//! | optimise a module | [`optimize`], [`optimize_with`] |
//! | ask for counts, or run a pass of your own | [`Module::import`], then a [`Writer`] |
//! | describe structured loops in the module's ids | [`Module::loops`] |

pub use chrec_spirv::*;

use crate::{Pipeline, Remarks};

/// Runs the [best passes for SPIR-V](Pipeline::for_spirv) on a module. What they do not improve is
/// copied word for word.
///
/// # Errors
///
/// If the module is malformed.
///
/// ```
/// # let shader = include_bytes!("../examples/sum.spv");
/// let optimized: Vec<u8> = chrec::spirv::optimize(shader)?;
/// assert_ne!(optimized, shader);
/// # Ok::<(), chrec::spirv::Error>(())
/// ```
pub fn optimize(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    optimize_with(bytes, &Pipeline::for_spirv(), &mut Remarks::default())
}

/// Like [`optimize`], with your choice of passes. They see the functions that may have a loop. One
/// that is past a limit, or that has no valid form after the passes, stays as it was. The latter gets
/// a remark from the pass `write`.
///
/// # Errors
///
/// If the module is malformed.
///
/// ```
/// # let shader = include_bytes!("../examples/sum.spv");
/// let mut remarks = chrec::Remarks::enabled();
/// let optimized = chrec::spirv::optimize_with(shader, &"licm".parse()?, &mut remarks)?;
/// assert_ne!(optimized, shader);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn optimize_with(
    bytes: &[u8],
    pipeline: &Pipeline,
    remarks: &mut Remarks,
) -> Result<Vec<u8>, Error> {
    let module = Module::parse(bytes)?;
    let mut writer = module.writer();
    for definition in module.definitions().iter().filter(|known| known.may_have_cycle()) {
        let (mut func, source) = match module.import(definition) {
            Err(error) if error.kind() == ErrorKind::Unsupported => continue,
            imported => imported?,
        };
        if pipeline.run(&mut func, remarks)
            && let Err(error) = writer.replace(&func, &source)
        {
            let message = || format!("left @{} as it was: {}", func.name(), error.message());
            remarks.note("write", &func, func.entry(), message);
        }
    }
    Ok(writer.finish())
}
