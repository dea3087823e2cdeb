use std::{fmt, str::FromStr};

use hwid_core::ParseError;

use crate::ComputeCapability;

/// The GPU code that a CUDA build contains.
///
/// Parses a list as nvcc, CMake or PyTorch spells it, separated by `;`, `,` or spaces. A bad entry
/// is an error, and so is an empty list.
///
/// | entry | holds |
/// | --- | --- |
/// | `sm_90`, `9.0`, `90-real`, `-gencode arch=compute_90,code=sm_90` | machine code |
/// | `compute_90`, `90-virtual` | PTX |
/// | `9.0+PTX`, `90`, `-arch=sm_90` | both |
///
/// Any of them may have `a` (that capability only) or `f` (its family) after the number.
///
/// ```
/// use gpu_probe::{BuildTargets, ComputeCapability};
///
/// let build: BuildTargets = "8.0;9.0a".parse()?;
/// assert!(build.runs_on(ComputeCapability::new(8, 9)));
/// assert!(!build.runs_on(ComputeCapability::new(10, 0)));
/// # Ok::<(), gpu_probe::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildTargets(Vec<Code>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Code {
    form: Form,
    capability: ComputeCapability,
    reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    Cubin,
    Ptx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reach {
    Portable,
    Family,
    Exact,
}

impl BuildTargets {
    /// Whether any of the code runs on `gpu`.
    ///
    /// Machine code runs on the same major version with an equal or higher minor, except that Tegra
    /// (Jetson) is only promised its own. PTX runs on every later GPU, provided the driver is as
    /// new as the toolkit.
    pub fn runs_on(&self, gpu: ComputeCapability) -> bool {
        self.0.iter().any(|code| code.runs_on(gpu))
    }
}

impl Code {
    fn runs_on(self, gpu: ComputeCapability) -> bool {
        let built = self.capability;
        // 10.1 is Thor's earlier number.
        let is_tegra = |c: ComputeCapability| {
            matches!((c.major, c.minor), (3 | 6 | 7, 2) | (5, 3) | (8, 7) | (10, 1) | (11, 0))
        };
        match (self.form, self.reach) {
            (Form::Ptx, Reach::Portable) => gpu >= built,
            (_, Reach::Exact) => gpu == built,
            _ if is_tegra(gpu) || is_tegra(built) => gpu == built,
            _ => gpu.major == built.major && gpu.minor >= built.minor,
        }
    }
}

/// `has_code` is whether the list has nvcc's `-code`, which then alone says what is kept.
fn parse_entry(entry: &str, has_code: bool) -> Option<Vec<Code>> {
    const BOTH: &[Form] = &[Form::Cubin, Form::Ptx];
    let (option, value) = entry.rsplit_once('=').unwrap_or(("", entry));
    let (forms, rest): (&[Form], _) = if let Some(rest) = value.strip_prefix("sm_") {
        (&[Form::Cubin], rest)
    } else if let Some(rest) = value.strip_prefix("compute_") {
        (&[Form::Ptx], rest)
    } else if let Some(rest) = value.strip_suffix("-real") {
        (&[Form::Cubin], rest)
    } else if let Some(rest) = value.strip_suffix("-virtual") {
        (&[Form::Ptx], rest)
    } else {
        (if value.contains('.') { &[Form::Cubin] } else { BOTH }, value)
    };
    let (forms, rest) = rest.strip_suffix("+ptx").map_or((forms, rest), |rest| (BOTH, rest));
    let forms = match option {
        "" | "code" | "-code" | "--gpu-code" => forms,
        "-arch" | "--gpu-architecture" if has_code => &[],
        "-arch" | "--gpu-architecture" if forms == [Form::Cubin] => BOTH,
        "-arch" | "--gpu-architecture" => forms,
        // Within -gencode, `arch` is what the source is compiled as. Only `code` is kept.
        "arch" | "-gencode=arch" | "--generate-code=arch" => &[],
        _ => return None,
    };
    let (number, reach, first_major) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
        (Some(number), _) => (number, Reach::Exact, 9),
        (_, Some(number)) => (number, Reach::Family, 10),
        _ => (rest, Reach::Portable, 1),
    };
    let capability =
        ComputeCapability::from_dotted(number).or(ComputeCapability::from_digits(number))?;
    (capability.major >= first_major && capability.arch().is_some())
        .then(|| forms.iter().map(|&form| Code { form, capability, reach }).collect())
}

impl FromStr for BuildTargets {
    type Err = ParseError;

    fn from_str(list: &str) -> Result<Self, ParseError> {
        let bare = list.replace(['[', ']', '"', '\''], "").replace("-arch ", "-arch=");
        let has_code = bare
            .split_whitespace()
            .any(|word| word.starts_with("-code=") || word.starts_with("--gpu-code="));
        let mut codes = Vec::new();
        for entry in bare.split(|c: char| c == ';' || c == ',' || c.is_whitespace()) {
            if !matches!(entry, "" | "-gencode" | "--generate-code") {
                let expected = "a build target such as sm_90a, compute_80, 90-real or 8.6+PTX";
                codes.extend(
                    parse_entry(&entry.to_ascii_lowercase(), has_code)
                        .ok_or_else(|| ParseError::new(entry, expected))?,
                );
            }
        }
        if codes.is_empty() {
            return Err(ParseError::new(list, "a list of at least one build target"));
        }
        Ok(Self(codes))
    }
}

/// In nvcc's spelling: `sm_86, compute_86`.
impl fmt::Display for BuildTargets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Code { form, capability, reach }) in self.0.iter().enumerate() {
            let separator = if position == 0 { "" } else { ", " };
            let prefix = if *form == Form::Cubin { "sm" } else { "compute" };
            let suffix = match reach {
                Reach::Portable => "",
                Reach::Family => "f",
                Reach::Exact => "a",
            };
            write!(f, "{separator}{prefix}_{}{}{suffix}", capability.major, capability.minor)?;
        }
        Ok(())
    }
}
