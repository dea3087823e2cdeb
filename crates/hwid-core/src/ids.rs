//! Gate keys: the names of classes of machine, under which baselines are filed.

/// Frozen: one more id would move a key that users have stored.
const CLASS_IDS: [&str; 15] = [
    "gb10", "h20", "h100", "h200", "h800", "gh200", "b200", "gb200", "b300", "gb300", "mi300a",
    "mi300x", "mi325x", "mi350x", "mi355x",
];

/// The class id that is a whole alphanumeric word of `name`, in any case.
///
/// ```
/// use hwid_core::ids::hardware_id_from_gpu_name;
///
/// assert_eq!(hardware_id_from_gpu_name("NVIDIA H200 NVL"), Some("h200"));
/// assert_eq!(hardware_id_from_gpu_name("NVIDIA GH200 480GB"), Some("gh200"));
/// assert_eq!(hardware_id_from_gpu_name("NVIDIA H100XM-4C"), None);
/// ```
pub fn hardware_id_from_gpu_name(name: &str) -> Option<&'static str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .find_map(|word| CLASS_IDS.into_iter().find(|id| id.eq_ignore_ascii_case(word)))
}

/// The class id in `name`, else its lower-case ASCII letters and digits less `nvidia` and `amd`,
/// else `unknown`.
///
/// ```
/// use hwid_core::ids::gate_key;
///
/// assert_eq!(gate_key("AMD Instinct MI300X OAM"), "mi300x");
/// assert_eq!(gate_key("NVIDIA A100-SXM4-80GB"), "a100sxm480gb");
/// assert_eq!(gate_key("NVIDIA"), "unknown");
/// ```
pub fn gate_key(name: &str) -> String {
    if let Some(id) = hardware_id_from_gpu_name(name) {
        return id.into();
    }
    let mut key = name.to_ascii_lowercase().replace("nvidia", "").replace("amd", "");
    key.retain(|c| c.is_ascii_alphanumeric());
    if key.is_empty() { "unknown".into() } else { key }
}
