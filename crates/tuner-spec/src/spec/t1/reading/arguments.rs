//! `Arguments`, `ReferenceArguments` and `SharedMemory`.

use gpu_tuner::plan::Element;
use regex_lite::{Captures, Regex};

use super::field::{Field, line, list_of, literal, quoted};
use super::launch::{Launch, with_problem_size};
use super::space::Parameters;
use crate::Language;
use crate::spec::t1::BEFORE_GENERATOR;

/// `AccessType` and `Output` need not be read, since whatever a kernel changes is compared.
#[rustfmt::skip]
const KEYS: [&str; 12] = [
    "Name", "Type", "TypeSize", "Size", "MemoryType", "MemType", "FillType", "FillValue",
    "DataSource", "RandomSeed", "AccessType", "Output",
];
#[rustfmt::skip]
const KEYS_OF_A_REFERENCE: [&str; 8] = [
    "Name", "TargetName", "FillType", "FillValue", "DataSource", "RandomSeed", "ValidationMethod",
    "ValidationThreshold",
];
/// KTT's, where a file names a method and gives no threshold.
const USUAL_THRESHOLD: f64 = 1e-4;
/// Numbers from 0 to 1 that show no pattern over the length of any constant memory.
const SCATTERED: &str = "(i * i * 7919 + i * 104729 + 12345) % 65521 / 65521";

/// Each is a key of an `[[arg]]` with its value.
type Keys = Vec<String>;

struct Argument<'a> {
    field: &'a Field<'a>,
    element: Element,
    /// The numbers in one value of its `Type`, such as 4 for `float4`.
    lanes: usize,
    parameters: &'a Parameters,
    launch: &'a Launch,
}

/// The key `arg`.
pub(super) fn toml(
    kernel: &Field,
    parameters: &Parameters,
    launch: &Launch,
    language: Language,
) -> Result<String, String> {
    let entry =
        |keys: &Keys, field: &Field| line(format!("{{ {} }},", keys.join(", ")), &field.path);
    let mut references = kernel.list("ReferenceArguments");
    // What is no parameter comes last, so that the others keep their numbers.
    let (mut passed, mut others) = (String::new(), String::new());
    for field in &kernel.list("Arguments") {
        let argument = Argument::new(field, parameters, launch)?;
        let [is_symbol, is_also_symbol] = [("MemoryType", "Symbol"), ("MemType", "Constant")]
            .map(|(key, kind)| language == Language::Cuda && field.value[key] == kind);
        let mut keys = argument.keys(is_also_symbol)?;
        if is_symbol || is_also_symbol {
            let symbol = format!("symbol = {}", quoted(field.need("Name")?.text()?));
            others += &entry(&[vec![symbol], keys.clone()].concat(), field);
        }
        if is_symbol {
            continue;
        }
        let is_its_own = |reference: &Field| reference.value["TargetName"] == field.value["Name"];
        if let Some(position) = references.iter().position(is_its_own) {
            keys.extend(argument.keys_of_reference(&references.remove(position))?);
        }
        passed += &entry(&keys, field);
    }
    if let Some(reference) = references.first() {
        let cause = "it names no argument, or one that has a reference already";
        return Err(reference.need("TargetName")?.fault(cause));
    }
    if let Some(shared) = kernel.get("SharedMemory").filter(|bytes| *bytes.value != 0) {
        if language != Language::Cuda {
            return Err(
                shared.unsupported("0 in OpenCL, where a `Local` argument gives that memory")
            );
        }
        others +=
            &entry(&vec![format!("local_bytes = {}", quoted(&shared.expression()?))], &shared);
    }
    Ok(line("arg = [", &kernel.path) + &passed + &others + "]\n")
}

impl<'a> Argument<'a> {
    fn new(
        field: &'a Field,
        parameters: &'a Parameters,
        launch: &'a Launch,
    ) -> Result<Self, String> {
        field.check_keys(&KEYS)?;
        let written = field.need("Type")?;
        let Some((element, lanes)) = type_named(written.text()?) else {
            return Err(
                written.unsupported("bool, int8 to uint64, half, float, double or a vector")
            );
        };
        let bytes = element.width() * lanes;
        if let Some(size) = field.get("TypeSize").filter(|size| *size.value != bytes) {
            return Err(size.fault(format!("a {} has {bytes} bytes", written.text()?)));
        }
        if let Some(kind) = field.get("MemType").filter(|kind| *kind.value != "Constant") {
            return Err(kind.unsupported("Constant"));
        }
        Ok(Self { field, element, lanes, parameters, launch })
    }

    /// One that `has_twin` gets the same numbers each time that these keys are used.
    fn keys(&self, has_twin: bool) -> Result<Keys, String> {
        let (field, kind) = (self.field, self.field.need("MemoryType")?);
        let mut keys = vec![format!("type = '{}'", self.element)];
        match (kind.text()?, field.get("Size")) {
            ("Local", _) => {
                let bytes = self.size(&field.need("Size")?, self.element.width() * self.lanes)?;
                return Ok(vec![format!("local_bytes = {bytes}")]);
            }
            ("Scalar", _) | ("Symbol", None) => {
                if let Some(fill) = field.get("FillType").filter(|fill| *fill.value != "Constant") {
                    return Err(fill.unsupported("Constant for a scalar"));
                }
                keys.push(match (fill_value(field)?, self.lanes) {
                    (value, 1) => format!("value = {value}"),
                    (value, lanes) => format!("values = {}", list_of(vec![value; lanes])),
                });
            }
            ("Vector" | "Symbol", size) => {
                if size.is_some() || field.value["FillType"] != "BinaryRaw" {
                    keys.push(format!("len = {}", self.size(&field.need("Size")?, self.lanes)?));
                }
                keys.extend(self.contents(has_twin)?);
            }
            _ => return Err(kind.unsupported("Scalar, Vector, Local or Symbol")),
        }
        Ok(keys)
    }

    /// `factor` times a `Size`. There Kernel Tuner has a parameter stand for the list of its values.
    fn size(&self, size: &Field, factor: usize) -> Result<String, String> {
        let pattern = Regex::new(r"\b(max|min)\s*\(\s*(\w+)\s*\)");
        let pattern = pattern.map_err(|error| error.to_string())?;
        let value_of = |found: &Captures| {
            let values = self.parameters.values_of(&found[2])?;
            let numbers = values.iter().filter_map(|value| value.as_f64());
            Some(numbers.reduce(if &found[1] == "max" { f64::max } else { f64::min })?.to_string())
        };
        let written = with_problem_size(size, &self.launch.problem_size)?;
        let plain = pattern.replace_all(&written, |found: &Captures| {
            value_of(found).unwrap_or_else(|| found[0].to_owned())
        });
        Ok(quoted(&match factor {
            1 => format!("int({plain})"),
            _ => format!("int({plain}) * {factor}"),
        }))
    }

    /// The key that fills a vector. `None` leaves that to the tuner.
    fn contents(&self, has_twin: bool) -> Result<Option<String>, String> {
        let field = self.field;
        let usual = if field.get("FillValue").is_some() { "Constant" } else { "Random" };
        match field.get("FillType").as_ref().map_or(Ok(usual), Field::text)? {
            "Constant" => {
                let value = fill_value(field)?;
                let is_zero = value == "0" || value == "0.0";
                return Ok(Some(format!("fill = {}", if is_zero { "'zero'" } else { &value })));
            }
            "Random" => {}
            _ => return Ok(Some(format!("file = {}", self.data(field)?))),
        }
        // KTT's numbers go up to `FillValue`. Kernel Tuner does not read it, so its files just say 1.
        let bound = field.get("FillValue").map_or(Ok(0.0), |bound| bound.number())?;
        let is_bounded = bound != 0.0 && !(bound == 1.0 && self.launch.is_for_kernel_tuner);
        let bound = if is_bounded { bound } else { 1.0 };
        let bound = if self.element.integers().is_some() { bound.max(2.0) } else { bound };
        Ok(if has_twin {
            Some(format!("file = {}", self.generator(&format!("{SCATTERED} * {bound:?}"))))
        } else {
            is_bounded.then(|| format!("range = [0, {bound:?}]"))
        })
    }

    /// The name of the data that `source` describes, which is this argument or its reference.
    fn data(&self, source: &Field) -> Result<String, String> {
        let fill = source.need("FillType")?;
        match fill.text()? {
            "BinaryRaw" => Ok(quoted(source.need("DataSource")?.text()?)),
            "Generator" => Ok(self.generator(source.need("DataSource")?.text()?)),
            "Constant" => Ok(self.generator(&fill_value(source)?)),
            _ => Err(fill.unsupported("Constant, Generator, BinaryRaw or, for an input, Random")),
        }
    }

    fn generator(&self, expression: &str) -> String {
        match self.element.integers() {
            Some(_) => quoted(&format!("{BEFORE_GENERATOR}int({expression})")),
            None => quoted(&format!("{BEFORE_GENERATOR}{expression}")),
        }
    }

    fn keys_of_reference(&self, reference: &Field) -> Result<Keys, String> {
        reference.check_keys(&KEYS_OF_A_REFERENCE)?;
        let mut keys = vec![format!("expect = {}", self.data(reference)?)];
        let method = reference.get("ValidationMethod");
        let threshold = match reference.get("ValidationThreshold") {
            Some(threshold) => threshold.number()?,
            None if method.is_some() => USUAL_THRESHOLD,
            None => return Ok(keys),
        };
        match method.filter(|method| *method.value != "SideBySideComparison") {
            None => keys.push(format!("atol = {threshold:?}, rtol = 0.0")),
            Some(method) if *method.value == "SideBySideRelativeComparison" => {
                keys.push(format!("rtol = {threshold:?}"));
            }
            Some(method) => {
                return Err(
                    method.unsupported("SideBySideComparison or SideBySideRelativeComparison")
                );
            }
        }
        Ok(keys)
    }
}

fn fill_value(field: &Field) -> Result<String, String> {
    let value = field.need("FillValue")?;
    value.number()?;
    Ok(literal(&value.scalar()?))
}

/// The numbers of a `Type`, and how many of them it has.
fn type_named(name: &str) -> Option<(Element, usize)> {
    let integer = match name {
        "bool" | "uint8" => Element::U8,
        "uint16" => Element::U16,
        "uint32" => Element::U32,
        "uint64" => Element::U64,
        "int8" => Element::I8,
        "int16" => Element::I16,
        "int32" => Element::I32,
        "int64" => Element::I64,
        _ => return floats_named(name),
    };
    Some((integer, 1))
}

fn floats_named(name: &str) -> Option<(Element, usize)> {
    let (scalar, lanes) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let element = match scalar {
        "half" => Element::F16,
        "float" => Element::F32,
        "double" => Element::F64,
        _ => return None,
    };
    match lanes {
        "" => Some((element, 1)),
        "2" | "4" | "8" | "16" => Some((element, lanes.parse().ok()?)),
        _ => None,
    }
}
