//! The devices that the driver gives this process.

use std::ffi::{CStr, c_int};

use hwid_core::{Arch, PciAddress, RuntimeAnswer, TargetFacts, TargetList, Uuid, WorkgroupLimits};

use crate::driver::{LoadedDriver, call, no_device};
use crate::sys::{self, CUdevice};
use crate::{Architecture, DeviceInfo, Error, ErrorKind};

/// A GPU, or a MIG slice of one.
#[derive(Clone, Copy, Debug)]
pub struct DeviceHandle {
    pub(crate) driver: &'static LoadedDriver,
    pub(crate) handle: CUdevice,
}

/// The devices in CUDA's own order, which follows `CUDA_VISIBLE_DEVICES`. There is at least one.
///
/// This starts the driver in your process, but makes no context.
///
/// # Errors
///
/// [`ErrorKind::NoDriver`], [`ErrorKind::NoDevice`], [`ErrorKind::DoesNotStart`], or
/// [`ErrorKind::Driver`] if it is too old.
pub fn devices() -> Result<Vec<DeviceHandle>, Error> {
    let driver = LoadedDriver::get()?;
    let (mut count, mut devices) = (0, Vec::new());
    // SAFETY: it writes one integer.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    for ordinal in 0..count {
        let mut handle = 0;
        // SAFETY: it writes one handle.
        unsafe { call!(driver, cuDeviceGet(&mut handle, ordinal)) }?;
        devices.push(DeviceHandle { driver, handle });
    }
    if devices.is_empty() { Err(no_device()) } else { Ok(devices) }
}

/// The target of each of [`devices`], or else why there are none. It never fails.
///
/// Give it to `gpu-probe` as the source `cuda`, and it settles which GPUs a job gets.
pub fn survey() -> TargetList {
    let error = match list() {
        Ok(survey) => return survey,
        Err(error) => error,
    };
    let mut survey = TargetList::default();
    survey.failed = matches!(error.kind(), ErrorKind::Driver | ErrorKind::DoesNotStart);
    survey.runtime = match error.kind() {
        ErrorKind::NoDevice => Some(RuntimeAnswer::Listed),
        ErrorKind::DoesNotStart => Some(RuntimeAnswer::DoesNotStart),
        _ => None,
    };
    survey.detail = Some(error.to_string());
    survey
}

fn list() -> Result<TargetList, Error> {
    let mut survey = TargetList::default();
    survey.runtime = Some(RuntimeAnswer::Listed);
    for device in devices()? {
        let info = device.info()?;
        let mut facts = TargetFacts::with_memory(info.memory_bytes);
        facts.arch = Some(Arch::Sm(info.architecture.number()));
        facts.is_slice = info.is_slice;
        facts.is_prohibited = device
            .attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
            .is_ok_and(|mode| mode == sys::CU_COMPUTEMODE_PROHIBITED);
        survey.targets.push(info.target());
        survey.facts.push(facts);
    }
    Ok(survey)
}

impl DeviceHandle {
    /// What the driver says of it.
    ///
    /// # Errors
    ///
    /// If the driver does not answer.
    pub fn info(&self) -> Result<DeviceInfo, Error> {
        let Self { driver, handle } = *self;
        let (mut name, mut memory_bytes) = ([0u8; 256], 0);
        let (mut card_uuid, mut uuid) = ([0; 16], [0; 16]);
        // SAFETY: each writes no more than its place holds, and the name's last byte stays 0.
        unsafe {
            call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), 255, handle))?;
            call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, handle))?;
            call!(driver, cuDeviceGetUuid(&mut card_uuid, handle))?;
            call!(driver, cuDeviceGetUuid_v2(&mut uuid, handle))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        let is_integrated = self.attribute(sys::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0;
        Ok(DeviceInfo {
            // Only the second version of the call gives a slice a UUID of its own.
            is_slice: uuid != card_uuid || name.contains(" MIG "),
            name: name.trim().into(),
            uuid: Uuid::from_bytes(uuid),
            // A system on a chip makes up an address.
            pci_address: if is_integrated { None } else { self.pci_address()? },
            architecture: Architecture::new(
                self.attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                self.attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            is_integrated,
            multiprocessors: self.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            warp_size: self.attribute(sys::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            l2_bytes: self.attribute(sys::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            memory_bytes: memory_bytes as u64,
            limits: self.limits()?,
            driver_version: driver.version,
        })
    }

    fn limits(&self) -> Result<WorkgroupLimits, Error> {
        let block = [
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ];
        let grid = [
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ];
        let threads = self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let shared = self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(WorkgroupLimits::new(block, threads).with_max_grid(grid).with_max_memory(shared))
    }

    fn pci_address(&self) -> Result<Option<PciAddress>, Error> {
        let domain = self.attribute(sys::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?;
        let bus = self.attribute(sys::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?;
        // Despite its name, this is the slot on the bus.
        let slot = self.attribute(sys::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?;
        Ok(format!("{domain:04x}:{bus:02x}:{slot:02x}.0").parse().ok())
    }

    fn attribute(&self, which: c_int) -> Result<u32, Error> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(self.driver, cuDeviceGetAttribute(&mut value, which, self.handle)) }?;
        Ok(value.cast_unsigned())
    }
}
