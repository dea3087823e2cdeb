//! The expression language, against known answers and a plain interpreter of random trees.

use tuner_space::{Configuration, ParamValue, Params, Space, SpaceError, SpaceErrorKind, limits};

fn evaluate(expression: &str) -> Result<ParamValue, SpaceError> {
    let builder = Space::builder().param("a", [7]).param("b", [-2]).constant("mode", "fast");
    let mut space = builder.define("twice", "2 * a").build()?;
    let configuration = Configuration::from(Params::new().with("a", 7).with("b", -2));
    space.add_formula("here", expression)?.value(&configuration)
}

#[test]
fn answers_are_those_of_python() {
    let cases: [(&str, ParamValue); _] = [
        ("a / 2", 3.5.into()),
        ("8 / 2", 4.0.into()),
        ("a // b", (-4).into()),
        ("a % b", (-1).into()),
        ("-a % 4", 1.into()),
        ("1 // 0.1", 9.0.into()),
        ("7.5 % -2", (-0.5).into()),
        ("-2 ** 2", (-4).into()),
        ("2 ** 3 ** 2", 512.into()),
        ("2 ** -1", 0.5.into()),
        ("10 - 4 - 3", 3.into()),
        ("1 < a <= 7 != b", true.into()),
        ("3 > 2 > 2", false.into()),
        ("0 or a", 7.into()),
        ("0 and 1 / 0", 0.into()),
        ("not a == 7 or b", (-2).into()),
        ("1 if 0 else 2 if 0 else 3", 3.into()),
        ("True + true", 2.into()),
        ("min(a, 3.0, 3) + max(b, abs(b))", 5.0.into()),
        ("ceil_div(a, 2) - ceil_div(-a, 2)", 7.into()),
        ("mode == 'fast' and mode != 1", true.into()),
        ("1_024 + 0x10", 1040.into()),
        ("1e3 + .5 + 25E-2", 1000.75.into()),
        ("4 == 4.0", true.into()),
        ("a in [1, 7.0] and b not in (1, 2,) and mode in ['fast']", true.into()),
        ("not a + 1 in range(0, 64, 8)", false.into()),
        ("a in [b * i for i in range(-3, 0)] + [twice // 2]", true.into()),
        (
            "5 in range(a, b, -2) and b not in range(a, b, -1) and 2.5 not in range(10**9)",
            true.into(),
        ),
        ("a in []", false.into()),
        ("max([a - i for i in range(3) if i]) + min([b])", 4.into()),
        ("a & a - 1 == 6", true.into()),
        ("1 | 6 ^ 3 & 5 << 1 >> 1", 7.into()),
        ("~b + (b >> 70) + (0 << 70)", 0.into()),
        ("(a > 1) & (b > 1)", false.into()),
        ("log2(1024) + int(-a / 2)", 7.0.into()),
        ("int(log2(a))", 2.into()),
        ("twice ** 2", 196.into()),
        ("a\n\t+\u{a0}1", 8.into()),
    ];
    for (expression, right) in cases {
        assert_eq!(evaluate(expression), Ok(right), "{expression}");
    }
}

#[test]
fn mistakes_name_their_place_and_cause() {
    use SpaceErrorKind::{Evaluation, Syntax, UnknownName};
    let cases = [
        ("a / (b + 2)", Evaluation, "division by zero where a=7 b=-2"),
        ("0 ** -1", Evaluation, "division by zero"),
        ("a ** 40", Evaluation, "does not fit 64 bits"),
        ("9 ** 9 ** 9", Evaluation, "does not fit 64 bits"),
        ("b ** 0.5", Evaluation, "raised to a fraction"),
        ("mode + 1", Evaluation, "a string is used as a number"),
        ("A", UnknownName, "unknown name `A`; the names are a, b, mode, twice"),
        ("wg_x", UnknownName, "nothing here has a workgroup size"),
        ("__import__('os')", UnknownName, "no function `__import__`"),
        ("a.real", Syntax, "`.` cannot be used"),
        ("a && b", Syntax, "write `and`"),
        ("a in 3", Syntax, "expected a list or a `range` before `3`"),
        ("mode in ('fast')", Syntax, "expected `,`"),
        ("typo in []", UnknownName, "unknown name `typo`"),
        ("[a] == 1", Syntax, "a list can only follow `in`"),
        ("1 in [i for i in range(a)]", UnknownName, "can depend on `a`"),
        ("a & 1.0", Evaluation, "given a float"),
        ("log2(b)", Evaluation, "not above 0"),
        ("a = 1", Syntax, "write `==`"),
        ("1 << b", Evaluation, "negative count"),
        ("a << 61", Evaluation, "does not fit 64 bits"),
        ("(a", Syntax, "expected `)` at its end"),
        ("a b", Syntax, "expected an operator before `b`"),
        ("", Syntax, "expected a value"),
        ("a if b", Syntax, "expected `else`"),
        ("min(a)", Syntax, "two or more"),
        ("010", Syntax, "octal"),
        ("16u", Syntax, "`16u` is not a number"),
        ("'open", Syntax, "never closed"),
    ];
    for (expression, kind, cause) in cases {
        let error = evaluate(expression).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), kind, "{message}");
        assert!(message.starts_with(&format!("here (`{expression}`): ")), "{message}");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_limits_are_reached_but_not_passed() {
    let nested = |depth| {
        let level = "0 or 1 and 1 < 4 | 0 ^ 7 & 0 << 2 + 3 * (";
        format!("{}1{}", level.repeat(depth), ") ** 1 if 1 else 0".repeat(depth))
    };
    let sum = |terms| vec!["a"; terms].join("+");
    assert_eq!(evaluate(&nested(limits::EXPRESSION_DEPTH)), Ok(true.into()));
    assert_eq!(evaluate(&sum(5000)), Ok(35_000.into()));
    for expression in [nested(limits::EXPRESSION_DEPTH + 1), sum(5001), "-".repeat(9000) + "1"] {
        assert_eq!(evaluate(&expression).unwrap_err().kind(), SpaceErrorKind::Limit);
    }
}

#[test]
fn lists_of_values_are_those_of_python() {
    for (text, right) in [
        ("[2**i for i in range(4)] + [3]", "1 2 4 8 3"),
        ("[1] + list(range(32, 96+1, 32))", "1 32 64 96"),
        ("range(5, 0, -2)", "5 3 1"),
        ("[i * j for i in (1, 3) for j in range(i) if j not in [1]]", "0 0 6"),
        ("[i for i in [i + 1 for i in range(2)]]", "1 2"),
        ("['float', True, 1 / 2,]", "float true 0.5"),
        ("range(9223372036854775806, 9223372036854775807, 9)", "9223372036854775806"),
    ] {
        let values = tuner_space::values("here", text).unwrap();
        assert_eq!(values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "), right);
    }
    for (text, cause) in [
        ("[n]", "can depend on `n`"),
        ("range(1.5)", "takes integers"),
        ("range(0, 4, 0)", "cannot be 0"),
        ("[1] * 2", "expected `+` and another list"),
        ("[open('x')]", "no function `open`"),
        ("range(10**18)", "more than the limit"),
        ("[0 for a in range(999) for b in range(999) for c in range(999) if 0]", "than the limit"),
    ] {
        let message = tuner_space::values("here", text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn definitions_can_neither_loop_nor_explode() {
    let looped = Space::builder().define("x", "y + 1").define("y", "x").build().unwrap_err();
    assert!(looped.to_string().contains("depends on itself"), "{looped}");

    let mut doubling = Space::builder().constant("d0", 1);
    for level in 1..100 {
        doubling = doubling.define(&format!("d{level}"), &format!("d{0} + d{0}", level - 1));
    }
    assert_eq!(doubling.build().unwrap_err().kind(), SpaceErrorKind::Limit);
}

/// A random expression, with its value worked out apart from the crate, in floats that are exact
/// for such small numbers. The value is `None` after a division by zero.
struct Sample {
    text: String,
    /// How tightly its outermost operator binds.
    precedence: u8,
    value: Option<f64>,
}

impl Sample {
    /// Its text, in brackets only if an operator that needs `precedence` would tear it apart.
    fn within(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }
}

fn sample(random: &mut fastrand::Rng, depth: u32) -> Sample {
    if depth == 0 {
        let leaves = [("a", 7.0), ("b", -2.0), ("0", 0.0), ("1", 1.0), ("3", 3.0), ("2.0", 2.0)];
        let (text, value) = leaves[random.usize(..leaves.len())];
        return Sample { text: text.into(), precedence: 9, value: Some(value) };
    }
    let [x, y, z] = [(); 3].map(|()| {
        let depth = random.u32(..depth);
        sample(random, depth)
    });
    let both = |apply: fn(f64, f64) -> f64| {
        x.value.zip(y.value).map(|(x, y)| apply(x, y)).filter(|value| value.is_finite())
    };
    let infix = |symbol, precedence, value| {
        let text = format!("{} {symbol} {}", x.within(precedence), y.within(precedence + 1));
        (text, precedence, value)
    };
    let if_x = |then, otherwise| x.value.and_then(|x| if x != 0.0 { then } else { otherwise });
    let (text, precedence, value) = match random.u8(..14) {
        0 => infix("+", 5, both(|x, y| x + y)),
        1 => infix("-", 5, both(|x, y| x - y)),
        2 => infix("*", 6, both(|x, y| x * y)),
        3 => infix("//", 6, both(|x, y| (x / y).floor())),
        4 => infix("%", 6, both(|x, y| x - y * (x / y).floor())),
        5 => infix("and", 2, if_x(y.value, x.value)),
        6 => infix("or", 1, if_x(x.value, y.value)),
        7 => (format!("not {}", x.within(3)), 3, x.value.map(|x| f64::from(x == 0.0))),
        8 => (format!("-{}", x.within(7)), 7, x.value.map(|x| -x)),
        9 => (format!("{} ** 2", x.within(9)), 8, x.value.map(|x| x * x)),
        10 => (format!("max({}, {})", x.text, y.text), 9, both(f64::max)),
        11 => (format!("ceil_div({}, {})", x.text, y.text), 9, both(|x, y| (x / y).ceil())),
        12 => {
            let text = format!("{} if {} else {}", y.within(1), x.within(1), z.text);
            (text, 0, if_x(y.value, z.value))
        }
        _ => {
            let text = format!("{} <= {} != {}", x.within(5), y.within(5), z.within(5));
            let value = match x.value.zip(y.value) {
                Some((x, y)) if x <= y => z.value.map(|z| f64::from(y != z)),
                Some(_) => Some(0.0),
                None => None,
            };
            (text, 4, value)
        }
    };
    Sample { text, precedence, value }
}

#[test]
fn random_expressions_have_the_values_of_their_trees() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let Sample { text, value, .. } = sample(&mut random, 4);
        match evaluate(&text) {
            Ok(found) => assert_eq!(found.as_f64(), value, "{text}"),
            Err(error) => assert!(value.is_none(), "{error}"),
        }
    }
}

#[test]
fn random_text_gives_a_value_or_one_printable_line() {
    let pieces: Vec<_> =
        "a|1|0x|.|e|_|(|)|,|**|-|//|<|=|!|'| if | else |min|[|]| in | for |range(|~|<<|é|\n|\x1b| "
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let text: String =
            (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Err(error) = evaluate(&text) {
            assert!(!error.to_string().contains(char::is_control), "{text:?}");
        }
    }
}
