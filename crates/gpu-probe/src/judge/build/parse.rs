//! Reads a list of targets, as each build tool spells it.

use std::str::FromStr;

use hwid_core::ParseError;

use super::cuda::{self, Form, Reach};
use super::{BuildTargets, hip};
use crate::ComputeCapability;

const EXPECTED: &str = "a build target such as sm_90a, 90-real, 8.6+PTX, Hopper or gfx942:xnack-";
const BOTH: &[Form] = &[Form::Cubin, Form::Ptx];

/// What PyTorch builds for each name in `TORCH_CUDA_ARCH_LIST`. It heeds their case.
const PYTORCH_NAMES: &[(&str, &str)] = &[
    ("Kepler+Tesla", "3.7"),
    ("Kepler", "3.5+ptx"),
    ("Maxwell+Tegra", "5.3"),
    ("Maxwell", "5.0 5.2+ptx"),
    ("Pascal", "6.0 6.1+ptx"),
    ("Volta+Tegra", "7.2"),
    ("Volta", "7.0+ptx"),
    ("Turing", "7.5+ptx"),
    ("Ampere+Tegra", "8.7"),
    ("Ampere", "8.0 8.6+ptx"),
    ("Ada", "8.9+ptx"),
    ("Hopper", "9.0+ptx"),
    ("Blackwell+Tegra", "11.0"),
    ("Blackwell", "10.0 10.3 12.0 12.1+ptx"),
    ("Rubin", "10.7+ptx"),
];

/// Options of nvcc that take their value after a space as well as after `=`.
const SPACED_OPTIONS: [&str; 4] = ["-arch", "--gpu-architecture", "-code", "--gpu-code"];

impl FromStr for BuildTargets {
    type Err = ParseError;

    fn from_str(list: &str) -> Result<Self, ParseError> {
        let mut bare = list.replace(['[', ']', '"', '\'', '\\'], "");
        for option in SPACED_OPTIONS {
            bare = bare.replace(&format!("{option} "), &format!("{option}="));
        }
        // `--generate-code` ends in `-code` too.
        let bare = bare.replace("--generate-code=", "-gencode ").replace("-gencode=", "-gencode ");
        let has_code_option = bare
            .split_whitespace()
            .any(|word| word.starts_with("-code=") || word.starts_with("--gpu-code="));

        let mut build = Self { cuda: Vec::new(), hip: Vec::new(), toolkit: None };
        for entry in bare.split(|c: char| c == ';' || c == ',' || c.is_whitespace()) {
            if !matches!(entry, "" | "-gencode") {
                build.add(entry, has_code_option)?;
            }
        }
        if build.cuda.is_empty() && build.hip.is_empty() {
            return Err(ParseError::new(list, "a list of at least one build target"));
        }
        Ok(build)
    }
}

impl BuildTargets {
    fn add(&mut self, entry: &str, has_code_option: bool) -> Result<(), ParseError> {
        if let Some((_, numbers)) = PYTORCH_NAMES.iter().find(|(name, _)| *name == entry) {
            return numbers.split(' ').try_for_each(|number| self.add(number, false));
        }
        let lower = entry.to_ascii_lowercase();
        let (option, value) = lower.rsplit_once('=').unwrap_or(("", &lower));
        if let Some(reason) = why_no_fixed_list(value) {
            return Err(ParseError::new(entry, format!("a fixed list of targets: {reason}")));
        }
        if let Some((name, _)) =
            PYTORCH_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(entry))
        {
            return Err(ParseError::new(entry, format!("a name as PyTorch spells it: {name}")));
        }
        if let Some(mut targets) = hip::family(&lower) {
            return targets.try_for_each(|target| self.add(target, false));
        }
        // This is for the linker, and no GPU runs it.
        if value.starts_with("lto_") {
            return Ok(());
        }
        let refusal = || ParseError::new(entry, EXPECTED);
        if !value.starts_with("gfx") && value != hip::SPIRV {
            self.cuda.extend(cuda_codes(option, value, has_code_option).ok_or_else(refusal)?);
        } else if matches!(option, "" | "--offload-arch" | "--amdgpu-target" | "-mcpu") {
            self.hip.push(hip::HipCode::parse(value).ok_or_else(refusal)?);
        } else {
            return Err(refusal());
        }
        Ok(())
    }
}

fn why_no_fixed_list(value: &str) -> Option<&'static str> {
    match value {
        "native" | "auto" => Some(
            "it depends on the machine that made the build; give the targets of that machine's GPUs",
        ),
        "all" | "all-major" | "common" | "dgpu-all" | "igpu-all" | "dcgpu-all" => Some(
            "it depends on the toolkit; give the targets that the build's compiler took it for",
        ),
        _ => None,
    }
}

/// With nvcc's `-code` in the list, that option alone says what is kept.
fn cuda_codes(option: &str, value: &str, has_code_option: bool) -> Option<Vec<cuda::CudaCode>> {
    let (forms, number) = forms_and_number(value);
    let is_arch_option = matches!(option, "-arch" | "--gpu-architecture");
    let is_shorthand = is_arch_option && !has_code_option && forms == [Form::Cubin];
    let forms = match option {
        "" | "code" | "-code" | "--gpu-code" | "--offload-arch" | "--cuda-gpu-arch" => forms,
        _ if is_shorthand => BOTH,
        _ if is_arch_option && !has_code_option => forms,
        // This is what the source is compiled as, and is not kept.
        _ if is_arch_option || option == "arch" => &[],
        _ => return None,
    };

    let (digits, reach) = match (number.strip_suffix('a'), number.strip_suffix('f')) {
        (Some(digits), _) => (digits, Reach::Exact),
        (_, Some(digits)) => (digits, Reach::Family),
        _ => (number, Reach::Portable),
    };
    let capability =
        ComputeCapability::from_dotted(digits).or(ComputeCapability::from_digits(digits))?;
    if capability.arch().is_none() || !reach.exists_for(capability) {
        return None;
    }
    let mut codes: Vec<_> =
        forms.iter().map(|&form| cuda::CudaCode { form, capability, reach }).collect();
    if is_shorthand && reach == Reach::Exact {
        codes.push(cuda::CudaCode { form: Form::Ptx, capability, reach: Reach::Portable });
    }
    Some(codes)
}

/// Parts `90a-real` into what it builds and `90a`.
fn forms_and_number(value: &str) -> (&'static [Form], &str) {
    if let Some(rest) = value.strip_suffix("+ptx") {
        return (BOTH, rest.strip_prefix("sm_").or(rest.strip_prefix("compute_")).unwrap_or(rest));
    }
    if let Some(number) = value.strip_prefix("sm_").or(value.strip_suffix("-real")) {
        return (&[Form::Cubin], number);
    }
    if let Some(number) = value.strip_prefix("compute_").or(value.strip_suffix("-virtual")) {
        return (&[Form::Ptx], number);
    }
    // PyTorch's `9.0` is machine code alone, and CMake's `90` is both.
    (if value.contains('.') { &[Form::Cubin] } else { BOTH }, value)
}
