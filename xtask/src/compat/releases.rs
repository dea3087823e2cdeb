//! The releases whose users must not be broken.

pub(super) struct Release {
    pub version: &'static str,
    pub commit: &'static str,
    /// The folder of its listings.
    pub listings: &'static str,
    /// Its tests that an allowed change can fail. Say beside each why, and what stands in for it.
    pub skipped_tests: &'static [&'static str],
    /// Its examples that cannot be run to a successful end on every machine.
    pub examples_only_built: &'static [&'static str],
    /// Its libraries that now re-export a type which they used to define. cargo-semver-checks
    /// takes such a type for removed, so only the listing of the API guards these.
    pub skipped_by_semver_checks: &'static [&'static str],
}

pub(super) const RELEASES: &[Release] = &[Release {
    version: "0.2.0",
    commit: "9d1c9a49f0180f28f74fc29d9539f1337a6cabb7",
    listings: "tests/released/v0_2",
    skipped_tests: &[
        // It compares whole JSON documents, so a new field fails it. `json.txt` stands in for it.
        "inventory::every_machine_replays_as_expected",
        // It takes `.cu` for an unknown language. Today's test of that name has all its other cases.
        "specs::a_malformed_spec",
        // It expects an unchanged benchmark on the last line of the Markdown, where those are now
        // folded away. Today's test of that name checks the same row.
        "names_stay_text",
    ],
    // The first serves until it is killed, and the second needs an NVIDIA GPU.
    examples_only_built: &["serve_hardware", "xtask_checks"],
    skipped_by_semver_checks: &[],
}];
