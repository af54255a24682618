//! chrec for SPIR-V binaries.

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
/// assert!(chrec::spirv::is_spirv(&optimized) && optimized != shader);
/// # Ok::<(), chrec::spirv::Error>(())
/// ```
pub fn optimize(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    optimize_with(bytes, &Pipeline::for_spirv(), &mut Remarks::default())
}

/// Like [`optimize`], with your choice of passes. A function that is past a limit, or that has no
/// valid form after the passes, stays as it was. The latter gets a remark from the pass `write`.
///
/// # Errors
///
/// If the module is malformed.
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
            let message = || format!("left @{} as it was: {error}", func.name());
            remarks.note("write", &func, func.entry(), message);
        }
    }
    Ok(writer.finish())
}
