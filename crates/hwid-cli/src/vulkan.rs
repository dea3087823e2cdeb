//! A fact that wgpu does not pass on, asked of Vulkan itself.
#![allow(unsafe_code)]

/// The bytes of the adapter's largest heap of its own memory. `None` unless it is Vulkan's.
#[cfg(any(windows, target_os = "linux"))]
pub(crate) fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: no handle is destroyed or kept, and the query only reads.
    let memory = unsafe {
        let raw = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        let instance = raw.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let heaps = memory.memory_heaps.iter().take(memory.memory_heap_count as usize);
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

#[cfg(not(any(windows, target_os = "linux")))]
pub(crate) fn memory_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}
