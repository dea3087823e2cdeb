//! Takes the versions of software out of a name.

/// The words of a device name that survive a driver update: no LLVM, Mesa, DRM or kernel version.
///
/// Topology hashes include the result, so these rules never change.
///
/// ```
/// use hwid_core::text::without_versions;
///
/// assert_eq!(without_versions("llvmpipe (LLVM 15.0.6, 256 bits)"), "llvmpipe 256 bits");
/// assert_eq!(without_versions("V3D 7.1.7"), "V3D 7.1.7");
/// ```
pub fn without_versions(name: &str) -> String {
    let mut kept = Vec::new();
    let mut depth = 0usize;
    let mut after_software = false;
    for piece in name.split_inclusive([' ', ',', '/', '(', ')']) {
        let word = piece.trim_end_matches([' ', ',', '/', '(', ')']);
        if !word.is_empty() {
            // Outside brackets a dotted number may be the hardware's own version.
            let is_version = is_dotted_number(word) && (depth > 0 || after_software);
            let is_software = matches!(word, "LLVM" | "ACO" | "Mesa" | "DRI" | "DRM");
            if !is_version && !is_software {
                kept.push(word);
            }
            after_software = is_software || word == "Vulkan";
        }
        if piece.ends_with('(') {
            depth += 1;
        } else if piece.ends_with(')') {
            depth = depth.saturating_sub(1);
        }
    }
    kept.join(" ")
}

fn is_dotted_number(word: &str) -> bool {
    word.split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_update_keeps_the_name() {
        let old = "Radeon 890M (radeonsi, gfx1150, LLVM 19.1.0, DRM 3.57, 6.8.0-45-generic)";
        let new = "Radeon 890M (radeonsi, gfx1150, ACO, DRM 3.64, 6.17.12-300.fc43.x86_64)";
        assert_eq!(without_versions(old), "Radeon 890M radeonsi gfx1150");
        assert_eq!(without_versions(new), without_versions(old));
    }
}
