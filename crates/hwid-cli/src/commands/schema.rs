//! `schema`.

use anyhow::Result;

use crate::output::Output;

/// It is JSON whether or not that is asked for.
pub(super) fn run(output: Output) -> Result<()> {
    output.line(tuner_spec::SCHEMA.trim_end())
}
