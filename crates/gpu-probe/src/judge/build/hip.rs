//! Where AMD's code objects run.

use std::fmt;

use hwid_core::Arch;

use crate::Gpu;
use crate::judge::judgement::Judgement;

/// LLVM's generic targets, and the processors that each runs on.
const GENERIC_TARGETS: &[(&str, &[u32])] = &[
    ("gfx9-generic", &[0x900, 0x902, 0x904, 0x906, 0x909, 0x90c]),
    ("gfx9-4-generic", &[0x940, 0x941, 0x942, 0x950]),
    ("gfx10-1-generic", &[0x1010, 0x1011, 0x1012, 0x1013]),
    ("gfx10-3-generic", &[0x1030, 0x1031, 0x1032, 0x1033, 0x1034, 0x1035, 0x1036]),
    ("gfx11-generic", &[0x1100, 0x1101, 0x1102, 0x1103, 0x1150, 0x1151, 0x1152, 0x1153]),
    ("gfx11-7-generic", &[0x1170, 0x1171, 0x1172]),
    ("gfx12-generic", &[0x1200, 0x1201]),
    ("gfx12-5-generic", &[0x1250, 0x1251]),
];

/// The families of ROCm's own builds (TheRock), in lower case, and the targets of each.
const FAMILIES: &[(&str, &str)] = &[
    ("gfx900-dgpu", "gfx900"),
    ("gfx906-dgpu gfx90x-dgpu", "gfx906"),
    ("gfx908-dcgpu", "gfx908"),
    ("gfx90a-dcgpu", "gfx90a"),
    ("gfx90c-igpu", "gfx90c"),
    ("gfx90x-all gfx90x-dcgpu", "gfx906 gfx908 gfx90a"),
    ("gfx94x-all gfx94x-dcgpu", "gfx942"),
    ("gfx950-all gfx950-dcgpu", "gfx950"),
    ("gfx101x-all gfx101x-dgpu", "gfx1010 gfx1011 gfx1012"),
    ("gfx103x-all", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("gfx103x-dgpu", "gfx1030 gfx1031 gfx1032 gfx1034"),
    ("gfx103x-igpu", "gfx1033 gfx1035 gfx1036"),
    ("gfx110x-all", "gfx1100 gfx1101 gfx1102 gfx1103"),
    ("gfx110x-dgpu", "gfx1100 gfx1101 gfx1102"),
    ("gfx110x-igpu", "gfx1103"),
    ("gfx115x-all gfx115x-igpu", "gfx1150 gfx1151 gfx1152 gfx1153"),
    ("gfx120x-all", "gfx1200 gfx1201"),
    ("gfx125x-all gfx125x-dcgpu", "gfx1250"),
];

/// HIP's portable target.
pub(super) const SPIRV: &str = "amdgcnspirv";

/// The targets of the family that has this name in lower case.
pub(super) fn family(name: &str) -> Option<impl Iterator<Item = &'static str> + use<>> {
    let (_, targets) =
        FAMILIES.iter().find(|(names, _)| names.split(' ').any(|own| own == name))?;
    Some(targets.split(' '))
}

/// A target id. A feature that it leaves out may be on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct HipCode {
    processor: Processor,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Processor {
    One(Arch),
    Generic { name: &'static str, members: &'static [u32] },
    Spirv,
}

impl HipCode {
    pub(super) fn for_arch(arch: Arch) -> Self {
        Self { processor: Processor::One(arch), sramecc: None, xnack: None }
    }

    /// Reads a target id in lower case, such as `gfx90a:sramecc+:xnack-`.
    pub(super) fn parse(id: &str) -> Option<Self> {
        let mut parts = id.split(':');
        let name = parts.next()?;
        let processor = match GENERIC_TARGETS.iter().find(|(generic, _)| *generic == name) {
            Some(&(name, members)) => Processor::Generic { name, members },
            None if id == SPIRV => Processor::Spirv,
            None => Processor::One(Arch::from_gfx_name(name).filter(|a| a.to_string() == name)?),
        };
        let mut code = Self { processor, sramecc: None, xnack: None };
        for feature in parts {
            let setting = match feature.trim_end_matches(['+', '-']) {
                name if name.len() + 1 != feature.len() => return None,
                "sramecc" => &mut code.sramecc,
                "xnack" => &mut code.xnack,
                _ => return None,
            };
            if setting.replace(feature.ends_with('+')).is_some() {
                return None;
            }
        }
        Some(code)
    }

    fn runs_on(self, arch: Arch, sramecc: bool, xnack: bool) -> bool {
        let is_for_it = match self.processor {
            Processor::One(own) => own == arch,
            Processor::Generic { members, .. } => members.iter().any(|&own| Arch::Gfx(own) == arch),
            Processor::Spirv => false,
        };
        is_for_it && self.sramecc != Some(!sramecc) && self.xnack != Some(!xnack)
    }
}

impl fmt::Display for HipCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.processor {
            Processor::One(arch) => write!(f, "{arch}")?,
            Processor::Generic { name, .. } => f.write_str(name)?,
            Processor::Spirv => f.write_str(SPIRV)?,
        }
        for (feature, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = setting {
                write!(f, ":{feature}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// `None` if the GPU's target is unknown.
pub(super) fn judge(codes: &[HipCode], gpu: &Gpu) -> Option<Judgement> {
    if let Some(driver) = gpu.kernel_driver.as_ref().filter(|driver| *driver != "amdgpu") {
        return Some(Judgement::new(format!("the {driver} driver, which has no ROCm"), false));
    }
    let arch = gpu.arch_to_build_for()?;
    // A build often has code for both settings of a feature, and then runs whichever it is.
    let settings = |known: Option<bool>| known.map_or(vec![false, true], |is_on| vec![is_on]);
    let mut outcomes = Vec::new();
    for sramecc in settings(gpu.sramecc) {
        for xnack in settings(gpu.xnack) {
            outcomes.push(codes.iter().any(|code| code.runs_on(arch, sramecc, xnack)));
        }
    }
    let found = HipCode { sramecc: gpu.sramecc, xnack: gpu.xnack, ..HipCode::for_arch(arch) };
    let may_run = outcomes.contains(&true);
    if may_run && outcomes.contains(&false) {
        return Some(Judgement::new(format!("{found}, whose other features are not known"), None));
    }
    // ROCm comes with the job, so a probe cannot know its version.
    if !may_run && codes.iter().any(|code| code.processor == Processor::Spirv) {
        let value = format!("{found}, through SPIR-V, if ROCm is 6.4 or later and supports it");
        return Some(Judgement::new(value, None));
    }
    Some(Judgement::new(found, may_run))
}
