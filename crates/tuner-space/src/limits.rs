//! The largest inputs that are accepted. Anything larger is refused quickly, with
//! [`SpaceErrorKind::Limit`](crate::SpaceErrorKind::Limit).

/// The most parameters in a space.
pub const PARAMS: usize = 64;
/// The most values of one parameter.
pub const VALUES: usize = 4096;
/// The most workgroup sizes to search.
pub const SIZES: usize = 65_535;
/// The most restrictions in a space.
pub const RESTRICTIONS: usize = 1000;
/// The most configurations that may meet the restrictions.
pub const CONFIGURATIONS: usize = 10_000_000;
/// The most operations that enumerating a space may take, which is a second or two.
pub const OPERATIONS: u64 = 200_000_000;
/// The most characters in an expression.
pub const EXPRESSION_LENGTH: usize = 10_000;
/// How deeply an expression's brackets, calls and conditions may nest.
pub const EXPRESSION_DEPTH: usize = 32;
/// The most steps that spelling out the lists of one expression may take. An item takes a few.
pub const LIST_STEPS: usize = 200_000;
/// The most `for` and `if` clauses in one comprehension.
pub const LIST_CLAUSES: usize = 8;
