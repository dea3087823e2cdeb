//! nvidia-smi's machine formats.

use std::collections::{HashMap, HashSet};
use std::thread;

use hwid_core::{PciId, Vendor};

use super::nvml::NvmlFailure;
use super::text::{bytes, describe_failure, field, hex, present};
use super::{GpuAccess, Sighting, SourceReport, nvidia_listing};
use crate::ComputeCapability;
use crate::gather::host::{Host, HostAnswer, HostFault, HostReply};

const PROGRAM: &str = "nvidia-smi";
const BASIC_FIELDS: &str =
    "index,name,uuid,pci.bus_id,pci.device_id,driver_version,memory.total,memory.free,clocks.sm";
/// An old binary refuses the whole query if it does not know one of these.
const NEWER_FIELDS: &str = ",compute_cap,mig.mode.current";
const BAD_ARGUMENT: i32 = 2;
const CUDA_LABELS: [&str; 3] = ["CUDA UMD version", "CUDA Version", "CUDA version"];
const LOST: &str = "Unable to determine the device handle";

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let mut answer = query(host, "query", None)?;
    let lost = lost_gpus(host, &answer);
    if answer.exit != 0 && lost.is_empty() {
        return Ok(refusal(host, &answer));
    }
    let (listing, cuda_version) = listing_and_cuda_version(host);
    let is_listing_whole = listing.as_ref().is_ok_and(|reply| reply.exit == 0);
    let listing = listing.map(|reply| reply.text).unwrap_or_default();
    let listed = nvidia_listing::parse(&listing);
    if !lost.is_empty() && rows(&answer.text).is_empty() && !listed.is_empty() {
        // Some versions give up at a lost GPU, unless they are asked for the others by name.
        let healthy: Vec<_> = listed.iter().map(|gpu| gpu.index.to_string()).collect();
        answer = query(host, "query healthy", Some(&healthy.join(","))).unwrap_or(answer);
    }
    let mut sightings = join_listing(host, &rows(&answer.text), listed);
    if sightings.is_empty() && lost.is_empty() {
        let failure = describe_failure(&answer);
        return Ok(SourceReport::failed(format!(
            "its output is not the CSV that was asked for ({failure})"
        )));
    }

    for sighting in &mut sightings {
        sighting.cuda_version.clone_from(&cuda_version);
        if sighting.mig_enabled && sighting.partitions.is_empty() && !is_listing_whole {
            sighting.access = Some(GpuAccess::Doubtful(
                "MIG is on, and `nvidia-smi -L` failed to list its slices".into(),
            ));
        }
    }
    sightings.extend(lost);
    let report = SourceReport {
        gpu_count: nvidia_listing::gpu_count(&listing),
        ..SourceReport::found(sightings)
    };
    Ok(report.failed_if_a_gpu_is_broken().with_tool_path(&answer))
}

/// Whether [`read`] takes facts from such a line, which is then in nvidia-smi's own words.
pub(crate) fn is_fact(line: &str) -> bool {
    let is_row = line.split(", ").count() >= BASIC_FIELDS.split(',').count();
    let is_version = CUDA_LABELS.iter().any(|label| line.trim_start().starts_with(label));
    is_row || is_version || line.starts_with(LOST) || line.contains("(UUID: ")
}

/// Each run can take seconds, so these two run at once. The GPUs are worth reporting without them.
fn listing_and_cuda_version(host: &dyn Host) -> (HostAnswer, Option<String>) {
    thread::scope(|scope| {
        let version_thread = thread::Builder::new().spawn_scoped(scope, || cuda_version(host));
        let listing = host.run(PROGRAM, "list", &["-L"]);
        let version = match version_thread {
            Ok(thread) => thread.join().unwrap_or(None),
            Err(_) => None,
        };
        (listing, version)
    })
}

fn cuda_version(host: &dyn Host) -> Option<String> {
    let reply = host.run(PROGRAM, "version", &["--version"]).ok()?;
    for label in CUDA_LABELS {
        if let Some(version) = field(&reply.text, label, ':')
            && version.parse::<f32>().is_ok()
        {
            return Some(version.into());
        }
    }
    None
}

/// Asks about the GPUs whose indices are in the list `only`, or else about all.
fn query(host: &dyn Host, label: &str, only: Option<&str>) -> HostAnswer {
    let reply = query_fields(host, label, &format!("{BASIC_FIELDS}{NEWER_FIELDS}"), only)?;
    if reply.exit == BAD_ARGUMENT {
        return query_fields(host, &format!("{label} basic"), BASIC_FIELDS, only);
    }
    Ok(reply)
}

fn query_fields(host: &dyn Host, label: &str, fields: &str, only: Option<&str>) -> HostAnswer {
    let mut args = vec![format!("--query-gpu={fields}"), "--format=csv,nounits".into()];
    if let Some(indices) = only {
        args.push(format!("--id={indices}"));
    }
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    host.run(PROGRAM, label, &args)
}

fn refusal(host: &dyn Host, reply: &HostReply) -> SourceReport {
    let advice = match reply.exit {
        4 | 17 => NvmlFailure::NoPermission.advice(host),
        6 => "the driver sees no GPU; in a container, check which devices are passed in".into(),
        9 => NvmlFailure::NoDriver.advice(host),
        15 => NvmlFailure::Lost.advice(host),
        18 => NvmlFailure::VersionMismatch.advice(host),
        _ => "look for NVRM errors in the kernel log".into(),
    };
    let report = SourceReport::failed(format!("{advice} ({})", describe_failure(reply)));
    SourceReport { lacks_driver: matches!(reply.exit, 6 | 9 | 12), ..report }.with_tool_path(reply)
}

/// The GPUs in lines such as
/// `Unable to determine the device handle for GPU0: 0000:C1:00.0: Unknown Error`.
fn lost_gpus(host: &dyn Host, reply: &HostReply) -> Vec<Sighting> {
    let lines = reply.text.lines().chain(reply.stderr.lines());
    let complaints = lines.filter(|line| line.starts_with(LOST));
    let sighting = |line: &str| Sighting {
        pci_address: line
            .split(' ')
            .find_map(|word| word.trim_start_matches("GPU").trim_end_matches(':').parse().ok()),
        access: Some(GpuAccess::Broken(NvmlFailure::Lost.advice(host))),
        ..Sighting::listed_by(Vendor::Nvidia)
    };
    complaints.map(sighting).collect()
}

type SmiRow<'a> = HashMap<&'a str, &'a str>;

/// Cells by the header's names, less their units. A line with another number of cells is no row.
fn rows(csv: &str) -> Vec<SmiRow<'_>> {
    let cells = |line| str::split(line, ", ").map(str::trim).collect::<Vec<_>>();
    let mut lines = csv.lines().map(cells).skip_while(|header| !header.contains(&"name"));
    let Some(header) = lines.next() else { return Vec::new() };
    let names = header.iter().map(|name| name.split_once(" [").map_or(*name, |(name, _)| name));
    lines
        .filter(|row| row.len() == header.len())
        .map(|row| names.clone().zip(row).collect())
        .collect()
}

/// Rows and the listing come from one tool, so here the index does identify a GPU.
fn join_listing(
    host: &dyn Host,
    rows: &[SmiRow],
    mut listed: Vec<nvidia_listing::Listed>,
) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for row in rows {
        let mut sighting = from_row(host, row);
        let index = row.get("index").and_then(|index| index.parse().ok());
        if let Some(at) = listed.iter().position(|gpu| Some(gpu.index) == index) {
            sighting.partitions = listed.remove(at).slices;
        }
        sighting.mig_enabled |= !sighting.partitions.is_empty();
        sightings.push(sighting);
    }
    if rows.is_empty() {
        sightings.extend(listed.into_iter().map(from_listing));
    }
    sightings
}

fn from_listing(gpu: nvidia_listing::Listed) -> Sighting {
    Sighting {
        name: Some(gpu.name),
        uuid: gpu.uuid,
        mig_enabled: !gpu.slices.is_empty(),
        partitions: gpu.slices,
        access: Some(GpuAccess::Granted),
        ..Sighting::listed_by(Vendor::Nvidia)
    }
}

/// A healthy GPU can fail one query for no known reason, whereas a lost one fails many.
fn is_lost(row: &SmiRow) -> bool {
    let mut failed_queries = HashSet::new();
    for (name, cell) in row {
        match *cell {
            "[GPU is lost]" | "[GPU requires reset]" => return true,
            // Cells such as `memory.total` and `memory.free` come from one query.
            "[Unknown Error]" | "ERR!" => {
                failed_queries.insert(name.split('.').next());
            }
            _ => {}
        }
    }
    failed_queries.len() > 1
}

fn from_row(host: &dyn Host, row: &SmiRow) -> Sighting {
    let cell = |name| present(row.get(name)?);
    let number = |name| {
        cell(name)?.split(' ').next()?.parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0)
    };
    Sighting {
        name: cell("name").map(Into::into),
        uuid: cell("uuid").map(Into::into),
        pci_address: cell("pci.bus_id").and_then(|id| id.parse().ok()),
        // The device id comes first, and old versions print nothing after it.
        pci_id: cell("pci.device_id")
            .and_then(|id| hex(id.get(..6)?))
            .filter(|&id| id != 0)
            .map(|id| PciId::new(0x10de, id)),
        arch: cell("compute_cap")
            .and_then(ComputeCapability::from_dotted)
            .and_then(ComputeCapability::arch),
        driver: cell("driver_version").map(Into::into),
        memory_bytes: number("memory.total").and_then(|mib| bytes(mib, "MiB")),
        free_memory_bytes: number("memory.free").map(|mib| bytes(mib, "MiB").unwrap_or(0)),
        sm_clock_mhz: number("clocks.current.sm").or(number("clocks.sm")),
        mig_enabled: cell("mig.mode.current") == Some("Enabled"),
        access: Some(if is_lost(row) {
            GpuAccess::Broken(NvmlFailure::Lost.advice(host))
        } else {
            GpuAccess::Granted
        }),
        ..Sighting::listed_by(Vendor::Nvidia)
    }
}
