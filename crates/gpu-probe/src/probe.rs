//! The options of a probe, and the ways to run one.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use hwid_core::TargetList;

use crate::assemble::{self, cross_check};
use crate::gather::activity::Activity;
use crate::gather::host::{DriverLibrary, Host, Live, Recorder};
use crate::gather::private_names::PrivateNames;
use crate::gather::sources::text::to_json;
use crate::gather::{anonymize, plans, schedule};
use crate::{
    Capture, CheckedHardware, CrossCheck, Gpu, GpuDisturbance, Hardware, Inventory, ProbeSource,
};

/// Keeps a deadline within what `Instant` can hold.
pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// A driver averages its load over up to a second, so the caller's own work shows for that long.
const TIME_TO_FALL_IDLE: Duration = Duration::from_millis(1500);
const BETWEEN_READINGS: Duration = Duration::from_millis(100);

/// A probe and its options.
///
/// ```
/// use std::time::Duration;
///
/// // For a build script: no driver is loaded into this process.
/// let probe = gpu_probe::Probe::new().load_drivers(false).timeout(Duration::from_secs(5));
/// for arch in probe.detect().architectures() {
///     println!("{arch}");
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Probe {
    timeout: Duration,
    root: PathBuf,
    is_passive: bool,
    loads_drivers: bool,
    drivers: Vec<(String, DriverLibrary)>,
    replayed: Option<Capture>,
}

impl Default for Probe {
    fn default() -> Self {
        Self::new()
    }
}

impl Probe {
    /// A probe of this machine, with a deadline of ten seconds.
    pub fn new() -> Self {
        let probe = Self {
            timeout: Duration::from_secs(10),
            root: "/".into(),
            is_passive: false,
            loads_drivers: true,
            drivers: Vec::new(),
            replayed: None,
        };
        #[cfg(feature = "nvml")]
        let probe = probe.driver(
            "nvml",
            DriverLibrary::InProcess(Arc::new(crate::gather::sources::nvml_bridge::read)),
        );
        probe
    }

    /// The deadline of the whole probe. A healthy but busy node can need several seconds.
    ///
    /// A tool that passes it is killed. A library that passes it is left behind on its thread.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(LONGEST_TIMEOUT), ..self }
    }

    /// Reads `sys`, `proc` and `dev` under `root`. Tools and libraries are still this machine's.
    pub fn root(self, root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), ..self }
    }

    /// Whether to read files only, which wakes no sleeping GPU.
    pub fn passive(self, is_passive: bool) -> Self {
        Self { is_passive, ..self }
    }

    /// Whether a driver may be loaded into this process, where a crash in it is your crash. With
    /// `false`, nvidia-smi stands in for NVML, and only helpers give targets.
    pub fn load_drivers(self, loads_drivers: bool) -> Self {
        Self { loads_drivers, ..self }
    }

    /// Reads `capture` in place of this machine. The other options then have no effect.
    pub fn replay(self, capture: Capture) -> Self {
        Self { replayed: Some(capture), ..self }
    }

    /// Adds a source of targets, such as `forge-profile` or `opencl-info`, to be joined to the
    /// GPUs.
    ///
    /// The source named `cuda` takes `hwid_cuda::survey`, and settles which NVIDIA GPUs a job gets.
    /// A process that has started CUDA cannot fork safely, and no longer heeds a change to
    /// `CUDA_VISIBLE_DEVICES`, so prefer a [helper](Self::helper) for that one.
    pub fn targets(
        self,
        name: &str,
        survey: impl Fn() -> TargetList + Send + Sync + 'static,
    ) -> Self {
        self.driver(name, DriverLibrary::InProcess(Arc::new(move || to_json(&survey()))))
    }

    /// Asks the source `name` through a [helper](crate::helper) process: `nvml`, or a new source of
    /// targets.
    pub fn helper(
        self,
        name: &str,
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        self.driver(name, DriverLibrary::Helper { program: program.into(), args })
    }

    fn driver(mut self, name: &str, driver: DriverLibrary) -> Self {
        self.drivers.retain(|(known, _)| known != name);
        self.drivers.push((name.into(), driver));
        self
    }

    /// Takes the inventory. A vendor's tool runs only if NVML or sysfs left facts out.
    pub fn detect(&self) -> Inventory {
        let (host, deadline) = self.host();
        self.detect_on(&host, deadline)
    }

    /// As [`Hardware::probe`], with these options.
    pub fn hardware(&self) -> Hardware {
        let (host, deadline) = self.host();
        hardware_on(&host, deadline).0
    }

    /// [`Self::hardware`], with what it takes to tell how far that can be trusted. The inventory is
    /// taken at the same time, so both keep to one deadline.
    pub fn checked_hardware(&self) -> CheckedHardware {
        thread::scope(|scope| {
            let detecting = thread::Builder::new().spawn_scoped(scope, || self.detect());
            let (host, deadline) = self.host();
            let (hardware, sources) = hardware_on(&host, deadline);
            let detected = detecting.ok().and_then(|thread| thread.join().ok());
            CheckedHardware {
                hardware,
                sources,
                inventory: detected.unwrap_or_else(|| self.detect()),
            }
        })
    }

    /// Records all that [`Self::detect`] and [`Self::hardware`] read, with UUIDs, serial numbers,
    /// home folders and the names of the host and the user replaced.
    pub fn capture(&self) -> Capture {
        self.record(|host, deadline| {
            thread::scope(|scope| {
                // Both run at once, so that they keep to one deadline.
                let summary_thread =
                    thread::Builder::new().spawn_scoped(scope, || hardware_on(host, deadline));
                self.detect_on(host, deadline);
                if summary_thread.is_err() {
                    hardware_on(host, deadline);
                }
            });
        })
    }

    /// Like [`Self::capture`], but also asks the sources that another makes needless. Its replay can
    /// be [cross-checked](Self::cross_check).
    pub fn capture_every_source(&self) -> Capture {
        self.record(|host, deadline| drop(self.cross_check_on(host, deadline)))
    }

    /// Asks every source, and compares what they say: first as a whole, and then of each GPU.
    pub fn cross_check(&self) -> Vec<CrossCheck> {
        let (host, deadline) = self.host();
        self.cross_check_on(&host, deadline)
    }

    /// What keeps `gpu` from its usual speed right now, as far as NVML or sysfs shows it.
    ///
    /// Call it while your own work on that GPU is at rest. `own_contexts` is how many of your
    /// processes have it open. If it looks busy, this waits up to 1.5 seconds for that to pass.
    pub fn disturbances(&self, gpu: &Gpu, own_contexts: u32) -> Vec<GpuDisturbance> {
        let (host, _) = self.host();
        let mut activity = Activity::read(&*host, gpu);
        // A GPU cools within moments, so only the first reading can show a throttle.
        let throttled = activity.throttle.map(GpuDisturbance::Throttled);
        let start = Instant::now();
        while activity.other_work(own_contexts).is_some()
            && self.replayed.is_none()
            && start.elapsed() < TIME_TO_FALL_IDLE
        {
            thread::sleep(BETWEEN_READINGS);
            activity = Activity::read(&*host, gpu);
        }
        activity.other_work(own_contexts).into_iter().chain(throttled).collect()
    }

    /// `message` less the names of this machine and its user, home folders and any UUID.
    pub fn anonymize(&self, message: &str) -> String {
        let (host, _) = self.host();
        anonymize::message(message, &PrivateNames::of(&*host))
    }

    fn record(&self, ask: impl FnOnce(&Arc<dyn Host>, Instant)) -> Capture {
        let (host, deadline) = self.host();
        let names = PrivateNames::of(&*host);
        let recorder = Arc::new(Recorder::new(host));
        ask(&(recorder.clone() as Arc<dyn Host>), deadline);
        let evidence = anonymize::evidence(recorder.evidence(), &names);
        Capture::new(self.target_sources(), evidence)
    }

    fn cross_check_on(&self, host: &Arc<dyn Host>, deadline: Instant) -> Vec<CrossCheck> {
        let reports = schedule::run(host, &plans::for_cross_check(self.target_sources()), deadline);
        // The inventory knows which failures are normal, such as a tool for a vendor that is absent.
        let sources = assemble::inventory(reports.clone(), &**host).sources;
        let faults = sources.iter().filter(|source| source.status.is_fault());
        cross_check::compare(&reports, faults.map(ProbeSource::to_string).collect())
    }

    fn host(&self) -> (Arc<dyn Host>, Instant) {
        if let Some(capture) = &self.replayed {
            return (Arc::new(capture.host()), Instant::now() + LONGEST_TIMEOUT);
        }
        let deadline = Instant::now() + self.timeout;
        let Self { root, is_passive, loads_drivers, drivers, .. } = self.clone();
        (Arc::new(Live { root, deadline, is_passive, loads_drivers, drivers }), deadline)
    }

    fn target_sources(&self) -> Vec<String> {
        if let Some(capture) = &self.replayed {
            return capture.target_sources.clone();
        }
        let names = self.drivers.iter().map(|(name, _)| name.clone());
        names.filter(|name| name != "nvml").collect()
    }

    fn detect_on(&self, host: &Arc<dyn Host>, deadline: Instant) -> Inventory {
        let reports = schedule::run(host, &plans::for_inventory(self.target_sources()), deadline);
        assemble::inventory(reports, &**host)
    }
}

fn hardware_on(host: &Arc<dyn Host>, deadline: Instant) -> (Hardware, Vec<ProbeSource>) {
    let reports = schedule::run(host, &plans::for_summary(), deadline);
    let hardware = reports.iter().find_map(|(kind, report)| Hardware::from_report(kind, report));
    let sources = reports.iter().map(|(kind, report)| assemble::source(kind, report)).collect();
    (hardware.unwrap_or_default(), sources)
}
