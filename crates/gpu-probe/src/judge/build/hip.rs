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

/// A target id. A feature that it leaves out may be on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Code {
    processor: Processor,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Processor {
    One(Arch),
    Generic { name: &'static str, members: &'static [u32] },
}

impl Code {
    pub(super) fn for_arch(arch: Arch) -> Self {
        Self { processor: Processor::One(arch), sramecc: None, xnack: None }
    }

    /// Reads a target id in lower case, such as `gfx90a:sramecc+:xnack-`.
    pub(super) fn parse(id: &str) -> Option<Self> {
        let mut parts = id.split(':');
        let name = parts.next()?;
        let processor = match GENERIC_TARGETS.iter().find(|(generic, _)| *generic == name) {
            Some(&(name, members)) => Processor::Generic { name, members },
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
        };
        is_for_it && self.sramecc != Some(!sramecc) && self.xnack != Some(!xnack)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.processor {
            Processor::One(arch) => write!(f, "{arch}")?,
            Processor::Generic { name, .. } => f.write_str(name)?,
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
pub(super) fn judge(codes: &[Code], gpu: &Gpu) -> Option<Judgement> {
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
    let found = Code { sramecc: gpu.sramecc, xnack: gpu.xnack, ..Code::for_arch(arch) };
    let may_run = outcomes.contains(&true);
    if may_run && outcomes.contains(&false) {
        return Some(Judgement::new(format!("{found}, whose other features are not known"), None));
    }
    Some(Judgement::new(found, may_run))
}
