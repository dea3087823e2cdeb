//! `identify`, `profile` and `opencl`.

use anyhow::{Context, Result};
use forge_profile::wgpu31;
use hwid_core::{Identity, ids, text};
use serde::Serialize;
use serde_json::json;

use crate::args::DeviceArgs;
use crate::output::Output;
use crate::{devices, render};

const MAX_STDIN_BYTES: u64 = 16 << 20;

pub(super) fn identify(names: &[String], output: Output) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        name: &'a str,
        #[serde(flatten)]
        identity: Identity,
        gate_key: String,
    }
    let piped = if names.is_empty() {
        text::read(std::io::stdin(), MAX_STDIN_BYTES).context("stdin")?
    } else {
        String::new()
    };
    let lines = piped.lines().filter(|line| !line.trim().is_empty());
    let all = names.iter().map(String::as_str).chain(lines);
    let rows: Vec<_> = all
        .map(|name| Row {
            name,
            identity: hwid_core::identify(name),
            gate_key: ids::gate_key(name),
        })
        .collect();
    let cells = rows.iter().map(|Row { name, identity, gate_key }| {
        let Identity { kind, vendor, model, arch, .. } = identity;
        vec![
            name.to_string(),
            kind.to_string(),
            render::or_dash(*vendor),
            render::or_dash(model.as_ref()),
            render::or_dash(*arch),
            gate_key.clone(),
        ]
    });
    output.result(&rows, || {
        render::table(&["name", "kind", "vendor", "model", "arch", "gate key"], cells)
    })
}

pub(super) fn profile(device: &DeviceArgs, output: Output) -> Result<()> {
    let adapters = wgpu31::adapters();
    let index = devices::choose(&wgpu31::survey(&adapters), "wgpu", device, output)?;
    let profile = wgpu31::profile(&adapters[index]);
    let target = profile.target()?;
    let json = json!({ "profile": profile, "topology_hash": target.topology_hash });
    output.result(&json, || render::profile(&profile, &target, index, adapters.len()))
}

pub(super) fn opencl(output: Output) -> Result<()> {
    let found = opencl_info::platforms();
    let mut json = serde_json::to_value(&found)?;
    for (at, platform) in found.platforms.iter().enumerate() {
        for (position, device) in platform.devices.iter().enumerate() {
            json["platforms"][at]["devices"][position]["topology_hash"] =
                device.topology_hash().to_string().into();
        }
    }
    output.result(&json, || render::platforms(&found))
}
