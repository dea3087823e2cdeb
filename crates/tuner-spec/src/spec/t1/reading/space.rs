//! `ConfigurationSpace`.

use std::collections::HashSet;

use hwid_core::{ParamValue, Params};

use super::field::{Field, line, list_of, literal, quoted};

pub(super) struct Parameters(Vec<Parameter>);

struct Parameter {
    path: String,
    name: String,
    values: Vec<ParamValue>,
    /// As it was written, so it may be none of the values.
    default: Option<ParamValue>,
}

impl Parameters {
    pub(super) fn read(space: &Field) -> Result<Self, String> {
        space.check_keys(&["TuningParameters", "Conditions"])?;
        let (list, mut all) = (space.need("TuningParameters")?, Self(Vec::new()));
        if !(1..=tuner_space::limits::PARAMS).contains(&list.items().len()) {
            return Err(list.fault(format!("it must list 1 to {}", tuner_space::limits::PARAMS)));
        }
        for field in list.items() {
            let parameter = Parameter::read(&field)?;
            if all.values_of(&parameter.name).is_some() {
                return Err(field.fault(format!("an earlier one is also `{}`", parameter.name)));
            }
            all.0.push(parameter);
        }
        Ok(all)
    }

    pub(super) fn values_of(&self, name: &str) -> Option<&[ParamValue]> {
        self.0.iter().find(|each| each.name == name).map(|each| &each.values[..])
    }

    /// The key `default`, unless no parameter has one that is among its values.
    pub(super) fn default_toml(&self, notes: &mut Vec<String>) -> Option<String> {
        let mut entries = Vec::new();
        for each in self.0.iter().filter(|each| each.default.is_some() && each.values.len() > 1) {
            match each.listed_default() {
                Some(value) => entries.push(format!("{} = {}", quoted(&each.name), literal(value))),
                None => notes.push(format!(
                    "{}.Default: it is none of the `Values`, so it is not used",
                    each.path
                )),
            }
        }
        let toml = format!("default = {{ {} }}", entries.join(", "));
        (!entries.is_empty()).then(|| line(toml, "ConfigurationSpace.TuningParameters"))
    }

    /// The default, if that leaves no parameter open.
    pub(super) fn whole_default(&self) -> Option<Params> {
        self.0
            .iter()
            .map(|each| Some((each.name.as_str(), each.listed_default()?.clone())))
            .collect()
    }
}

impl Parameter {
    fn read(field: &Field) -> Result<Self, String> {
        field.check_keys(&["Name", "Type", "Values", "Default"])?;
        let (kind, written) = (field.need("Type")?, field.need("Values")?);
        let mut values = match written.value.as_str() {
            Some(text) => {
                tuner_space::values(&written.path, text).map_err(|error| error.to_string())?
            }
            None => written.items().iter().map(Field::scalar).collect::<Result<_, _>>()?,
        };
        // Lists that are joined often overlap.
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(literal(value)));
        let fits: fn(&ParamValue) -> bool = match kind.text()? {
            "int" => |value| matches!(value, ParamValue::Integer(_)),
            "uint" => |value| matches!(value, ParamValue::Integer(0..)),
            "float" => |value| matches!(value, ParamValue::Integer(_) | ParamValue::Float(_)),
            "bool" => |value| matches!(value, ParamValue::Bool(_) | ParamValue::Integer(0 | 1)),
            "string" => |value| matches!(value, ParamValue::Text(_)),
            _ => return Err(kind.unsupported("int, uint, float, bool or string")),
        };
        if let Some(odd) = values.iter().find(|value| !fits(value)) {
            return Err(written.fault(format!("{} is no {}", literal(odd), kind.text()?)));
        }
        Ok(Self {
            path: field.path.clone(),
            name: field.need("Name")?.text()?.into(),
            default: field.list("Default").first().map(Field::scalar).transpose()?,
            values,
        })
    }

    fn listed_default(&self) -> Option<&ParamValue> {
        if let [only] = &self.values[..] {
            return Some(only);
        }
        let default = self.default.as_ref()?;
        let is_same_number = |value: &ParamValue| {
            value.as_f64().is_some_and(|number| Some(number) == default.as_f64())
        };
        self.values.iter().find(|value| *value == default || is_same_number(value))
    }
}

/// The key `restrictions`, and then the table `[params]`.
pub(super) fn toml(space: &Field, parameters: &Parameters) -> Result<String, String> {
    let mut toml = line("restrictions = [", &space.path);
    for condition in space.list("Conditions") {
        condition.check_keys(&["Expression", "Parameters"])?;
        let expression = condition.need("Expression")?;
        toml += &line(quoted(expression.text()?) + ",", &expression.path);
    }
    toml += "]\n[params]\n";
    for Parameter { path, name, values, .. } in &parameters.0 {
        toml += &line(format!("{} = {}", quoted(name), list_of(values.iter().map(literal))), path);
    }
    Ok(toml)
}
