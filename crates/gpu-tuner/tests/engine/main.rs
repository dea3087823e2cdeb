//! The engine on a simulated device with a simulated clock, where the right answers are known.

mod background;
mod budget;
mod cpu;
mod journal;
mod measuring;
mod records;
mod search;
mod simulation;
mod sizes;
mod timing;
mod trust;
