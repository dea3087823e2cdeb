//! Chooses a device through each API, and makes jobs for it. Only a worker may call this.

use anyhow::{Result, anyhow, bail};
use hwid_core::{Survey, select_target};
use workgroup_tuner::{Job, Language, Spec, opencl3_012, wgpu31};

use crate::args::DeviceArgs;
use crate::output::Output;

/// The position of the chosen target.
pub(crate) fn choose(
    survey: &Survey,
    api: &str,
    wanted: &DeviceArgs,
    output: Output,
) -> Result<usize> {
    if survey.targets.is_empty() {
        bail!("{api} has no device: {}", survey.detail.as_deref().unwrap_or_default());
    }
    let selector = wanted.device.as_deref();
    let index = select_target(&survey.targets, selector).ok_or_else(|| {
        let listed: Vec<_> = survey
            .targets
            .iter()
            .enumerate()
            .map(|(index, target)| format!("{index} {}", target.name))
            .collect();
        anyhow!(
            "no {api} device matches `{}`; there are: {}",
            selector.unwrap_or_default(),
            listed.join(", ")
        )
    })?;
    if let Some(detail) = survey.detail.as_ref().filter(|_| survey.failed) {
        output.note(&format!("warning: {detail}"));
    }
    if survey.targets[index].is_software() {
        output.note(&format!(
            "note: {} is a software device that runs on the CPU",
            survey.targets[index].name
        ));
    }
    Ok(index)
}

pub(crate) fn opencl(wanted: &DeviceArgs, output: Output) -> Result<opencl3::device::Device> {
    let (platforms, handles) = opencl3_012::enumerate();
    Ok(handles[choose(&platforms.survey(), "OpenCL", wanted, output)?])
}

/// One job for each spec. An API is loaded only if a spec needs it.
pub(crate) fn jobs(
    specs: &[Spec],
    wanted: &DeviceArgs,
    output: Output,
) -> Result<Vec<Job<'static>>> {
    let is_needed = |language| specs.iter().any(|spec| spec.language() == language);
    let adapter = is_needed(Language::Wgsl).then(|| {
        let mut adapters = wgpu31::adapters();
        choose(&forge_profile::wgpu31::survey(&adapters), "wgpu", wanted, output)
            .map(|index| adapters.swap_remove(index))
    });
    let device = is_needed(Language::OpenCL).then(|| opencl(wanted, output));
    let (adapter, device) = (adapter.transpose()?, device.transpose()?);
    let job = |spec: &Spec| match (spec.language(), &adapter, &device) {
        (Language::Wgsl, Some(adapter), _) => Ok(wgpu31::spec_job(spec, adapter)?),
        #[allow(unsafe_code)]
        // SAFETY: the user asked for this kernel to be run, and this process exists to contain it.
        (Language::OpenCL, _, Some(device)) => Ok(unsafe { opencl3_012::spec_job(spec, device) }?),
        (language, ..) => bail!("no runner for {language:?}"),
    };
    specs.iter().map(job).collect()
}
