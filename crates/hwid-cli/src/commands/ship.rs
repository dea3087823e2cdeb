//! `ship`.

use anyhow::{Result, ensure};
use hwid_core::text::{count, printable};
use tuner_cache::{Bundle, TunerCache};
use tuner_spec::{Shipped, Sweep};

use super::bundles;
use crate::args::ShipArgs;
use crate::files::{Destination, FileKind, InputFiles};
use crate::output::{Exit, Output};

pub(super) fn run(args: &ShipArgs, cache: TunerCache, output: Output) -> Result<Exit> {
    let specs = load_specs(args)?;
    let inputs = InputFiles { specs: &args.specs, others: &[] };
    let file = Destination::new("--output", &args.output, FileKind::Bundle, inputs)?;
    let mut others = Bundle::default();
    for path in &args.bundle {
        others.merge(bundles::load(path)?);
    }

    let shipped = tuner_spec::ship(&specs, &cache.with_loaded_bundle(others), file.path())?;
    bundles::warn_of_doubts_in(&bundles::load(file.path())?, output);
    let line = |each: &Shipped| match each.outdated {
        0 => contents(each),
        removed => format!("{}, in place of {removed} of an older version", contents(each)),
    };
    report(&shipped, line, output)?;
    Ok(Exit::Success)
}

pub(super) fn check(args: &ShipArgs, output: Output) -> Result<Exit> {
    let (specs, bundle) = (load_specs(args)?, bundles::load(&args.output)?);
    let shipped = specs.iter().map(|spec| spec.shipped_in(&bundle));
    let shipped = shipped.collect::<Result<Vec<_>, _>>()?;
    let line = |each: &Shipped| match (each.records, each.outdated) {
        (0, 0) => format!("{}: no record; tune and ship it", each.spec),
        (0, _) => {
            format!("{}: only records of an older version; tune and ship it again", each.spec)
        }
        _ => contents(each),
    };
    report(&shipped, line, output)?;
    Ok(if shipped.iter().all(|each| each.records > 0) { Exit::Success } else { Exit::No })
}

fn load_specs(args: &ShipArgs) -> Result<Vec<Sweep>> {
    let is_toml = args.output.extension().is_some_and(|own| own.eq_ignore_ascii_case("toml"));
    ensure!(is_toml, "--output {}: a bundle's name ends in .toml", args.output.display());
    Ok(args.specs.iter().map(Sweep::load).collect::<Result<_, _>>()?)
}

fn contents(shipped: &Shipped) -> String {
    let records = count(shipped.records, "record");
    format!("{}: {records} of {}", shipped.spec, shipped.gpus.join(", "))
}

fn report(shipped: &[Shipped], line: impl Fn(&Shipped) -> String, output: Output) -> Result<()> {
    for each in shipped.iter().filter(|each| each.records > 0 && each.travels == Some(false)) {
        output.note(&format!(
            "warning: {}: on some GPU no winner may serve other problems; if the spec has \
             changed, `hwid tune` there compares the winners again",
            each.spec
        ));
    }
    let lines = || shipped.iter().map(|each| printable(&line(each))).collect::<Vec<_>>().join("\n");
    output.result(&shipped, lines)
}
