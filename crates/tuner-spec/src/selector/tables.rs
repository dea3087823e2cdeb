//! What is known of a spec as plain data, in the shape of the runtime's types.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpu_tuner::{Error, ErrorKind};
use hwid_core::{
    Arch, Configuration, ParamValue, Params, Vendor, WorkgroupLimits, WorkgroupSize, spellings,
};
use tuner_cache::internal::{self, Standing, TravelTable, TunedGpu};
use tuner_cache::{Miss, TunerCache, named_target};
use tuner_space::Formula;

use super::routine::{Routine, RoutineWriter, Slot, is_fraction};
use super::settings::{Setting, Settings};
use crate::Sweep;
use crate::spec::Posed;

pub(super) enum Data {
    Text(String),
    Flag(bool),
    Maybe(Option<ParamValue>),
    /// A configuration or a problem.
    Values(Vec<ParamValue>),
    /// The values that one place of a configuration may have.
    Choices(Vec<ParamValue>),
    Losses(Vec<u32>),
    /// The runtime's name for the type of its items, and those.
    List(&'static str, Vec<Data>),
    Record(&'static str, Vec<(&'static str, Data)>),
    /// The spec's routine.
    Launch,
    /// The file's one list of architectures.
    Architectures,
}

/// What all values of a figure or a parameter are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A whole number above 0.
    Count,
    Integer,
    Float,
    Boolean,
    Text,
    Mixed,
}

impl Kind {
    pub(super) fn of(values: &[ParamValue]) -> Self {
        if values.iter().all(|value| matches!(value, ParamValue::Integer(1..))) {
            return Self::Count;
        }
        let kind_of = |value: &ParamValue| match value {
            ParamValue::Integer(_) => Self::Integer,
            ParamValue::Float(_) => Self::Float,
            ParamValue::Bool(_) => Self::Boolean,
            ParamValue::Text(_) => Self::Text,
        };
        let first = kind_of(&values[0]);
        if values.iter().all(|value| kind_of(value) == first) { first } else { Self::Mixed }
    }

    /// The runtime's word for it.
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Boolean => "boolean",
            Self::Text => "text",
            Self::Mixed => "mixed",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Count => "a whole number above 0",
            Self::Integer => "a whole number",
            Self::Float => "a finite number",
            Self::Boolean => "true or false",
            Self::Text => "a string",
            Self::Mixed => "a value of any kind",
        }
    }
}

/// A figure or a parameter.
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    /// The one value of a figure that the spec does not vary. A struct has no field for it, since C
    /// would take one that is left out for 0.
    pub fixed: Option<ParamValue>,
}

/// All that a selector has for one spec.
pub(super) struct Function {
    pub name: String,
    pub figures: Vec<Field>,
    pub params: Vec<Field>,
    /// How many values a configuration has.
    pub places: usize,
    pub defines: usize,
    pub consts: usize,
    pub routine: Routine,
    pub spec: Data,
    architectures: BTreeSet<Arch>,
}

impl Function {
    /// `cache` has only records of `sweep`, and `posed` is that at any problem.
    pub(super) fn new(
        name: String,
        sweep: &Sweep,
        posed: &Arc<Posed>,
        cache: &TunerCache,
        limits: WorkgroupLimits,
    ) -> Result<Self, Error> {
        let reader = Reader { sweep, posed, cache, limits, sizes: listed_sizes(sweep, posed)? };
        let open = &posed.rules.space;
        let field = |name: &str, values| Field {
            name: name.into(),
            kind: Kind::of(values),
            fixed: posed.family.fixed.get(name).cloned(),
        };
        let figures: Vec<_> =
            open.figures.iter().map(|name| field(name, sweep.figures.values_of(name))).collect();
        if let Some(Field { name, .. }) = figures.iter().find(|each| each.kind == Kind::Mixed) {
            let cause = format!(
                "for a selector, the values of `{name}` must be of one kind, such as 1.0 and 0.5"
            );
            return Err(Error::new(ErrorKind::Input, sweep.name(), cause));
        }

        let of_space = |error| Error::caused_by(ErrorKind::Space, sweep.name(), error);
        let Settings { defines, consts } = Settings::new(posed)
            .map_err(|cause| Error::new(ErrorKind::Input, sweep.name(), cause))?;
        let settings: Vec<_> = defines.iter().chain(&consts).collect();
        let routine = RoutineWriter::write(open, &reader.slots(&figures), &settings, limits)
            .map_err(of_space)?;

        let gpus = internal::tuned_gpus(cache, &posed.query(&named_target(""), limits)?);
        let defaults = reader.defaults();
        let places = defaults.len();
        let lack = match open.searches_size && open.default_size.is_none() {
            true => "the spec's `default` gives no size",
            false => "the default cannot run here or has failed elsewhere",
        };
        let names = |settings: &[Setting]| texts(settings.iter().map(|each| each.name.clone()));
        let spec = Data::Record(
            "Spec",
            vec![
                (
                    "figures",
                    Data::List("figure", figures.iter().map(|each| reader.figure(each)).collect()),
                ),
                ("params", texts(posed.space().params().map(|(name, _)| name.into()))),
                ("defaults", Data::List("choices", defaults)),
                ("is_judged_by_default", Data::Flag(posed.rules.is_judged_by_default)),
                ("dispatches", Data::Flag(open.launch.dispatches())),
                ("defines", names(&defines)),
                ("consts", names(&consts)),
                ("options", Data::Text(posed.build_options().into())),
                ("no_answer", Data::Text(format!("{name}: nothing stored answers, and {lack}"))),
                ("launch", Data::Launch),
                ("gpus", Data::List("gpu", gpus.iter().map(|gpu| reader.gpu(gpu)).collect())),
                ("architectures", Data::Architectures),
            ],
        );
        Ok(Self {
            params: posed.space().params().map(|(name, values)| field(name, values)).collect(),
            architectures: gpus.iter().filter_map(|gpu| gpu.target.identity().arch).collect(),
            defines: defines.len(),
            consts: consts.len(),
            name,
            figures,
            places,
            routine,
            spec,
        })
    }

    /// Enough slots for what its routine takes, and for what it gives.
    pub(super) fn room(&self) -> usize {
        self.routine.results.len().max(self.places + self.figures.len())
    }
}

/// The architectures of all tuned GPUs. A browser's word for a generation finds the first that has it,
/// and the later ones of a generation are those that most people have.
pub(super) fn architectures(functions: &[Function]) -> Vec<Data> {
    let all: BTreeSet<_> = functions.iter().flat_map(|each| &each.architectures).collect();
    let describe = |&arch: &Arch| {
        let vendor = match arch {
            Arch::Sm(_) => Some(Vendor::Nvidia),
            Arch::Gfx(_) => Some(Vendor::Amd),
            Arch::Intel(_) => Some(Vendor::Intel),
            _ => None,
        };
        // The editions of a model have its architecture.
        let filler = format!("{} laptop max q super ti", spellings::filler(vendor));
        let fields = vec![
            ("spellings", texts(spellings::of_arch(arch))),
            ("models", models(spellings::models_of(arch), filler)),
        ];
        Data::Record("Architecture", fields)
    };
    all.into_iter().rev().map(describe).collect()
}

fn models(names: Vec<String>, filler: String) -> Data {
    Data::Record("Models", vec![("names", texts(names)), ("filler", Data::Text(filler))])
}

fn texts(all: impl IntoIterator<Item = String>) -> Data {
    Data::List("name", all.into_iter().map(Data::Text).collect())
}

fn problem(problem: &Params) -> Data {
    Data::Values(problem.iter().map(|(_, value)| value.clone()).collect())
}

/// The sizes that a searched size may have, if the spec lists them.
fn listed_sizes(sweep: &Sweep, posed: &Posed) -> Result<Option<Vec<WorkgroupSize>>, Error> {
    let open = &posed.rules.space;
    let written = open.default_size.iter().chain(open.sizes.iter().flatten());
    if !written.flatten().all(Formula::is_fixed) {
        let cause = "for a selector, `default` and `candidates` must be the same at every problem";
        return Err(Error::new(ErrorKind::Input, sweep.name(), cause));
    }
    let (listed, default) = (posed.space().listed_sizes(), posed.space().default_size());
    Ok(listed.map(|listed| listed.iter().copied().chain(default).collect()))
}

struct Reader<'a> {
    sweep: &'a Sweep,
    posed: &'a Posed,
    cache: &'a TunerCache,
    limits: WorkgroupLimits,
    sizes: Option<Vec<WorkgroupSize>>,
}

impl Reader<'_> {
    fn searched_axes(&self) -> usize {
        if self.posed.family.searches_size { 3 } else { 0 }
    }

    fn slots(&self, figures: &[Field]) -> Vec<Slot> {
        let params = self
            .posed
            .space()
            .params()
            .map(|(name, values)| (name, values.iter().any(is_fraction)));
        let axes =
            WorkgroupSize::AXIS_NAMES[..self.searched_axes()].iter().map(|&name| (name, false));
        let figures = figures.iter().map(|each| (each.name.as_str(), each.kind == Kind::Float));
        let all = params.chain(axes).chain(figures);
        all.map(|(name, may_be_fraction)| Slot { name: name.into(), may_be_fraction }).collect()
    }

    fn defaults(&self) -> Vec<Data> {
        let params = self.posed.rules.space.default_values().map(|(_, values)| values.to_vec());
        let size = self.posed.space().default_size();
        let axes = (0..self.searched_axes())
            .map(|axis| size.iter().map(|size| size.get()[axis].into()).collect());
        params.chain(axes).map(Data::Choices).collect()
    }

    fn figure(&self, Field { name, kind, fixed }: &Field) -> Data {
        Data::Record(
            "Figure",
            vec![
                ("name", Data::Text(name.clone())),
                ("kind", Data::Text(kind.word().into())),
                ("fixed", Data::Maybe(fixed.clone())),
                ("complaint", Data::Text(format!("`{name}` must be {}", kind.description()))),
            ],
        )
    }

    /// `None` if the spec no longer lists one of its values.
    fn configuration(
        &self,
        Configuration { params, workgroup_size }: &Configuration,
    ) -> Option<Data> {
        let listed = |(name, values): (&str, &[ParamValue])| {
            params.get(name).filter(|own| values.contains(own)).cloned()
        };
        let mut values = self.posed.space().params().map(listed).collect::<Option<Vec<_>>>()?;
        values.extend(
            workgroup_size.get()[..self.searched_axes()].iter().map(|&length| length.into()),
        );
        let has_its_size = self.sizes.as_ref().is_none_or(|sizes| sizes.contains(workgroup_size));
        has_its_size.then_some(Data::Values(values))
    }

    fn gpu(&self, gpu: &TunedGpu) -> Data {
        let identity = gpu.target.identity();
        let names = identity.model.iter().flat_map(|model| spellings::of_model(model)).collect();
        // An earlier release's record without parameters does not say which problem it is of.
        let problems: BTreeSet<_> = gpu.problems.iter().chain(self.sweep.problems()).collect();
        let winners = problems.into_iter().filter_map(|problem| self.winner(gpu, problem));
        let excluded = gpu.excluded.iter().filter_map(|each| self.configuration(each));
        Data::Record(
            "Gpu",
            vec![
                ("name", Data::Text(gpu.target.name.clone())),
                ("models", models(names, spellings::filler(identity.vendor).into())),
                (
                    "architecture",
                    Data::Text(identity.arch.map(|arch| arch.to_string()).unwrap_or_default()),
                ),
                ("winners", Data::List("winner", winners.collect())),
                (
                    "tables",
                    Data::List(
                        "table",
                        gpu.tables(self.limits).map(|table| self.table(table)).collect(),
                    ),
                ),
                ("excluded", Data::List("values", excluded.collect())),
            ],
        )
    }

    /// `None` if `gpu` was not tuned at that problem, or its table answers in place of the winner.
    fn winner(&self, gpu: &TunedGpu, at: &Params) -> Option<Data> {
        let posed = self.sweep.posed(at).ok()?;
        let query = posed.query(&gpu.target, self.limits).ok()?;
        let has_table = gpu.tables(self.limits).next().is_some();
        let permits = |each: &Configuration| posed.permits(self.limits, each);
        let (configuration, reason) = match internal::recorded_choice(self.cache, &query, &permits)
        {
            Ok(choice) => (self.configuration(&choice.configuration)?, String::new()),
            Err(Miss::Untuned | Miss::OtherInputs) => return None,
            Err(Miss::DoesNotFit) if has_table && posed.family.covers(at) => return None,
            // It is spelled as in JSON.
            Err(reason) => {
                (Data::Values(Vec::new()), toml::Value::try_from(reason).ok()?.as_str()?.into())
            }
        };
        let fields = vec![
            ("problem", problem(at)),
            ("configuration", configuration),
            ("reason", Data::Text(reason)),
        ];
        Some(Data::Record("Winner", fields))
    }

    fn table(&self, table: &TravelTable) -> Data {
        let traveller = |Standing { configuration, losses, ceilings }: Standing| {
            if ceilings.as_ref().is_some_and(Vec::is_empty) {
                return None;
            }
            Some(Data::Record(
                "Traveller",
                vec![
                    ("configuration", self.configuration(configuration)?),
                    ("losses", Data::Losses(losses)),
                    (
                        "ceilings",
                        Data::List("values", ceilings.into_iter().flatten().map(problem).collect()),
                    ),
                ],
            ))
        };
        Data::Record(
            "Table",
            vec![
                ("problems", Data::List("values", table.problems().map(problem).collect())),
                (
                    "travellers",
                    Data::List(
                        "traveller",
                        table.standings(self.limits).filter_map(traveller).collect(),
                    ),
                ),
            ],
        )
    }
}
