//! Answers a query from the records, without launching anything.

pub(crate) mod answer;
pub(crate) mod choice;
pub(crate) mod elsewhere;
pub(crate) mod explain;
pub(crate) mod find;
pub(crate) mod hint;
pub(crate) mod kin;
pub(crate) mod runner_up;
pub(crate) mod vote;
