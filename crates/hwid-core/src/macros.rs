//! Macros that keep a type's text and its serialized form the same.

/// Implements `Serialize` and `Deserialize` for a type, as the text of its `Display` and `FromStr`.
///
/// The calling crate must depend on `serde`.
#[doc(hidden)]
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
                String::deserialize(text)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Implements `Display` for enums of unit variants, in their serialized spelling. Each spelling is
/// then written once. The calling crate must depend on `serde`.
///
/// ```
/// #[derive(serde::Serialize)]
/// #[serde(rename_all = "kebab-case")]
/// enum Status {
///     TimedOut,
/// }
/// hwid_core::display_as_serialized!(Status);
///
/// assert_eq!(Status::TimedOut.to_string(), "timed-out");
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! display_as_serialized {
    ($($type:ty),+) => {$(
        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
