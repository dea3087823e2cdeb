//! `profile` and `opencl`. They load drivers, so they ask them in a child process.

use anyhow::{Context, Result, bail};
use forge_profile::{HardwareProfile, wgpu31};
use hwid_core::TopologyHash;
use hwid_process::worker::{self, AwakeClock, Child, Launcher};
use opencl_info::{OpenCLDeviceInfo, Platform, Platforms};
use serde::{Deserialize, Serialize};

use crate::args::{DeviceArgs, WaitArgs};
use crate::output::Output;
use crate::render;

const ROLE: &str = "drivers";

#[derive(Serialize, Deserialize)]
enum Request {
    Adapter { selector: Option<String> },
    Platforms,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Adapter(Adapter),
    Platforms(Platforms),
    Failed(String),
}

/// The chosen wgpu adapter.
#[derive(Serialize, Deserialize)]
struct Adapter {
    profile: HardwareProfile,
    index: usize,
    adapter_count: usize,
    warning: Option<String>,
}

#[derive(Serialize)]
struct ProfileJson<'a> {
    profile: &'a HardwareProfile,
    topology_hash: TopologyHash,
}

/// [`Platforms`], with the hash of each device.
#[derive(Serialize)]
struct PlatformsJson<'a> {
    platforms: Vec<PlatformJson<'a>>,
    detail: &'a Option<String>,
    failed: bool,
}

#[derive(Serialize)]
struct PlatformJson<'a> {
    name: &'a Option<String>,
    vendor: &'a Option<String>,
    version: &'a Option<String>,
    devices: Vec<DeviceJson<'a>>,
    problems: &'a [String],
}

#[derive(Serialize)]
struct DeviceJson<'a> {
    #[serde(flatten)]
    info: &'a OpenCLDeviceInfo,
    topology_hash: TopologyHash,
}

impl<'a> PlatformJson<'a> {
    fn new(platform: &'a Platform) -> Self {
        let Platform { name, vendor, version, devices, problems, .. } = platform;
        let with_hash =
            |info: &'a OpenCLDeviceInfo| DeviceJson { info, topology_hash: info.topology_hash() };
        Self { name, vendor, version, devices: devices.iter().map(with_hash).collect(), problems }
    }
}

pub(super) fn profile(device: &DeviceArgs, wait: &WaitArgs, output: Output) -> Result<()> {
    ask_and_print(&Request::Adapter { selector: device.device.clone() }, wait, output)
}

pub(super) fn opencl(wait: &WaitArgs, output: Output) -> Result<()> {
    ask_and_print(&Request::Platforms, wait, output)
}

fn ask_and_print(request: &Request, wait: &WaitArgs, output: Output) -> Result<()> {
    let mut child = Child::start(&Launcher::default(), ROLE)?;
    match child.call(request, wait.timeout(), &AwakeClock::default()).context("the worker")? {
        Reply::Adapter(adapter) => print_adapter(&adapter, output),
        Reply::Platforms(found) => print_platforms(&found, output),
        Reply::Failed(cause) => bail!(cause),
    }
}

fn print_adapter(adapter: &Adapter, output: Output) -> Result<()> {
    let Adapter { profile, index, adapter_count, warning } = adapter;
    let target = profile.target()?;
    if let Some(warning) = warning {
        output.note(&format!("warning: {warning}"));
    }
    output.note_software(&target);
    let json = ProfileJson { profile, topology_hash: target.topology_hash };
    output.result(&json, || render::profile(profile, &target, *index, *adapter_count))
}

fn print_platforms(found: &Platforms, output: Output) -> Result<()> {
    let json = PlatformsJson {
        platforms: found.platforms.iter().map(PlatformJson::new).collect(),
        detail: &found.detail,
        failed: found.failed,
    };
    output.result(&json, || render::platforms(found))
}

/// In a child that was started by [`ask_and_print`], this never returns.
pub(crate) fn serve_if_child() {
    worker::serve(ROLE, |request: Request| {
        worker::announce("loading the drivers");
        match request {
            Request::Platforms => Reply::Platforms(opencl_info::platforms()),
            Request::Adapter { selector } => match choose_adapter(selector.as_deref()) {
                Ok(adapter) => Reply::Adapter(adapter),
                Err(error) => Reply::Failed(format!("{error:#}")),
            },
        }
    });
}

fn choose_adapter(selector: Option<&str>) -> Result<Adapter> {
    let adapters = wgpu31::adapters();
    let survey = wgpu31::survey(&adapters);
    let index = tuner_spec::choose_device(&survey, "wgpu", selector)?;
    Ok(Adapter {
        profile: wgpu31::profile(&adapters[index]),
        index,
        adapter_count: adapters.len(),
        warning: if survey.failed { survey.detail } else { None },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::to_value;

    use super::*;

    /// The compiler cannot tell of a new field, because the types are not exhaustive.
    #[test]
    fn the_json_of_platforms_has_every_field_of_the_library() {
        let platform = Platform::default();
        assert_eq!(to_value(PlatformJson::new(&platform)).unwrap(), to_value(&platform).unwrap());

        let ours = PlatformsJson { platforms: Vec::new(), detail: &None, failed: false };
        assert_eq!(to_value(ours).unwrap(), to_value(Platforms::default()).unwrap());
    }
}
