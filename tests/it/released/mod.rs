//! Holds the product to its two promises: the programs in a release's user docs keep working, and
//! so does what a release stored.

mod digests;
mod programs;
mod stored;
mod sweeps;
