//! A spec's `[problem]`: its figures, the values that each is tuned at, and what may be asked for.

use std::borrow::Cow;
use std::collections::BTreeSet;

use gpu_tuner::Error;
use hwid_core::{ParamValue, Params};
use toml::{Spanned, Value};

use super::outline::scalar;
use super::raw::{Document, RawSpec, Table, as_list, in_written_order};

const MOST_PROBLEMS: usize = 1000;
/// Each problem has its own copy of every name and value.
const MAX_PROBLEM_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub(crate) struct ProblemFigures {
    /// In the order in which they are written.
    all: Vec<ProblemFigure>,
    /// The problems, if the spec lists them one by one.
    shapes: Option<Vec<Params>>,
}

#[derive(Clone, Debug)]
struct ProblemFigure {
    name: String,
    /// There is at least one, and none is there twice.
    values: Vec<ParamValue>,
}

impl ProblemFigures {
    pub(super) fn read(document: Document, raw: &RawSpec) -> Result<Self, Error> {
        match &raw.problem.shapes {
            Some(shapes) => Self::of_shapes(document, &raw.problem.figures, shapes),
            None => Self::of_table(document, &raw.problem.figures),
        }
    }

    fn of_table(document: Document, table: &Table) -> Result<Self, Error> {
        let ranges = table.values().filter(|written| written.get_ref().is_table()).count();
        let mut all = Vec::new();
        for (name, written) in in_written_order(table) {
            let values = match written.get_ref().as_table() {
                Some(range) => points(range, ranges).ok_or_else(|| {
                    let cause = format!(
                        "the range of `{name}` must be like {{ from = 1, to = 4096 }}, with whole \
                         numbers above 0 and the smaller first"
                    );
                    document.error_at(written, cause)
                })?,
                None => listed(document, name, written)?,
            };
            all.push(ProblemFigure { name: name.clone(), values });
        }
        Ok(Self { all, shapes: None })
    }

    fn of_shapes(
        document: Document,
        first: &Table,
        written: &[Spanned<Table>],
    ) -> Result<Self, Error> {
        if !(1..=MOST_PROBLEMS).contains(&written.len()) {
            return Err(
                document.error(format!("`problem` must list 1 to {MOST_PROBLEMS} problems"))
            );
        }
        let names = in_written_order(first).into_iter().map(|(name, _)| name.clone());
        let mut all: Vec<_> =
            names.map(|name| ProblemFigure { name, values: Vec::new() }).collect();
        let mut shapes = Vec::new();
        for table in written {
            if !table.get_ref().keys().eq(first.keys()) {
                let names: Vec<_> = first.keys().map(String::as_str).collect();
                let cause = format!("each problem needs the first's figures: {}", names.join(", "));
                return Err(document.error_at(table, cause));
            }
            let mut shape = Params::new();
            for ProblemFigure { name, values } in &mut all {
                let written = &table.get_ref()[name];
                let Some(value) = scalar(written.get_ref()) else {
                    let cause =
                        format!("`{name}` of a listed problem must be a number, boolean or string");
                    return Err(document.error_at(written, cause));
                };
                if !values.contains(&value) {
                    values.push(value.clone());
                }
                shape = shape.with(name.as_str(), value);
            }
            if shapes.contains(&shape) {
                return Err(document.error_at(table, format!("`problem` lists {shape} twice")));
            }
            shapes.push(shape);
        }
        Ok(Self { all, shapes: Some(shapes) })
    }

    /// The shapes, or else every combination, with the first figure changing slowest.
    pub(super) fn problems(&self, document: Document) -> Result<Vec<Params>, Error> {
        let bytes_of = |ProblemFigure { name, values }: &ProblemFigure| {
            name.len() + values.iter().map(|value| value.to_string().len()).max().unwrap_or(0)
        };
        if self.all.iter().map(bytes_of).sum::<usize>() > MAX_PROBLEM_BYTES {
            let cause =
                format!("the figures of one problem are limited to {MAX_PROBLEM_BYTES} bytes");
            return Err(document.error(cause));
        }
        if let Some(shapes) = &self.shapes {
            return Ok(shapes.clone());
        }
        let mut problems = vec![Params::new()];
        for ProblemFigure { name, values } in &self.all {
            if problems.len().saturating_mul(values.len()) > MOST_PROBLEMS {
                let cause = format!("[problem] is limited to {MOST_PROBLEMS} combinations");
                return Err(document.error(cause));
            }
            let mut combinations = Vec::new();
            for problem in problems {
                combinations
                    .extend(values.iter().map(|value| problem.clone().with(name, value.clone())));
            }
            problems = combinations;
        }
        Ok(problems)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|figure| figure.name.as_str())
    }

    /// Whether the spec gives this figure several values.
    pub(super) fn varies(&self, name: &str) -> bool {
        self.all.iter().any(|figure| figure.name == name && figure.values.len() > 1)
    }

    /// The figures that have one value.
    pub(super) fn fixed(&self) -> Params {
        let fixed = self.all.iter().filter(|figure| figure.values.len() == 1);
        fixed.map(|figure| (figure.name.as_str(), figure.values[0].clone())).collect()
    }

    /// The one value of each figure, which is that in `chosen` or else the only one written.
    pub(super) fn one_problem(
        &self,
        document: Document,
        raw: &RawSpec,
        chosen: &Params,
    ) -> Result<Params, Error> {
        self.check_names(document, chosen)?;
        let mut problem = chosen.clone();
        for ProblemFigure { name, values } in &self.all {
            match &values[..] {
                _ if chosen.get(name).is_some() => {}
                [only] => problem = problem.with(name, only.clone()),
                _ => {
                    let cause =
                        format!("`{name}` has several values, so read this spec as a `Sweep`");
                    return Err(document.error_at(&raw.problem.figures[name], cause));
                }
            }
        }
        Ok(problem)
    }

    /// The whole problem that a user means by `asked`, with each value of its figure's own kind.
    pub(super) fn complete<'a>(
        &self,
        document: Document,
        asked: &'a Params,
    ) -> Result<Cow<'a, Params>, Error> {
        self.check_names(document, asked)?;
        let mut problem = Cow::Borrowed(asked);
        for figure in &self.all {
            let name = &figure.name;
            let given = asked.get(name);
            let value = match (given, &figure.values[..]) {
                (Some(value), _) => figure.admit(value).map_err(|wanted| {
                    document.error(format!("`{name}` must be {wanted}, and not {value}"))
                })?,
                (None, [only]) => only.clone(),
                (None, _) => {
                    return Err(document.error(format!("the problem needs a value for `{name}`")));
                }
            };
            if given != Some(&value) {
                problem = Cow::Owned(problem.into_owned().with(name, value));
            }
        }
        Ok(problem)
    }

    /// The values that the spec gives the figure `name`.
    pub(crate) fn values_of(&self, name: &str) -> &[ParamValue] {
        self.all.iter().find(|figure| figure.name == name).map_or(&[], |figure| &figure.values)
    }

    fn check_names(&self, document: Document, asked: &Params) -> Result<(), Error> {
        let Some(unknown) = asked.names().find(|name| self.names().all(|own| own != *name)) else {
            return Ok(());
        };
        let mut cause = format!("its [problem] has no `{unknown}`");
        if !self.all.is_empty() {
            cause += &format!("; it has: {}", self.names().collect::<Vec<_>>().join(", "));
        }
        Err(document.error(cause))
    }
}

impl ProblemFigure {
    /// `value` as this figure has it, or else what the figure takes.
    fn admit(&self, value: &ParamValue) -> Result<ParamValue, &'static str> {
        use ParamValue::{Bool, Float, Integer, Text};
        let is_count = || self.values.iter().all(|own| matches!(own, Integer(1..)));
        match (&self.values[0], value) {
            (Integer(_), Integer(1..)) | (Bool(_), Bool(_)) => Ok(value.clone()),
            _ if self.values.contains(value) => Ok(value.clone()),
            (Integer(_), _) if is_count() => Err("a whole number above 0"),
            (Integer(_), Integer(_)) => Ok(value.clone()),
            (Integer(_), _) => Err("a whole number"),
            (Float(_), Integer(whole)) => Ok(Float(*whole as f64)),
            (Float(_), Float(number)) if number.is_finite() => Ok(value.clone()),
            (Float(_), _) => Err("a finite number"),
            (Bool(_), _) => Err("true or false"),
            (Text(_), _) => Ok(Text(value.to_string())),
        }
    }
}

fn listed(
    document: Document,
    name: &str,
    written: &Spanned<Value>,
) -> Result<Vec<ParamValue>, Error> {
    let values: Option<Vec<_>> = as_list(written.get_ref()).iter().map(scalar).collect();
    let Some(values) = values.filter(|values| !values.is_empty()) else {
        let cause = format!(
            "`{name}` in [problem] must be a number, boolean or string, or a list of them, or a range"
        );
        return Err(document.error_at(written, cause));
    };
    let mut seen = BTreeSet::new();
    if let Some(twice) = values.iter().find(|value| !seen.insert(*value)) {
        return Err(document.error_at(written, format!("`{name}` lists {twice} twice")));
    }
    Ok(values)
}

/// The ends of `range`, and powers of two between them that are evenly spread on a log scale. The
/// points of a spec's `ranges` multiply, so each has fewer if there are more.
fn points(range: &toml::Table, ranges: usize) -> Option<Vec<ParamValue>> {
    let (from, to) = (range.get("from")?.as_integer()?, range.get("to")?.as_integer()?);
    if range.len() != 2 || from < 1 || to < from {
        return None;
    }
    let most_gaps = match ranges {
        1 => 6,
        2 => 3,
        _ => 2,
    };
    let (low, high) = (from.ilog2(), to.ilog2());
    // Problems that are less than two doublings apart mostly have the same winner.
    let gaps = (high - low).div_ceil(2).min(most_gaps);
    let between = (1..gaps).map(|gap| 1 << (low + ((high - low) * gap).div_ceil(gaps)));
    let points: BTreeSet<i64> = between.chain([from, to]).collect();
    Some(points.into_iter().map(ParamValue::from).collect())
}

/// `name` with each `{figure}` replaced by its value in `problem`.
pub(super) fn file_at(name: &str, problem: &Params) -> String {
    let mut name = name.to_owned();
    for (figure, value) in problem.iter() {
        name = name.replace(&format!("{{{figure}}}"), &value.to_string());
    }
    name
}
