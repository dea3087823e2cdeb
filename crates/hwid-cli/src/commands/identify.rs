//! `identify`.

use anyhow::{Context, Result};
use hwid_core::{Identity, ids, text};
use serde::Serialize;

use crate::output::Output;
use crate::render;

const MAX_STDIN_BYTES: u64 = 16 << 20;

pub(super) fn run(names: &[String], output: Output) -> Result<()> {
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
