//! The digests that stand for a spec's data and for how its results are verified.

use std::io::Read;

use gpu_tuner::L2Cache;
use gpu_tuner::plan::{
    Argument, Contents, DataFile, Extent, Filter, Number, Reference, Texture, about,
};
use hwid_core::{Digest, FieldHasher, WorkgroupSize};
use tuner_cache::Record;

use super::Kernel;

/// What stands for an absent `rtol` and `atol` in a digest. Stored digests have these.
const ABSENT_IN_DIGEST: [f64; 2] = [1e-5, 1e-6];

#[cfg_attr(not(feature = "run"), allow(dead_code))]
pub(crate) struct Digests {
    /// Everything outside the key and the space that decides which configuration wins.
    pub checks: Digest,
    /// The same without the default and the candidates, which change no trial's time.
    pub conditions: Digest,
}

impl Kernel {
    /// Records store `checks`, so for any spec that was ever valid its fields never change. What
    /// only newer keys can express comes last, and only where a spec uses them.
    pub(crate) fn digests(&self) -> Result<Digests, String> {
        let space = self.space();
        let mut checks = FieldHasher::new("hwid/checks/v1");
        let mut conditions = FieldHasher::new("hwid/conditions/v1");
        conditions.number(Record::RULES);
        for hasher in [&mut checks, &mut conditions] {
            hasher.number(self.plan.verifies).number(self.plan.is_guarded);
            hasher.number(space.dimensions() as u64).bytes(self.plan.size_defines.join(","));
        }
        for sizes in [space.default_size().as_slice(), space.listed_sizes().unwrap_or_default()] {
            let lengths = sizes.iter().copied().flat_map(WorkgroupSize::get);
            checks.bytes(lengths.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        }
        // Data files may be large, so each is read once for both digests.
        for argument in &self.plan.arguments {
            hash_argument(argument, &mut [&mut checks, &mut conditions])?;
        }

        for hasher in [&mut checks, &mut conditions] {
            for formula in self.plan.constants.iter().filter_map(|constant| constant.formula()) {
                hasher.bytes("constant").bytes(formula.digest().as_bytes());
            }
            if let Some(reference) = &self.plan.reference {
                hash_reference(reference, hasher);
            }
            for step in self.plan.steps.iter().filter(|step| step.names_arguments) {
                hasher.bytes("step");
                for &position in &step.arguments {
                    hasher.number(position as u64);
                }
            }
            if self.plan.l2 != L2Cache::Warm {
                hasher.bytes("l2").bytes(self.plan.l2.to_string());
            }
        }
        for (name, value) in space.default_params().iter() {
            value.add_to(checks.bytes("default").bytes(name));
        }
        for hasher in [&mut checks, &mut conditions] {
            if self.plan.is_by_name {
                for name in self.plan.arguments.iter().flat_map(|argument| &argument.name) {
                    hasher.bytes("name").bytes(name);
                }
                let lists_them =
                    self.plan.reference.as_ref().is_some_and(|own| own.names_arguments);
                hasher.number(lists_them);
            }
            if let Some(files) = self.files.digest_of_problem() {
                hasher.bytes("inputs").bytes(files.as_bytes());
            }
        }
        Ok(Digests { checks: checks.finish(), conditions: conditions.finish() })
    }
}

/// The kind of its contents and their numbers, as stored hashes spell them.
pub(super) fn contents_to_hash(argument: &Argument) -> (&'static str, &[Number]) {
    match &argument.contents {
        Contents::Random(range) => ("random", range.as_ref().map_or(&[][..], |range| range)),
        Contents::Zero => ("zero", &[][..]),
        Contents::Filled(number) => ("filled", std::slice::from_ref(number)),
        Contents::File(_) => ("file", &[][..]),
        Contents::Sampler(Filter::Linear) => ("linear", &[][..]),
        Contents::Sampler(Filter::Nearest) => ("nearest", &[][..]),
        Contents::Sampler(Filter::LinearNormalized) => ("linear-normalized", &[][..]),
        Contents::Sampler(Filter::NearestNormalized) => ("nearest-normalized", &[][..]),
        Contents::Local => ("local", &[][..]),
        Contents::Value(_) | Contents::Values(_) => {
            ("values", argument.numbers().unwrap_or_default())
        }
    }
}

/// Adds all that bears on how a configuration is checked to each of `hashers`. Records store
/// the result, so these fields never change.
fn hash_argument(argument: &Argument, hashers: &mut [&mut FieldHasher]) -> Result<(), String> {
    let (kind, numbers) = contents_to_hash(argument);
    for hasher in hashers.iter_mut() {
        hasher.bytes(kind).bytes(argument.element.to_string());
        hasher.number(argument.len).number(argument.expect.is_some());
        for (given, absent) in [argument.rtol, argument.atol].into_iter().zip(ABSENT_IN_DIGEST) {
            hasher.number(given.unwrap_or(absent).to_bits());
            if given == Some(absent) {
                hasher.bytes("given");
            }
        }
        for number in numbers {
            hasher.bytes(number.to_string());
        }
        if argument.is_scratch {
            hasher.bytes("scratch");
        }
        for (position, formula) in &argument.varying {
            hasher.bytes("varying").number(*position as u64).bytes(formula.digest().as_bytes());
        }
        if let Some(len) = &argument.varying_len {
            hasher.bytes("len").bytes(len.digest().as_bytes());
        }
        if let Some(symbol) = &argument.symbol {
            hasher.bytes("symbol").bytes(symbol);
        }
        if argument.compares_sum {
            hasher.bytes("sum");
        }
        if let Some(Texture { format, extent: [width, height, _] }) = &argument.texture {
            hasher.bytes(&format.name).number(*width).number(*height);
        }
    }
    for data @ DataFile { path, .. } in argument.files() {
        let (mut file, mut chunk) = (data.definition().map_err(about(path))?, Vec::new());
        while file.by_ref().take(1 << 20).read_to_end(&mut chunk).map_err(about(path))? > 0 {
            for hasher in hashers.iter_mut() {
                hasher.bytes(&chunk);
            }
            chunk.clear();
        }
    }
    Ok(())
}

/// Adds all that decides its result.
fn hash_reference(reference: &Reference, hasher: &mut FieldHasher) {
    let program = reference.source.program(reference.entry.as_deref().unwrap_or_default());
    hasher.bytes("reference").bytes(program.fingerprint().as_bytes());
    let (kind, lengths) = match reference.extent {
        Extent::Items(items) => ("items", items),
        Extent::Groups(groups) => ("groups", groups),
    };
    hasher.bytes(kind).number(reference.dimensions as u64);
    for length in lengths.into_iter().chain(reference.workgroup.map_or([0; 3], WorkgroupSize::get))
    {
        hasher.number(length);
    }
    for &position in &reference.arguments {
        hasher.number(position as u64);
    }
}
