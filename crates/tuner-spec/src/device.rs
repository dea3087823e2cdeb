use hwid_core::{TargetList, select_target};
use serde::{Deserialize, Serialize};

/// The limits that a tuning keeps to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Limits {
    /// All that the device can do.
    #[default]
    Adapter,
    /// Those of a wgpu device that asks for no more, as most applications have: 256 invocations and
    /// 16 KiB of memory in a workgroup. In OpenCL, only the workgroup's size is limited.
    WebGpu,
}

/// The position in `survey` of the device that `selector` names, or of the best if it is `None`.
///
/// A selector is an index, a PCI address or part of a name. `api` is the API's name for messages.
///
/// # Errors
///
/// A message that says why the API has no device, or lists those that it has.
pub fn choose_device(
    survey: &TargetList,
    api: &str,
    selector: Option<&str>,
) -> Result<usize, String> {
    if survey.targets.is_empty() {
        return Err(format!(
            "{api} has no device: {}",
            survey.detail.as_deref().unwrap_or_default()
        ));
    }
    select_target(&survey.targets, selector).ok_or_else(|| {
        let targets = survey.targets.iter().enumerate();
        let listed: Vec<_> =
            targets.map(|(index, target)| format!("{index} {}", target.name)).collect();
        let selector = selector.unwrap_or_default();
        format!("no {api} device matches `{selector}`; there are: {}", listed.join(", "))
    })
}
