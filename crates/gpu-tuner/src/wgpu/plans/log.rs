//! The buffer through which the watched copy of a shader reports what it has done.

use naga::{GlobalVariable, Handle, Module, ResourceBinding};

use crate::run::Sightings;

pub(super) const NAME: &str = "hwid_log";

/// The host sets this word to vary where stray reads go.
pub(super) const TURN: u32 = 0;
/// The shader sets each of these two words to 1.
pub(super) const STRAY_READ: u32 = 1;
pub(super) const LONG_LOOP: u32 = 2;
/// This word stays 0.
pub(super) const SPARE: u32 = 3;
/// After those, each global variable has a flag for a stray write, and its index.
const FIRST_ENTRY: u32 = 4;
const WORDS_IN_AN_ENTRY: u32 = 2;
/// The log itself, and the counter of a shader's rounds.
const ADDED_VARIABLES: u32 = 2;

/// It is in group 0.
pub(super) struct Log {
    pub binding: u32,
    words: u32,
    /// The binding of each global variable of the copy, in the order of their entries.
    variables: Vec<Option<ResourceBinding>>,
}

impl Log {
    /// A log for a copy of `module`, at a binding that it does not use.
    pub(super) fn for_copy_of(module: &Module) -> Self {
        let places = module.global_variables.iter().filter_map(|(_, each)| each.binding);
        let taken: Vec<_> = places.filter(|place| place.group == 0).map(|at| at.binding).collect();
        let entries = module.global_variables.len() as u32 + ADDED_VARIABLES;
        Self {
            binding: (0..).find(|binding| !taken.contains(binding)).unwrap_or_default(),
            words: FIRST_ENTRY + entries * WORDS_IN_AN_ENTRY,
            variables: Vec::new(),
        }
    }

    pub(super) fn declaration(&self) -> String {
        let Self { binding, words, .. } = self;
        format!(
            "@group(0) @binding({binding}) var<storage, read_write> {NAME}: array<u32, {words}>;"
        )
    }

    /// Learns the variables of the `copy` that declares it, and returns its own.
    pub(super) fn find_in(&mut self, copy: &Module) -> Option<Handle<GlobalVariable>> {
        self.variables = copy.global_variables.iter().map(|(_, each)| each.binding).collect();
        let mut variables = copy.global_variables.iter();
        variables.find(|(_, each)| each.name.as_deref() == Some(NAME)).map(|(handle, _)| handle)
    }

    /// The word that flags a stray write to `variable`. The index follows it.
    pub(super) fn entry_of(variable: Handle<GlobalVariable>) -> u32 {
        FIRST_ENTRY + variable.index() as u32 * WORDS_IN_AN_ENTRY
    }

    pub(super) fn bytes(&self) -> u64 {
        u64::from(self.words) * 4
    }

    /// What it must hold before a launch.
    pub(super) fn initial_contents(&self, turn: u32) -> Vec<u8> {
        (0..self.words).flat_map(|word| if word == TURN { turn } else { 0 }.to_le_bytes()).collect()
    }

    /// The first binding that the log's `contents` have a stray write for, and one such index.
    pub(super) fn stray_write(&self, contents: &[u8]) -> Option<(ResourceBinding, u32)> {
        let words = words_of(contents);
        let entries = words.get(FIRST_ENTRY as usize..)?.as_chunks().0;
        for (binding, &[flag, index]) in self.variables.iter().zip(entries) {
            if flag != 0
                && let Some(binding) = *binding
            {
                return Some((binding, index));
            }
        }
        None
    }

    /// Adds what else the log's `contents` show.
    pub(super) fn add_sightings(contents: &[u8], sightings: &mut Sightings) {
        let words = words_of(contents);
        let is_set = |word: u32| words.get(word as usize).is_some_and(|&flag| flag != 0);
        sightings.has_read_outside |= is_set(STRAY_READ);
        sightings.has_looped_long |= is_set(LONG_LOOP);
    }
}

fn words_of(contents: &[u8]) -> Vec<u32> {
    contents.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
