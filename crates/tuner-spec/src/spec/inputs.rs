//! The digests that tell a spec's records from those of the same kernel with other arguments.

use std::collections::BTreeMap;
use std::io::Read;

use hwid_core::{Digest, FieldHasher};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tuner_cache::internal::Inputs;

use super::Kernel;
use super::checks::contents_to_hash;
use gpu_tuner::plan::{Argument, Contents, Texture};

/// What an `[[arg]]` itself says. A data file may give the rest, but a shipped program lacks those.
#[derive(Deserialize)]
struct WrittenArgument {
    file: Option<String>,
    expect: Option<IgnoredAny>,
    len: Option<IgnoredAny>,
    #[serde(rename = "type")]
    element: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct WrittenArguments {
    #[serde(default)]
    arg: Vec<WrittenArgument>,
    #[serde(default)]
    args: BTreeMap<String, WrittenArgument>,
}

impl Kernel {
    /// What the kernel is launched with, without how its results are judged. Records store it, so
    /// for any spec that was ever valid its fields never change.
    pub(crate) fn inputs(&self) -> Result<Inputs, String> {
        let written: WrittenArguments =
            toml::from_str(&self.snapshot.text).map_err(|error| error.to_string())?;
        let mut hasher = FieldHasher::new("hwid/inputs/v1");
        let all = written.arg.iter().chain(written.args.values());
        for (argument, written) in self.plan.arguments.iter().zip(all) {
            describe(argument, written, &mut hasher);
        }
        for step in self.plan.steps.iter().filter(|step| step.names_arguments) {
            hasher.bytes("step");
            for &position in &step.arguments {
                hasher.number(position as u64);
            }
        }
        for name in written.args.keys() {
            hasher.bytes("name").bytes(name);
        }
        Ok(Inputs::new(hasher.finish(), self.digest_of_input_files()))
    }

    /// `None` if it has none, or one cannot be read.
    fn digest_of_input_files(&self) -> Option<Digest> {
        let mut hasher = None;
        for argument in &self.plan.arguments {
            let Contents::File(data) = &argument.contents else { continue };
            let hasher = hasher.get_or_insert_with(|| FieldHasher::new("hwid/input-files/v1"));
            let (mut file, mut chunk) = (data.definition().ok()?, Vec::new());
            while file.by_ref().take(1 << 20).read_to_end(&mut chunk).ok()? > 0 {
                hasher.bytes(&chunk);
                chunk.clear();
            }
            hasher.bytes("");
        }
        if let Some(files) = self.files.digest_of_problem() {
            let hasher = hasher.get_or_insert_with(|| FieldHasher::new("hwid/input-files/v1"));
            hasher.bytes("inputs").bytes(files.as_bytes());
        }
        hasher.map(|hasher| hasher.finish())
    }
}

fn describe(argument: &Argument, written: &WrittenArgument, hasher: &mut FieldHasher) {
    let (kind, numbers) = contents_to_hash(argument);
    hasher.bytes("argument").bytes(kind).number(numbers.len() as u64);
    for number in numbers {
        hasher.bytes(number.to_string());
    }
    if let Some(name) = &written.file {
        hasher.bytes("file").bytes(name);
    }
    if written.element.is_some() || (written.file.is_none() && written.expect.is_none()) {
        hasher.bytes("type").bytes(argument.element.to_string());
    }
    // The room that a varying length gets depends on the candidates, so its formula stands for it.
    if let Some(len) = &argument.varying_len {
        hasher.bytes("varying len").bytes(len.digest().as_bytes());
    } else if written.len.is_some() || written.file.is_none() {
        hasher.bytes("len").number(argument.len);
    }
    for (position, formula) in &argument.varying {
        hasher.bytes("varying").number(*position as u64).bytes(formula.digest().as_bytes());
    }
    if let Some(symbol) = &argument.symbol {
        hasher.bytes("symbol").bytes(symbol);
    }
    if let Some(Texture { format, extent: [width, height, depth] }) = &argument.texture {
        hasher.bytes("texture").bytes(&format.name).number(*width).number(*height).number(*depth);
    }
}
