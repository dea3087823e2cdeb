//! The table that divan prints.
//!
//! ```text
//! codecs        fastest       │ slowest       │ median        │ mean          │ samples │ iters
//! ├─ decode     118.8 µs      │ 122.4 µs      │ 120 µs        │ 120.1 µs      │ 100     │ 100
//! ╰─ encode                   │               │               │               │         │
//!    ╰─ 1024    301.2 µs      │ 309.9 µs      │ 303.4 µs      │ 303.8 µs      │ 100     │ 100
//!               3.399 MB/s    │ 3.304 MB/s    │ 3.375 MB/s    │ 3.37 MB/s     │         │
//! ```
//!
//! A benchmark is named for its path in the tree, as in `codecs::encode::1024`. The fastest and the
//! slowest sample say little of the others, so they are not taken for a spread.

use crate::measurement::Measurement;
use crate::words::about_benchmark;

/// The characters by which each level of the tree is indented.
const INDENT: usize = 3;

#[derive(Default)]
pub(super) struct DivanTable<'a> {
    /// The names from the root to the last row. It is empty outside a table.
    path: Vec<&'a str>,
    /// Whether the last row lacks its figures, as the benchmark's own output came between.
    is_waiting: bool,
}

/// The cells of a row that matter here.
struct DivanRow<'a> {
    /// The name, and the fastest time.
    first: &'a str,
    median: &'a str,
}

impl<'a> DivanRow<'a> {
    fn of(line: &'a str) -> Option<Self> {
        // Past the mean, the samples and the iterations. The tree is drawn with this bar too.
        let mut cells = line.rsplitn(6, '│').skip(3);
        let median = cells.next()?.trim();
        Some(Self { first: cells.nth(1)?.trim(), median })
    }
}

impl<'a> DivanTable<'a> {
    /// The result that `line` gives, if any.
    pub(super) fn add(&mut self, line: &'a str) -> Result<Option<Measurement>, String> {
        if let Some(row) = DivanRow::of(line)
            && row.median == "median"
            && let Some(root) = row.first.strip_suffix("fastest")
        {
            self.check_is_not_waiting()?;
            self.path = vec![root.trim_end()];
        } else if self.path.is_empty() {
            return Ok(None);
        } else if let Some((depth, rest)) = branch(line) {
            self.check_is_not_waiting()?;
            self.path.truncate(depth);
            return self.add_branch(rest);
        } else if self.is_waiting {
            return DivanRow::of(line).map(|row| self.measurement(&row)).transpose();
        } else if line.trim().is_empty() {
            self.path.clear();
        }
        Ok(None)
    }

    /// A benchmark that panics leaves its name and nothing more.
    pub(super) fn check_is_not_waiting(&self) -> Result<(), String> {
        if self.is_waiting {
            return Err(about_benchmark(&self.path.join("::"), "it started, and gave no result"));
        }
        Ok(())
    }

    fn add_branch(&mut self, rest: &'a str) -> Result<Option<Measurement>, String> {
        let Some(row) = DivanRow::of(rest) else {
            self.path.push(rest.split("  ").next().unwrap_or(rest));
            self.is_waiting = true;
            return Ok(None);
        };
        // This is a group, or a benchmark that is ignored.
        if row.median.is_empty() {
            self.path.push(row.first);
            return Ok(None);
        }
        // The fastest time is two words.
        self.path.push(row.first.rsplitn(3, ' ').last().unwrap_or(row.first).trim_end());
        self.measurement(&row).map(Some)
    }

    fn measurement(&mut self, row: &DivanRow) -> Result<Measurement, String> {
        self.is_waiting = false;
        let name = self.path.join("::");
        if let Some((digits, unit)) = row.median.split_once(' ')
            && let Ok(value) = digits.parse()
        {
            // Divan's minutes.
            return Ok(Measurement::new(name, value, if unit == "m" { "min" } else { unit }));
        }
        Err(about_benchmark(&name, format!("its median cannot be read from `{}`", row.median)))
    }
}

/// How many names are above a branch of the tree, and the rest of its line.
fn branch(line: &str) -> Option<(usize, &str)> {
    let from_fork = line.trim_start_matches([' ', '│']);
    let rest = from_fork.strip_prefix("├─ ").or(from_fork.strip_prefix("╰─ "))?;
    let indent = line[..line.len() - from_fork.len()].chars().count();
    Some((indent / INDENT + 1, rest))
}
