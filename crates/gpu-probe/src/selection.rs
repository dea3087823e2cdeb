//! Which of an API's targets is the GPU that a job here would get.

use hwid_core::text::printable;
use hwid_core::{Target, matching_targets};

use crate::device::is_integrated;
use crate::{Device, Gpu, Inventory, Unidentified};

/// The result of [`Inventory::select_target`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The position among the targets.
    pub index: usize,
    /// Why it is not a GPU that a job would get, if it is not. Safe to print.
    pub note: Option<String>,
}

impl Inventory {
    /// Like [`hwid_core::select_target`], but takes the first of the
    /// [visible devices](Self::visible_devices) that `selector` matches. Vulkan, for one, lists
    /// cards that `CUDA_VISIBLE_DEVICES` hides.
    ///
    /// The probe must have been given these [targets](crate::Probe::targets). If every GPU is hidden,
    /// a selector gets what it names, and no selector gets a software device. Both come with a note.
    /// The result is `None` if nothing matches.
    ///
    /// # Errors
    ///
    /// If there is no selector, and either the job's GPU cannot be told or it has no device at all.
    pub fn select_target(
        &self,
        targets: &[Target],
        selector: Option<&str>,
    ) -> Result<Option<Selection>, Unidentified> {
        let matching = matching_targets(targets, selector);
        let Some(&best) = matching.first() else { return Ok(None) };
        let (software, hardware): (Vec<_>, Vec<_>) =
            matching.iter().partition(|&&index| targets[index].is_software());
        let owner = |index: usize| self.gpu_of(&targets[index]);
        let plainly = |index| Ok(Some(Selection { index, note: None }));

        let first_visible = self.visible_devices().into_iter().find_map(|device| {
            hardware.iter().copied().find(|&index| is_view_of(&targets[index], device))
        });
        // A discrete GPU that may be the job's goes before an integrated one that surely is.
        let could_come_first = |index: usize| match first_visible.and_then(owner) {
            Some(first) => is_integrated(first) && !owner(index).is_some_and(is_integrated),
            None => true,
        };
        let is_doubtful = |index: usize| owner(index).is_none_or(|gpu| gpu.visible.is_none());
        let doubtful: Vec<_> = hardware
            .iter()
            .copied()
            .filter(|&each| is_doubtful(each) && could_come_first(each))
            .collect();

        // Such a target could be any card, which is no matter unless a variable picks among them.
        let is_any_ruled_out = self.gpus.iter().any(|gpu| gpu.is_restricted);
        match (doubtful.first(), first_visible) {
            (Some(&index), _) if !is_any_ruled_out || selector.is_some() => return plainly(index),
            (Some(&index), _) => {
                let reason = owner(index).map_or_else(
                    || "the API does not tell which card it is, and a variable hides some".into(),
                    |gpu| gpu.notes.join("; "),
                );
                return Err(Unidentified::new(format!("{}: {reason}", targets[index].name)));
            }
            (None, Some(index)) => return plainly(index),
            (None, None) => {}
        }

        let Some(hidden) = hardware.first().and_then(|&index| owner(index)) else {
            return plainly(best);
        };
        let reason = printable(&format!(
            "a job here would not get {}: {}",
            hidden.name,
            hidden.notes.join("; ")
        ));
        match (selector, software.first()) {
            (Some(_), _) => Ok(Some(Selection { index: best, note: Some(reason) })),
            (None, Some(&index)) => Ok(Some(Selection { index, note: Some(reason) })),
            (None, None) => Err(Unidentified::new(reason)),
        }
    }

    /// The GPU that `target` is a view of.
    pub fn gpu_of(&self, target: &Target) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.targets.contains(target))
    }
}

/// A target of a partitioned card counts for each partition, unless it has the UUID of another.
fn is_view_of(target: &Target, device: Device) -> bool {
    let uuid_of = |uuid: &Option<String>| uuid.as_ref().and_then(|uuid| uuid.parse().ok());
    let mut others = device.gpu.partitions.iter().filter(|&each| Some(each) != device.partition);
    device.gpu.targets.contains(target)
        && !others.any(|other| target.uuid.is_some() && uuid_of(&other.uuid) == target.uuid)
}
