//! Where NVIDIA's machine code and PTX run.

use std::fmt;

use crate::judge::judgement::Judgement;
use crate::{ComputeCapability, CudaVersion, Gpu};

/// CUDA 13 gave Thor the second of these numbers, where CUDA 12 had the first.
const THOR: [ComputeCapability; 2] = [ComputeCapability::new(10, 1), ComputeCapability::new(11, 0)];

/// The first branch of the driver for each release of CUDA.
const FIRST_DRIVERS: &[(u32, CudaVersion)] = &[
    (410, CudaVersion::new(10, 0)),
    (450, CudaVersion::new(11, 0)),
    (455, CudaVersion::new(11, 1)),
    (460, CudaVersion::new(11, 2)),
    (465, CudaVersion::new(11, 3)),
    (470, CudaVersion::new(11, 4)),
    (495, CudaVersion::new(11, 5)),
    (510, CudaVersion::new(11, 6)),
    (515, CudaVersion::new(11, 7)),
    (520, CudaVersion::new(11, 8)),
    (525, CudaVersion::new(12, 0)),
    (530, CudaVersion::new(12, 1)),
    (535, CudaVersion::new(12, 2)),
    (545, CudaVersion::new(12, 3)),
    (550, CudaVersion::new(12, 4)),
    (555, CudaVersion::new(12, 5)),
    (560, CudaVersion::new(12, 6)),
    (570, CudaVersion::new(12, 8)),
    (575, CudaVersion::new(12, 9)),
    (580, CudaVersion::new(13, 0)),
    (590, CudaVersion::new(13, 1)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CudaCode {
    pub form: Form,
    pub capability: ComputeCapability,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Cubin,
    Ptx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Portable,
    Family,
    Exact,
}

impl Reach {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Portable => "",
            Self::Family => "f",
            Self::Exact => "a",
        }
    }

    /// Whether nvcc has such a target for `capability`.
    pub(super) fn exists_for(self, capability: ComputeCapability) -> bool {
        match self {
            Self::Portable => true,
            Self::Family => capability.major >= 10,
            Self::Exact => capability.major >= 9,
        }
    }
}

impl CudaCode {
    pub(super) fn runs_on(self, gpu: ComputeCapability) -> bool {
        let built = self.capability;
        let is_tegra = |c: ComputeCapability| {
            THOR.contains(&c) || matches!((c.major, c.minor), (3 | 6 | 7, 2) | (5, 3) | (8, 7))
        };
        match (self.form, self.reach) {
            (Form::Ptx, Reach::Portable) => gpu >= built,
            (_, Reach::Exact) => gpu == built,
            _ if is_tegra(gpu) || is_tegra(built) => gpu == built,
            _ => gpu.major == built.major && gpu.minor >= built.minor,
        }
    }

    /// `90a`, as in `sm_90a`.
    pub(super) fn number(self) -> String {
        format!("{}{}{}", self.capability.major, self.capability.minor, self.reach.suffix())
    }

    /// The oldest driver that loads it, by the CUDA that the driver supports. `None` if any does.
    fn oldest_driver(self, toolkit: Option<CudaVersion>) -> Option<CudaVersion> {
        let toolkit = toolkit?;
        match self.form {
            Form::Ptx => Some(toolkit),
            Form::Cubin => Some(CudaVersion::new(toolkit.major, 0)),
        }
    }

    /// The first toolkit that could build it. `None` for targets from before CUDA 10.
    fn first_toolkit(self) -> Option<CudaVersion> {
        let (major, minor) = match (self.capability.major, self.capability.minor) {
            (8, 8) | (10, 4..) | (11, _) => (13, 0),
            (10, 3) | (12, 1) => (12, 9),
            _ if self.reach == Reach::Family => (12, 9),
            (10.., _) => (12, 8),
            _ if self.reach == Reach::Exact => (12, 0),
            (8, 9) | (9, _) => (11, 8),
            (8, 7) => (11, 4),
            (8, 6) => (11, 1),
            (8, _) => (11, 0),
            (7, 5) => (10, 0),
            _ => return None,
        };
        Some(CudaVersion::new(major, minor))
    }
}

impl fmt::Display for CudaCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.form == Form::Cubin { "sm" } else { "compute" };
        write!(f, "{prefix}_{}", self.number())
    }
}

/// The CUDA that a driver supports at least, for one that does not say: that of its own version, and
/// the first that knew the GPU which it drives.
fn least_cuda_of(gpu: &Gpu, capability: ComputeCapability) -> Option<CudaVersion> {
    let by_version = || {
        let branch: u32 = gpu.driver.as_ref()?.split('.').next()?.parse().ok()?;
        FIRST_DRIVERS.iter().rfind(|(first, _)| *first <= branch).map(|(_, cuda)| *cuda)
    };
    let own_code = CudaCode { form: Form::Cubin, capability, reach: Reach::Portable };
    by_version().max(own_code.first_toolkit())
}

/// `None` if the GPU's compute capability is unknown.
pub(super) fn judge(
    codes: &[CudaCode],
    stated: Option<CudaVersion>,
    gpu: &Gpu,
) -> Option<Judgement> {
    // One toolkit made all of the code, so it is at least as new as the newest target.
    let toolkit = codes.iter().filter_map(|code| code.first_toolkit()).max().max(stated);
    let found = gpu.compute_capability()?;
    let numbers = if THOR.contains(&found) { &THOR[..] } else { &[found] };
    let fits = |code: &&CudaCode| numbers.iter().any(|&number| code.runs_on(number));
    let easiest = |code: &&CudaCode| (code.oldest_driver(toolkit), code.form == Form::Ptx);
    let Some(code) = codes.iter().filter(fits).min_by_key(easiest) else {
        return Some(Judgement::new(found, false));
    };

    let driver: Option<CudaVersion> = gpu.cuda_version.as_ref().and_then(|text| text.parse().ok());
    Some(match (code.oldest_driver(toolkit), driver) {
        (Some(needed), Some(driver)) if driver < needed => Judgement::new(
            format!(
                "{found}, but {code} needs a driver for CUDA {needed}, and this is for {driver}"
            ),
            false,
        ),
        (Some(needed), None) if least_cuda_of(gpu, found) < Some(needed) => Judgement::new(
            format!("{found}, but it is not known whether the driver is for CUDA {needed}"),
            None,
        ),
        _ if code.form == Form::Ptx && stated.is_none() => {
            let newest = driver.map_or("the driver".into(), |driver| format!("CUDA {driver}"));
            let value = format!("{found}, through PTX, if the toolkit is no newer than {newest}");
            Judgement::new(value, true)
        }
        _ => Judgement::new(found, true),
    })
}
