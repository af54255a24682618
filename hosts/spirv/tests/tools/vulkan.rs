//! Runs compute shaders on lavapipe, with the bindings of `shaders/prelude.glsl`.
#![expect(unsafe_code, reason = "every call of Vulkan is unsafe")]

use std::sync::{LazyLock, Mutex};

use ash::vk;

/// The size of each buffer.
pub(crate) const WORDS: usize = 1 << 16;
pub(crate) const WORKGROUP_SIZE: usize = 16;
/// The value of specialisation constant 0, which is not its default.
pub(crate) const SPECIAL: u32 = 5;
/// The push constants.
const PUSHED: [u32; 2] = [6, 0x9e37_79b9];
const KINDS: [vk::DescriptorType; 3] = [
    vk::DescriptorType::STORAGE_BUFFER,
    vk::DescriptorType::STORAGE_BUFFER,
    vk::DescriptorType::UNIFORM_BUFFER,
];
const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The device and all that is bound. It lives as long as the process.
struct Lavapipe {
    _library: ash::Entry,
    device: ash::Device,
    memories: [vk::DeviceMemory; 3],
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    commands: vk::CommandBuffer,
}

static LAVAPIPE: LazyLock<Mutex<Lavapipe>> =
    LazyLock::new(|| Mutex::new(unsafe { Lavapipe::new() }.expect("cannot start lavapipe")));

/// Runs a valid module's `main`. Bindings 1 and 2 hold `inputs`; binding 0 starts as zeros, and is
/// returned.
pub(crate) fn run(module: &[u8], inputs: &[u32], workgroups: usize) -> Vec<u32> {
    let code = ash::util::read_spv(&mut std::io::Cursor::new(module)).unwrap();
    // SAFETY: the lock gives this thread the queue, the command buffer and the memory.
    unsafe { LAVAPIPE.lock().unwrap().run(&code, inputs, workgroups as u32) }.unwrap()
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

impl Lavapipe {
    unsafe fn new() -> Result<Self> {
        unsafe {
            let library = ash::Entry::load()?;
            let device = open_device(&library)?;
            let bindings = [0, 1, 2].map(|index| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(index as u32);
                binding.descriptor_type(KINDS[index]).descriptor_count(1).stage_flags(COMPUTE)
            });
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None)?];
            let pushed = [vk::PushConstantRange::default().stage_flags(COMPUTE).size(8)];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let layout =
                device.create_pipeline_layout(&info.push_constant_ranges(&pushed), None)?;

            let sizes = KINDS.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 });
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            let set = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?[0];
            let memories = [bind(&device, set, 0)?, bind(&device, set, 1)?, bind(&device, set, 2)?];

            let reusable = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
            let info = vk::CommandPoolCreateInfo::default().flags(reusable);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            Ok(Self { _library: library, device, memories, layout, set, commands })
        }
    }

    unsafe fn run(&self, code: &[u32], inputs: &[u32], workgroups: u32) -> Result<Vec<u32>> {
        let Self { device, layout, commands, .. } = self;
        unsafe {
            self.with_words(0, |words| words.fill(0))?;
            for binding in [1, 2] {
                self.with_words(binding, |words| words[..inputs.len()].copy_from_slice(inputs))?;
            }
            let pipeline = self.pipeline(code)?;
            let point = vk::PipelineBindPoint::COMPUTE;
            device.begin_command_buffer(*commands, &Default::default())?;
            device.cmd_bind_pipeline(*commands, point, pipeline);
            device.cmd_bind_descriptor_sets(*commands, point, *layout, 0, &[self.set], &[]);
            let pushed = PUSHED.map(u32::to_ne_bytes);
            device.cmd_push_constants(*commands, *layout, COMPUTE, 0, pushed.as_flattened());
            device.cmd_dispatch(*commands, workgroups, 1, 1);
            device.end_command_buffer(*commands)?;
            let submit = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(commands));
            device.queue_submit(device.get_device_queue(0, 0), &[submit], vk::Fence::null())?;
            device.device_wait_idle()?;
            device.destroy_pipeline(pipeline, None);
            self.with_words(0, |words| words.to_vec())
        }
    }

    unsafe fn pipeline(&self, code: &[u32]) -> Result<vk::Pipeline> {
        let (entries, data) =
            ([vk::SpecializationMapEntry::default().size(4)], SPECIAL.to_ne_bytes());
        let special = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(code);
            let module = self.device.create_shader_module(&info, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).module(module);
            let stage = stage.name(c"main").specialization_info(&special);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            let made =
                self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            self.device.destroy_shader_module(module, None);
            Ok(made.map_err(|(_, error)| error)?[0])
        }
    }

    unsafe fn with_words<T>(
        &self,
        binding: usize,
        access: impl FnOnce(&mut [u32]) -> T,
    ) -> Result<T> {
        let memory = self.memories[binding];
        unsafe {
            let start = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let result = access(std::slice::from_raw_parts_mut(start.cast(), WORDS));
            self.device.unmap_memory(memory);
            Ok(result)
        }
    }
}

/// Lavapipe has one queue family, and one type of memory, which is coherent with the host.
unsafe fn open_device(library: &ash::Entry) -> Result<ash::Device> {
    unsafe {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = library.create_instance(&info, None)?;
        let is_lavapipe = |&device: &vk::PhysicalDevice| {
            let properties = instance.get_physical_device_properties(device);
            properties
                .device_name_as_c_str()
                .is_ok_and(|name| name.to_bytes().starts_with(b"llvmpipe"))
        };
        let physical = instance.enumerate_physical_devices()?.into_iter().find(is_lavapipe);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let features = vk::PhysicalDeviceFeatures::default().shader_int16(true).shader_int64(true);
        let mut newer = vk::PhysicalDeviceVulkan12Features::default().shader_int8(true);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let info = info.enabled_features(&features).push_next(&mut newer);
        Ok(instance.create_device(physical.ok_or("it is not installed")?, &info, None)?)
    }
}

unsafe fn bind(
    device: &ash::Device,
    set: vk::DescriptorSet,
    binding: usize,
) -> Result<vk::DeviceMemory> {
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
    let size = 4 * WORDS as u64;
    let range = if KINDS[binding] == vk::DescriptorType::UNIFORM_BUFFER { 1024 } else { size };
    unsafe {
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let buffer = device.create_buffer(&info, None)?;
        let needed = device.get_buffer_memory_requirements(buffer).size;
        let memory = device
            .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needed), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range }];
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding as u32);
        device.update_descriptor_sets(
            &[write.descriptor_type(KINDS[binding]).buffer_info(&buffers)],
            &[],
        );
        Ok(memory)
    }
}
