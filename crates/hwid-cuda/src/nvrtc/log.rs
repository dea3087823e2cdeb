//! What the compiler's log says.

use serde::{Deserialize, Serialize};

/// What one kernel needs of a multiprocessor, as the assembler reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// The registers of each thread, such as `32`.
    pub registers: u32,
    /// The bytes that each thread's code stores to memory for want of registers.
    pub spill_store_bytes: u32,
    /// The bytes that it loads back.
    pub spill_load_bytes: u32,
    /// The bytes of each thread's stack frame, which holds its spills and local arrays.
    pub stack_bytes: u32,
    /// The bytes of a block's `__shared__` variables, without any dynamic shared memory.
    pub shared_bytes: u32,
}

/// What `log` says of the kernel whose lowered name is `name`.
pub(super) fn resources(log: &str, name: &str) -> Option<Resources> {
    let heading = format!("Function properties for {name}");
    let mut lines = log.lines().skip_while(|line| !line.trim_end().ends_with(&heading)).skip(1);
    let frame = lines.next()?;
    let usage = lines.find(|line| line.contains(": Used "))?;
    Some(Resources {
        registers: number_before(usage, " register")?,
        spill_store_bytes: number_before(frame, " bytes spill stores")?,
        spill_load_bytes: number_before(frame, " bytes spill loads")?,
        stack_bytes: number_before(frame, " bytes stack frame")?,
        // It is left out where it is 0.
        shared_bytes: number_before(usage, " bytes smem").unwrap_or(0),
    })
}

fn number_before(line: &str, words: &str) -> Option<u32> {
    line.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
}

/// The first error in `log`, which usually causes the others.
pub(super) fn first_error(log: &str) -> &str {
    // The lines that quote the source are indented.
    let is_error = |line: &&str| {
        !line.starts_with(' ')
            && ["error:", "error #", "error  ", "fatal"].iter().any(|word| line.contains(word))
    };
    let line = log.lines().find(is_error).unwrap_or(log).trim();
    // This is where NVRTC puts the names that it is asked to lower.
    match line.strip_prefix("__nv_name_map").and_then(|rest| rest.split_once(": ")) {
        Some((_, message)) => message,
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_gets_its_own_figures() {
        let log = "ptxas info    : Function properties for sum_twice
ptxas         .     400 bytes stack frame, 16 bytes spill stores, 24 bytes spill loads
ptxas info    : Used 32 registers, used 1 barriers, 256 bytes smem, 372 bytes cmem[0]
ptxas info    : Function properties for sum
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 4 registers";
        let twice = Resources {
            registers: 32,
            spill_store_bytes: 16,
            spill_load_bytes: 24,
            stack_bytes: 400,
            shared_bytes: 256,
        };
        assert_eq!(resources(log, "sum_twice"), Some(twice));
        assert_eq!(resources(log, "sum"), Some(Resources { registers: 4, ..Resources::default() }));
        assert_eq!(resources(log, "twice"), None);
    }
}
