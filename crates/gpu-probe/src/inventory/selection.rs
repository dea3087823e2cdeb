//! Which of an API's targets is the GPU that a job here would get.

use hwid_core::text::printable;
use hwid_core::{Target, matching_targets};

use crate::inventory::device::is_integrated;
use crate::{Gpu, Inventory, Unidentified, UsableDevice};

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
        let plainly = |index| Ok(Some(Selection { index, note: None }));

        let visible = self.first_visible(targets, &hardware);
        if let Some(index) = self.first_doubtful(targets, &hardware, visible) {
            // Not knowing which card it is matters only if a variable picks among the cards.
            let is_any_ruled_out = self.gpus.iter().any(|gpu| gpu.is_restricted);
            if is_any_ruled_out && selector.is_none() {
                return Err(self.doubt_about(&targets[index]));
            }
            return plainly(index);
        }
        if let Some(index) = visible {
            return plainly(index);
        }

        let Some(hidden) = hardware.first().and_then(|&index| self.gpu_of(&targets[index])) else {
            return plainly(best);
        };
        let notes = hidden.notes.join("; ");
        let reason = printable(&format!("a job here would not get {}: {notes}", hidden.name));
        let fallback = if selector.is_some() { Some(best) } else { software.first().copied() };
        match fallback {
            Some(index) => Ok(Some(Selection { index, note: Some(reason) })),
            None => Err(Unidentified::new(reason)),
        }
    }

    /// Which of `choices`, that are positions among `targets`, a job would get first.
    fn first_visible(&self, targets: &[Target], choices: &[usize]) -> Option<usize> {
        self.visible_devices().into_iter().find_map(|device| {
            choices.iter().copied().find(|&index| is_view_of(&targets[index], device))
        })
    }

    /// The first of `choices` that a job may or may not get, and that would go before `visible`.
    fn first_doubtful(
        &self,
        targets: &[Target],
        choices: &[usize],
        visible: Option<usize>,
    ) -> Option<usize> {
        let visible = visible.and_then(|index| self.gpu_of(&targets[index]));
        choices.iter().copied().find(|&index| {
            let gpu = self.gpu_of(&targets[index]);
            let is_doubtful = gpu.is_none_or(|gpu| gpu.visible.is_none());
            // A discrete GPU that may be the job's goes before an integrated one that surely is.
            let goes_first = match visible {
                Some(visible) => is_integrated(visible) && !gpu.is_some_and(is_integrated),
                None => true,
            };
            is_doubtful && goes_first
        })
    }

    fn doubt_about(&self, target: &Target) -> Unidentified {
        let reason = match self.gpu_of(target) {
            Some(gpu) => gpu.notes.join("; "),
            None => "the API does not tell which card it is, and a variable hides some".into(),
        };
        Unidentified::new(format!("{}: {reason}", target.name))
    }

    /// The GPU that `target` is a view of.
    pub fn gpu_of(&self, target: &Target) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.targets.contains(target))
    }
}

/// A target of a partitioned card counts for each partition, unless it has the UUID of another.
fn is_view_of(target: &Target, device: UsableDevice) -> bool {
    let uuid_of = |uuid: &Option<String>| uuid.as_ref().and_then(|uuid| uuid.parse().ok());
    let mut others = device.gpu.partitions.iter().filter(|&each| Some(each) != device.partition);
    device.gpu.targets.contains(target)
        && !others.any(|other| target.uuid.is_some() && uuid_of(&other.uuid) == target.uuid)
}
