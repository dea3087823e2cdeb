//! Building and enumerating spaces, against brute force.

use tuner_space::*;

fn size(x: u32, y: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, y, 1]).unwrap()
}

fn all(grid: &Grid) -> Vec<Configuration> {
    (0..grid.len()).map(|index| grid.configuration(index)).collect()
}

fn refusal(builder: SpaceBuilder) -> (SpaceErrorKind, String) {
    let error = builder.build().and_then(|space| space.enumerate(&[])).unwrap_err();
    (error.kind(), error.to_string())
}

/// A restriction on three names, and the same in Rust. That gives `None` for a division by zero.
type Rule = (&'static str, fn(i64, i64, i64) -> Option<bool>);

const RULES: [Rule; 6] = [
    ("X * Y <= 12", |x, y, _| Some(x * y <= 12)),
    ("X != 0", |x, _, _| Some(x != 0)),
    ("X % Y == 0", |x, y, _| Some(x.checked_rem(y)? == 0)),
    ("X <= Y < Z + 4", |x, y, z| Some(x <= y && y < z + 4)),
    ("X == 0 or Y // X != Z", |x, y, z| Some(x == 0 || y / x != z)),
    ("X + Y + Z > 4", |x, y, z| Some(x + y + z > 4)),
];

/// Every combination of the lists, with the first outermost.
fn product(lists: &[Vec<i64>]) -> Vec<Vec<i64>> {
    let mut combinations = vec![Vec::new()];
    for list in lists {
        let extend = |start: &Vec<i64>| -> Vec<_> {
            list.iter().map(|&value| [start.as_slice(), &[value]].concat()).collect()
        };
        combinations = combinations.iter().flat_map(extend).collect();
    }
    combinations
}

#[test]
fn random_spaces_enumerate_as_nested_loops_do() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut enumerated = 0;
    for _ in 0..1500 {
        // The last name is the searched size, which cannot be 0.
        let mut names: Vec<_> = (0..random.usize(1..5)).map(|n| format!("p{}", 9 - n)).collect();
        names.push("wg_x".into());
        let mut lists = Vec::new();
        let mut builder = Space::builder();
        for name in &names {
            let count = random.usize(1..5);
            let mut values = random.choose_multiple(i64::from(name == "wg_x")..7, count);
            random.shuffle(&mut values);
            builder = match name.as_str() {
                "wg_x" => builder.sizes(values.iter().map(|&x| size(x as u32, 1))),
                _ => builder.param(name, values.clone()),
            };
            lists.push(values);
        }
        let mut rules = Vec::new();
        for _ in 0..random.usize(..4) {
            let (text, rule) = RULES[random.usize(..RULES.len())];
            let [x, y, z] = [(); 3].map(|()| random.usize(..names.len()));
            let text = text.replace('X', &names[x]).replace('Y', &names[y]).replace('Z', &names[z]);
            builder = builder.restrict(&text);
            rules.push(move |values: &[i64]| rule(values[x], values[y], values[z]));
        }
        let space = builder.build().unwrap();

        let mut expected = Vec::new();
        let mut divides_by_zero = false;
        for values in product(&lists) {
            let (last, params) = values.split_last().unwrap();
            let configuration = Configuration {
                workgroup_size: size(*last as u32, 1),
                params: names.iter().zip(params.iter().copied()).collect(),
            };
            let verdicts: Vec<_> = rules.iter().map(|rule| rule(&values)).collect();
            let is_met = verdicts.iter().all(|verdict| *verdict == Some(true));
            assert_eq!(space.contains(&configuration), is_met, "{configuration} in {space:?}");
            if is_met {
                expected.push(configuration);
            } else if !verdicts.contains(&Some(false)) {
                divides_by_zero = true;
            }
        }
        match space.enumerate(&[]) {
            Err(error) if divides_by_zero => assert_eq!(error.kind(), SpaceErrorKind::Evaluation),
            Err(error) => assert_eq!((error.kind(), expected.len()), (SpaceErrorKind::Empty, 0)),
            Ok(grid) => {
                assert!(!divides_by_zero, "{space:?}");
                assert_eq!(all(&grid), expected);
                for (index, configuration) in expected.iter().enumerate() {
                    assert_eq!(grid.index_of(configuration), Some(index));
                }
                enumerated += 1;
            }
        }
    }
    assert!(enumerated > 700, "only {enumerated} of the spaces had configurations");
}

#[test]
fn restrictions_keep_a_vast_space_from_being_visited() {
    let mut builder = Space::builder();
    for n in 0..15 {
        builder = builder.param(&format!("p{n}"), 1..=16);
    }
    for n in 0..14 {
        builder = builder.restrict(&format!("p{n} == p{}", (n + 7) % 15));
    }
    assert_eq!(builder.build().unwrap().enumerate(&[]).unwrap().len(), 16);
}

#[test]
fn a_launch_follows_its_configuration() {
    let launch = Launch::over(["n", "m"]).with_workgroup(["BX / 2", "2"]).with_per_item(["T"]);
    let builder = Space::builder().problem("n", 96).problem("m", 8).launch(launch);
    let mut space = builder.param("BX", [16]).param("T", [4, 5, 6]).build().unwrap();
    let tile = space.add_formula("here", "wg_x * wg_z").unwrap();
    let configurations = all(&space.enumerate(&[]).unwrap());
    let dispatches: Vec<_> = configurations
        .iter()
        .map(|configuration| space.dispatch(configuration).unwrap())
        .map(|dispatch| (dispatch.groups, dispatch.is_exact))
        .collect();
    assert_eq!(dispatches, [([3, 4, 1], true), ([3, 4, 1], false), ([2, 4, 1], true)]);
    assert_eq!(configurations[0].workgroup_size, size(8, 2));
    assert_eq!(tile.value(&configurations[0]), Ok(8.into()));
    assert_eq!((space.fixed_size(), space.fixed_invocations()), (Some([96, 8, 1]), None));

    let rows = Space::builder().launch(Launch::of_groups([12])).build().unwrap();
    assert_eq!(rows.dispatch(&size(64, 1).into()).unwrap().groups, [12, 1, 1]);
}

#[test]
fn the_default_is_the_first_combination_that_agrees_with_what_is_set() {
    let builder = || Space::builder().param("a", [1, 2, 3]).param("b", [1, 2, 3]).restrict("a < b");
    let default = |space: Space| {
        let grid = space.enumerate(&[size(8, 1), size(16, 1)]).unwrap();
        let index = grid.defaults().next().unwrap();
        grid.configuration(index).to_string()
    };
    assert_eq!(default(builder().build().unwrap()), "a=1 b=2");
    assert_eq!(default(builder().default_value("a", 2.0).build().unwrap()), "a=2 b=3");

    let sized = |rule| builder().launch(Launch::over([64])).restrict(rule).build().unwrap();
    assert_eq!(default(sized("wg_x > 0").with_preferred_size(size(4, 1))), "a=1 b=2 (4×1×1)");
    assert_eq!(default(sized("wg_x > 4").with_preferred_size(size(4, 1))), "a=1 b=2 (8×1×1)");
}

#[test]
fn each_mistake_names_its_place_and_cause() {
    use SpaceErrorKind::*;
    let base = || Space::builder().param("a", [0, 1, 2]).param("b", [4, 8]);
    let cases = [
        (base().param("c", [0; 0]), Definition, "`c`: it has no values"),
        (base().param("c", [1, 1]), Definition, "`c`: it lists 1 twice"),
        (base().param("c", [f64::NAN]), Definition, "`c`: NaN is not a finite"),
        (base().param("2d", [1]), Definition, "`2d`: a name is"),
        (base().param("wg_x", [1]), Definition, "`wg_x`: that name stands"),
        (base().problem("a", 1), Definition, "`a`: that name is defined twice"),
        (base().param("c", 0..i64::MAX), Limit, "`c`: a parameter is limited to 4096"),
        (
            base().restrict("b % a == 0").locate(Place::Restriction(0), "line 3"),
            Evaluation,
            "line 3: restriction 1 (`b % a == 0`): division by zero where a=0 b=4",
        ),
        (
            base().restrict("a > 0").restrict("b > 8").restrict("a < 9"),
            Empty,
            "restriction 2 (`b > 8`): no configuration meets it",
        ),
        (
            base().restrict("a > 1").restrict("a < 1"),
            Empty,
            "restriction 2 (`a < 1`): no configuration meets both",
        ),
        (base().default_value("c", 1), UnknownName, "`default`: `c` is not a parameter"),
        (
            base().default_value("b", 5),
            DefaultOutside,
            "`default`: b=5 is not among its values, 4, 8",
        ),
        (
            base().restrict("a > 0").default_value("a", 0),
            DefaultOutside,
            "`default`: a=0 breaks restriction 1 (`a > 0`)",
        ),
        (
            base().launch(Launch::over(["b / 8"]).with_workgroup([1])),
            Evaluation,
            "`size` (`b / 8`): it must be a whole number from 1 to 4294967295, but is 0.5 where b=4",
        ),
        (base().launch(Launch::over([8]).with_workgroup(["wg_x"])), Definition, "`workgroup`"),
    ];
    for (builder, kind, start) in cases {
        let (found, message) = refusal(builder);
        assert!(found == kind && message.starts_with(start), "{found:?}: {message}");
    }
}

#[test]
fn a_space_past_its_limits_is_refused() {
    let with_params = |count| {
        let mut builder = Space::builder();
        for n in 0..count {
            builder = builder.param(&format!("p{n}"), 0..100);
        }
        builder
    };
    for (count, limit) in [(4, "10000000 configurations"), (10, "2^64"), (65, "64 parameters")] {
        let (kind, message) = refusal(with_params(count));
        assert!(kind == SpaceErrorKind::Limit && message.contains(limit), "{message}");
    }
}

#[test]
fn the_digest_follows_values_and_restrictions_but_not_their_spelling() {
    let digest = |values: &[i32], limit: i32, restrictions: &[&str]| {
        let mut builder = Space::builder().param("a", values.to_vec()).constant("limit", limit);
        for restriction in restrictions {
            builder = builder.restrict(restriction);
        }
        builder.build().unwrap().digest().to_string()
    };
    let plain = digest(&[1, 2], 4, &["a < limit", "a > 0"]);
    assert_eq!(plain, "c079a6bdf3127a016a92a612b09ffa85ef5e7ba9f7c1c02c73cd121733cd2a2c");
    assert_eq!(plain, digest(&[1, 2], 4, &["(a)>0", "a < 4"]));
    assert_ne!(plain, digest(&[2, 1], 4, &["a < limit", "a > 0"]), "the default is another");
    assert_ne!(plain, digest(&[1, 2, 3], 4, &["a < limit", "a > 0"]));
    assert_ne!(plain, digest(&[1, 2], 5, &["a < limit", "a > 0"]));
    assert_ne!(plain, digest(&[1, 2], 4, &["a <= limit", "a > 0"]));
}

#[test]
fn a_length_is_enough_for_every_configuration_and_whole_in_each() {
    let builder = || Space::builder().param("a", [0, 2, 5]).param("b", [10, 30]);
    let mut space = builder().restrict("a > 0").build().unwrap();
    assert_eq!(space.add_largest_count("here", "b / a"), Ok(15));
    assert_eq!(space.enumerate(&[]).unwrap().len(), 4);

    space.add_largest_count("there", "b / 4").unwrap();
    let message = space.enumerate(&[]).unwrap_err().to_string();
    assert!(message.starts_with("there (`b / 4`): it must be a whole number"), "{message}");

    let mut searched = builder().launch(Launch::over([8])).build().unwrap();
    assert_eq!(searched.add_largest_count("here", "wg_x"), Ok(1024));
}

#[test]
fn the_first_default_is_that_of_the_grid() {
    let restrictions = ["A * B >= 12", "B + C == 7", "C > A", "A * B * C % 5 == 0", "A == 9"];
    for chosen in 0..1 << restrictions.len() {
        for pinned in [None, Some(1), Some(4)] {
            let mut builder =
                Space::builder().param("A", 1..=5).param("B", 1..=5).param("C", 1..=5);
            for (_, restriction) in (0..).zip(restrictions).filter(|(at, _)| chosen >> at & 1 == 1)
            {
                builder = builder.restrict(restriction);
            }
            if let Some(value) = pinned {
                builder = builder.default_value("B", value);
            }
            let space = builder.build().unwrap();
            let of_grid = space.enumerate(&[]).map(|grid| {
                let first = grid.defaults().next().unwrap();
                grid.configuration(first)
            });
            let told = |error: tuner_space::SpaceError| error.to_string();
            assert_eq!(space.first_default().map_err(told), of_grid.map_err(told));
        }
    }
}

#[test]
fn a_space_that_is_too_large_to_enumerate_has_a_default() {
    let mut builder = Space::builder().restrict("A * F > 150");
    for name in ["A", "B", "C", "D", "E", "F"] {
        builder = builder.param(name, 1..=100);
    }
    let default = builder.build().unwrap().first_default().unwrap();
    assert_eq!(
        ["A", "B", "F"].map(|name| default.params.integer(name)),
        [Some(2), Some(1), Some(76)]
    );
}

#[test]
fn a_default_that_breaks_a_restriction_is_told_so_however_large_the_space() {
    let mut builder = Space::builder().restrict("A > 1").default_value("A", 1);
    for name in ["A", "B", "C", "D", "E", "F"] {
        builder = builder.param(name, 1..=100);
    }
    let error = builder.build().unwrap().first_default().unwrap_err();
    assert_eq!(error.kind(), tuner_space::SpaceErrorKind::DefaultOutside, "{error}");
}
