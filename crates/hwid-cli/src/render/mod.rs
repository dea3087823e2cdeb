//! Results as text for a person.

mod api;
mod cache;
mod compiled;
pub(crate) mod fleet;
mod growing_table;
mod inventory;
mod phrases;
mod selftest;
mod table;
mod tuning;

pub(crate) use api::{platforms, profile};
pub(crate) use cache::{explanation, records};
pub(crate) use compiled::compiled;
pub(crate) use growing_table::GrowingTable;
pub(crate) use inventory::inventory;
pub(crate) use phrases::{at_problem, median, or_dash, origin, title};
pub(crate) use selftest::selftest;
pub(crate) use table::table;
pub(crate) use tuning::{outcome, sweep, travellers};
