//! What a language must say for itself, and how text from specs and devices stays text in it.

use hwid_core::ParamValue;
use tuner_space::Term;

use super::code::{Code, Layout};
use super::routine::{Routine, Statement};
use super::tables::Function;

/// Longer text in a comment is cut off.
const LONGEST_COMMENT: usize = 160;

pub(super) trait Syntax {
    fn comment_mark(&self) -> &'static str;

    fn layout(&self) -> Layout;

    /// The words that cannot name a function or a field, with spaces between them.
    fn reserved(&self) -> &'static str;

    /// Refuses what this language cannot do.
    fn check(&self, _function: &Function) -> Result<(), String> {
        Ok(())
    }

    /// `value` as an argument of the runtime's arithmetic.
    fn operand(&self, value: &ParamValue) -> String;

    /// A call of the runtime's arithmetic.
    fn call(&self, function: &str, arguments: Vec<Code>) -> Code;

    /// All that follows the heading.
    fn file(&self, functions: &[Function]) -> String;

    fn term(&self, term: &Term) -> Code {
        match term {
            Term::Literal(value) => self.operand(value).into(),
            Term::Name(name) => name.into(),
            Term::Call(function, arguments) => {
                self.call(function, arguments.iter().map(|each| self.term(each)).collect())
            }
        }
    }

    /// The declarations of `routine`, `depth` levels in. Each starts with `keyword`, and ends with `end`.
    fn statements(&self, routine: &Routine, depth: usize, keyword: &str, end: &str) -> String {
        let margin = " ".repeat(depth * self.layout().indent);
        let mut lines = String::new();
        for (slot, name) in &routine.inputs {
            lines += &format!("{margin}{keyword}{name} = slots[{slot}]{end}\n");
        }
        for Statement { comment, name, term } in &routine.statements {
            if let Some(comment) = comment {
                lines += &format!("{margin}{} {}\n", self.comment_mark(), comment_text(comment));
            }
            let declaration = self.term(term).after(&format!("{keyword}{name} = "));
            lines += &declaration.lines(self.layout(), depth, end);
        }
        lines
    }
}

/// `text` as one line of ASCII. A backslash, or the trigraph for one, would join the next line to a
/// comment of C.
pub(super) fn comment_text(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_plain = |c: char| matches!(c, ' '..='~') && !matches!(c, '\\' | '?');
    words.chars().take(LONGEST_COMMENT).map(|c| if is_plain(c) { c } else { '_' }).collect()
}

/// A string literal in ASCII. `escape` spells any character that is not plain.
pub(super) fn quoted(text: &str, escape: impl Fn(char) -> String) -> String {
    let spell = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => escape(c),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

/// `name` with an underscore in place of anything but an ASCII letter or digit. It starts with a letter,
/// and an underscore follows a word that is `reserved`.
pub(super) fn identifier(name: &str, reserved: &str) -> String {
    let mut identifier = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !identifier.starts_with(|c: char| c.is_ascii_alphabetic()) {
        identifier.insert(0, 'x');
    }
    if reserved.split_whitespace().any(|word| word == identifier) {
        identifier.push('_');
    }
    identifier
}

pub(super) fn identifiers(
    names: &[impl AsRef<str>],
    reserved: &str,
) -> Result<Vec<String>, String> {
    let all: Vec<_> = names.iter().map(|name| identifier(name.as_ref(), reserved)).collect();
    for (later, identifier) in all.iter().enumerate() {
        if let Some(earlier) = all[..later].iter().position(|other| other == identifier) {
            let [earlier, later] = [earlier, later].map(|at| names[at].as_ref());
            return Err(format!(
                "`{earlier}` and `{later}` would both be called `{identifier}`, so rename one"
            ));
        }
    }
    Ok(all)
}

/// The check of a language whose structs have named fields, and that has no maths library.
pub(super) fn check_compiled(function: &Function, reserved: &str) -> Result<(), String> {
    for fields in [&function.figures, &function.params] {
        identifiers(&fields.iter().map(|field| &field.name).collect::<Vec<_>>(), reserved)?;
    }
    match &function.routine.fractional_power {
        Some(expression) => Err(format!(
            "`{expression}` may raise a number to a fraction, which a selector in C or Rust cannot \
             do; put int() around the exponent if it is always whole"
        )),
        None => Ok(()),
    }
}
