//! Notices when other programs compete for a device that is the CPU.
//!
//! Steady competition looks like a slower device, so the timings alone cannot show it.

#[derive(Debug, Default)]
pub(super) struct Load {
    looks: usize,
    shared: usize,
}

impl Load {
    /// Call between launches, when only this thread of ours is running. Only Linux tells.
    pub(super) fn look(&mut self) {
        let figures = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let running = figures.split([' ', '/']).nth(3).and_then(|count| count.parse::<u32>().ok());
        self.looks += 1;
        self.shared += usize::from(running > Some(1));
    }

    pub(super) fn is_shared(&self) -> bool {
        self.shared * 4 > self.looks * 3
    }
}
