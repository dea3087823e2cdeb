//! Makes `spec.schema.json` from the types that a spec is read into, and holds the file to them.
//!
//! Those types keep many values as plain TOML, so as to know their places. The types here say what such a
//! value may be. They are never made.
#![allow(dead_code)]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::num::NonZeroU32;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

use super::raw::RawSpec;

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(super) enum Either<A, B> {
    One(A),
    Other(B),
}

pub(super) type OneOrMore<T> = Either<T, Vec<T>>;
pub(super) type Texts = OneOrMore<String>;
pub(super) type Scalar = Either<f64, Either<bool, String>>;
pub(super) type Named<T> = BTreeMap<String, T>;

/// One to three axes, each a whole number or an expression.
#[derive(JsonSchema)]
pub(super) struct Axes(Either<Axis, UpToThree>);

type Axis = Either<NonZeroU32, String>;

#[derive(JsonSchema)]
#[schemars(inline)]
struct UpToThree(#[schemars(length(min = 1, max = 3))] Vec<Axis>);

pub(super) type Problem = Either<Named<Either<OneOrMore<Scalar>, Range>>, Vec<Named<Scalar>>>;

/// Sizes of which the tuner chooses a few.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    #[schemars(range(min = 1))]
    from: u64,
    #[schemars(range(min = 1))]
    to: u64,
}

/// A value that is worked out from the parameters and the problem.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Computed {
    expr: String,
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Language {
    Wgsl,
    Opencl,
    Cuda,
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum SelfChecking {
    /// The program checks itself.
    Exit,
}

/// The words for the variants of another crate's enum, as serde reads them.
pub(super) struct WordOf<T>(PhantomData<T>);

impl<T: DeserializeOwned> JsonSchema for WordOf<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut words: &[&str] = &[];
        assert!(T::deserialize(VariantNames(&mut words)).is_err() && !words.is_empty());
        json_schema!({ "enum": words })
    }
}

/// Notes the names that an enum asks for, and gives no value.
struct VariantNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for VariantNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no value"))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = variants;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    // Editors of TOML know no later draft.
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<RawSpec>();
    let text = format!("{:#}\n", schema.as_value());
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/spec.schema.json"), &text).unwrap();
    }
    let published =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/spec.schema.json"));
    assert!(published.unwrap() == text, "run this test with BLESS=1 to write the schema again");
}
