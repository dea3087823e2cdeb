//! Draws the results of a tuning as one HTML page, as `hwid tune --report` does.
//!
//! The page has no script, loads nothing, and follows the reader's light or dark theme. Names of
//! specs, devices and parameters stay text in it, whatever they hold.
//!
//! A [`Report`] is one element of what `hwid tune --json` prints, so a page can also be drawn later:
//!
//! ```
//! use tuner_report::{Page, Report};
//! # let json = r#"[{
//! #     "spec": "blur.toml", "params": { "WG": 64 }, "problem": {}, "from": "measured", "launches": 9,
//! #     "median_ns": 41200, "timer": "device", "verified": true, "provisional": false,
//! #     "under_load": false, "candidates": [], "trials": []
//! # }]"#;
//!
//! // `json` is what `hwid tune blur.toml --json` printed.
//! let mut page = Page::new();
//! for report in serde_json::from_str::<Vec<Report>>(json)? {
//!     page.add(report);
//! }
//! assert!(page.to_html().contains("blur.toml"));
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
