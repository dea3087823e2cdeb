//! Draws the results of a tuning as one HTML page, as `hwid tune --report` does.
//!
//! The page has no script, loads nothing, and follows the reader's light or dark theme. Names of
//! specs, devices and parameters stay text in it, whatever they hold.
//!
//! A [`Report`] is one element of what `hwid tune --json` prints, so a page can also be drawn later:
//!
//! ```no_run
//! use tuner_report::{Page, Report};
//!
//! let reports: Vec<Report> = serde_json::from_str(&std::fs::read_to_string("tuned.json")?)?;
//! let mut page = Page::new();
//! for report in reports {
//!     page.add(report);
//! }
//! std::fs::write("report.html", page.to_html())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod charts;
mod factors;
mod importance;
mod page;
mod section;
mod sweep;
mod travellers;
mod words;

pub use importance::importance;
pub use page::Page;
#[doc(hidden)]
pub use sweep::headline;
pub use tuner_spec::Report;
