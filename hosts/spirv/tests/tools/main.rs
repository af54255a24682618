//! Tests that need glslangValidator, SPIRV-Tools and lavapipe. On Debian:
//! `apt-get install glslang-tools spirv-tools mesa-vulkan-drivers libvulkan1`.

mod annotations;
mod arithmetic;
mod debug;
mod debugger;
mod edits;
mod loops;
mod order;
mod passes;
mod programs;
mod promises;
mod random;
mod shaders;
mod vulkan;
