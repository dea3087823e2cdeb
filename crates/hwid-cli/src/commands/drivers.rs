//! `profile` and `opencl`. They load drivers, so they do their work in a child process.

use anyhow::{Context, Result, anyhow};
use forge_profile::wgpu31;
use hwid_core::Target;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tuner_spec::process::{self, AwakeClock, Child, Launcher};

use crate::args::{DeviceArgs, WaitArgs};
use crate::output::Output;
use crate::render;

const ROLE: &str = "drivers";

#[derive(Serialize, Deserialize)]
struct Request {
    subject: Subject,
    /// Whether the parent's terminal wants colour.
    has_colour: bool,
}

#[derive(Serialize, Deserialize)]
enum Subject {
    Profile { device: Option<String> },
    OpenCl,
}

#[derive(Serialize, Deserialize)]
struct Description {
    json: Value,
    text: String,
    /// The one device that it is about.
    target: Option<Target>,
    warning: Option<String>,
}

pub(super) fn profile(device: &DeviceArgs, wait: &WaitArgs, output: Output) -> Result<()> {
    ask(Subject::Profile { device: device.device.clone() }, wait, output)
}

pub(super) fn opencl(wait: &WaitArgs, output: Output) -> Result<()> {
    ask(Subject::OpenCl, wait, output)
}

fn ask(subject: Subject, wait: &WaitArgs, output: Output) -> Result<()> {
    let request = Request { subject, has_colour: console::colors_enabled() };
    let mut child = Child::start(&Launcher::default(), ROLE)?;
    let reply: Result<Description, String> =
        child.call(&request, wait.timeout(), &AwakeClock::default()).context("the worker")?;
    let description = reply.map_err(|cause| anyhow!(cause))?;
    if let Some(warning) = &description.warning {
        output.note(&format!("warning: {warning}"));
    }
    if let Some(target) = &description.target {
        output.note_software(target);
    }
    output.result(&description.json, || description.text)
}

/// In a child that was started by [`ask`], this never returns.
pub(crate) fn serve_if_child() {
    process::serve(ROLE, |request: Request| {
        console::set_colors_enabled(request.has_colour);
        process::announce("loading the drivers");
        let description = match request.subject {
            Subject::Profile { device } => describe_adapter(device.as_deref()),
            Subject::OpenCl => describe_platforms(),
        };
        description.map_err(|error| format!("{error:#}"))
    });
}

fn describe_adapter(selector: Option<&str>) -> Result<Description> {
    let adapters = wgpu31::adapters();
    let survey = wgpu31::survey(&adapters);
    let index =
        tuner_spec::choose_device(&survey, "wgpu", selector).map_err(|cause| anyhow!(cause))?;
    let profile = wgpu31::profile(&adapters[index]);
    let target = profile.target()?;
    Ok(Description {
        json: json!({ "profile": profile, "topology_hash": target.topology_hash }),
        text: render::profile(&profile, &target, index, adapters.len()),
        target: Some(target),
        warning: survey.detail.filter(|_| survey.failed),
    })
}

fn describe_platforms() -> Result<Description> {
    let found = opencl_info::platforms();
    let mut json = serde_json::to_value(&found)?;
    for (at, platform) in found.platforms.iter().enumerate() {
        for (position, device) in platform.devices.iter().enumerate() {
            json["platforms"][at]["devices"][position]["topology_hash"] =
                device.topology_hash().to_string().into();
        }
    }
    Ok(Description { json, text: render::platforms(&found), target: None, warning: None })
}
