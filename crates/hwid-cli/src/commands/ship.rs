//! `ship`.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use hwid_core::WorkgroupLimits;
use hwid_core::text::{self, count, printable};
use tuner_cache::{Bundle, TunerCache};
use tuner_spec::{Shipped, Sweep};

use super::bundles;
use crate::args::ShipArgs;
use crate::files::{Destination, FileKind, InputFiles};
use crate::output::{Exit, Output};

const MAX_SELECTOR_BYTES: u64 = 256 << 20;

pub(super) fn run(args: &ShipArgs, cache: TunerCache, output: Output) -> Result<Exit> {
    let specs = load_specs(args)?;
    let mut others = Bundle::default();
    for path in &args.bundle {
        others.merge(bundles::load(path)?);
    }
    let cache = cache.with_loaded_bundle(others);

    let limits = args.limits.get().without_device();
    let shipped = if is_bundle(args) {
        ensure!(
            limits == WorkgroupLimits::NONE,
            "--limits is for a selector; a bundle is asked within the limits of each device"
        );
        let inputs = InputFiles { specs: &args.specs, others: &[] };
        let file = Destination::new("--output", &args.output, FileKind::Bundle, inputs)?;
        let shipped = tuner_spec::ship(&specs, &cache, file.path())?;
        bundles::warn_of_doubts_in(&bundles::load(file.path())?, output);
        shipped
    } else {
        let shipped = tuner_spec::ship_selector(&specs, &cache, limits, &args.output)?;
        for Shipped { spec, doubtful, .. } in shipped.iter().filter(|each| each.doubtful > 0) {
            let records = count(*doubtful, "provisional or unverified record");
            output.note(&format!("warning: the selector has {records} of {spec}; tune again"));
        }
        shipped
    };
    let line = |each: &Shipped| {
        let mut line = contents(each);
        if each.outdated > 0 {
            line += &format!(", in place of {} of an older version", each.outdated);
        }
        if each.refuted > 0 {
            line += &format!("; removed {}", count(each.refuted, "refuted record"));
        }
        line
    };
    report(&shipped, line, output)?;
    Ok(if shipped.iter().all(|each| each.records > 0) { Exit::Success } else { Exit::No })
}

pub(super) fn check(args: &ShipArgs, cache: &TunerCache, output: Output) -> Result<Exit> {
    let specs = load_specs(args)?;
    let bundle = is_bundle(args).then(|| bundles::load(&args.output)).transpose()?;
    let mut shipped = if let Some(bundle) = &bundle {
        specs.iter().map(|spec| spec.shipped_in(bundle)).collect::<Result<Vec<_>, _>>()?
    } else {
        let selector =
            File::open(&args.output).and_then(|file| text::read(file, MAX_SELECTOR_BYTES));
        let limits = args.limits.get().without_device();
        let selector = selector.with_context(|| args.output.display().to_string())?;
        specs
            .iter()
            .map(|spec| spec.shipped_in_selector(&selector, limits))
            .collect::<Result<_, _>>()?
    };
    for (each, spec) in shipped.iter_mut().zip(&specs) {
        each.refuted = spec.refuted_in(bundle.as_ref(), cache)?;
    }
    let line = |each: &Shipped| match (each.records, each.outdated) {
        _ if each.refuted > 0 => {
            let refuted = count(each.refuted, "record");
            format!("{}: a tuning here has refuted {refuted}; tune and ship it again", each.spec)
        }
        (0, 0) => format!("{}: no record; tune and ship it", each.spec),
        (0, _) => {
            format!("{}: only records of an older version; tune and ship it again", each.spec)
        }
        _ => contents(each),
    };
    report(&shipped, line, output)?;
    let is_sound = |each: &Shipped| each.records > 0 && each.refuted == 0;
    Ok(if shipped.iter().all(is_sound) { Exit::Success } else { Exit::No })
}

fn is_bundle(args: &ShipArgs) -> bool {
    args.output.extension().is_some_and(|own| own.eq_ignore_ascii_case("toml"))
}

fn load_specs(args: &ShipArgs) -> Result<Vec<Sweep>> {
    Ok(args.specs.iter().map(Sweep::load).collect::<Result<_, _>>()?)
}

fn contents(shipped: &Shipped) -> String {
    if shipped.records == 0 {
        return format!("{}: no record", shipped.spec);
    }
    let records = count(shipped.records, "record");
    format!("{}: {records} of {}", shipped.spec, shipped.gpus.join(", "))
}

fn report(shipped: &[Shipped], line: impl Fn(&Shipped) -> String, output: Output) -> Result<()> {
    for each in shipped.iter().filter(|each| each.records > 0) {
        let Shipped { spec, gpus, outdated_gpus, .. } = each;
        if each.travels == Some(false) {
            let place = match &gpus[..] {
                [only] => only.clone(),
                all => format!("at least one of {}", all.join(", ")),
            };
            output.note(&format!(
                "warning: {spec}: no winner may serve untuned problems on {place}, so those get the \
                 default; tune the spec as it is now there"
            ));
        }
        for gpu in outdated_gpus {
            output.note(&format!(
                "warning: {spec} has changed since it was tuned on {gpu}; tune it there again"
            ));
        }
    }
    let lines = || shipped.iter().map(|each| printable(&line(each))).collect::<Vec<_>>().join("\n");
    output.result(&shipped, lines)
}
