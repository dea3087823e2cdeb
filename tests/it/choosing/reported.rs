//! What the terminal, the JSON and the page say of a sweep.

use serde_json::json;

use super::{read, recorded};

const TUNE: &str = "tune k.toml --replay k.csv --gpu RTX3090 --report k.html";

/// The words of the table row of `page` that comes first after `heading` and starts with `first_cell`.
fn row(page: &str, heading: &str, first_cell: &str) -> String {
    let (_, after_heading) = page.split_once(heading).unwrap();
    let (_, rest) = after_heading.split_once(&format!("<tr><td>{first_cell}</td>")).unwrap();
    let pieces = rest.split_once("</tr>").unwrap().0.split('<');
    let texts = pieces.filter_map(|piece| Some(piece.split_once('>')?.1));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" | ")
}

#[test]
fn the_page_has_the_terminal_s_headline_the_default_and_each_winner_s_losses() {
    let scratch = recorded();
    let printed = scratch.run(TUNE).stdout;
    let page = read(&scratch, "k.html");
    // The cube root of 3 × 9 × 50.
    let headline = "The winners are 11.05× as fast as the default, as the geometric mean of 3 problems \
                    (3.00× to 50.00×).";
    assert!(printed.contains(headline) && page.contains(headline), "{printed}");
    assert_eq!(row(&page, "<th>winner", "k=2 n=64"), "TILE=16 (16×1×1) | 1 ms | 9 ms | 9.00×");

    let serving = ["1", "2", "3"].map(|number| row(&page, "serves where", number));
    assert_eq!(
        serving,
        [
            "TILE=4 (4×1×1) | k=2 n=4",
            "TILE=512 (512×1×1) | k=2 n=4096",
            "TILE=16 (16×1×1) | k=2 n=64"
        ]
    );
    assert_eq!(row(&page, "What each loses", "k=2 n=4096"), "9.00× | 1.00× | 3.00×");
}

#[test]
fn a_winner_that_may_not_travel_is_marked_and_the_json_has_the_others() {
    let scratch = recorded();
    scratch.edit("k.csv", "4,512,8,ok", "4,512,,runtime");
    for _ in ["compared", "stored"] {
        let answers = scratch.json(TUNE);
        assert_eq!(
            answers[2]["travellers"],
            json!([
                { "params": { "TILE": 4 }, "workgroup_size": [4, 1, 1], "median_ns": 9_000_000 },
                { "params": { "TILE": 16 }, "workgroup_size": [16, 1, 1], "median_ns": 3_000_000 }
            ])
        );
        assert_eq!(
            row(&read(&scratch, "k.html"), "serves where", ""),
            "TILE=512 (512×1×1) | k=2 n=4096 | serves no other problem"
        );
    }
}

#[test]
fn a_sweep_ends_on_how_many_winners_serve_other_problems() {
    let scratch = recorded();
    scratch.edit("k.csv", "4,512,8,ok", "4,512,,runtime");
    for _ in ["compared", "stored"] {
        let printed = scratch.run(TUNE).stdout;
        let ending = "\n2 winners may serve problems that were not tuned.\n";
        assert!(printed.ends_with(ending), "{printed}");
    }
}

#[test]
fn the_default_after_an_edit_is_put_down_to_the_kernel_s_version() {
    let scratch = recorded();
    scratch.edit(
        "k.toml",
        "size =",
        "source = 'k.cl'\narg = [{ type = 'i32', len = 'n' }]\nsize =",
    );
    scratch.write("k.cl", "kernel void k(global int *y) { y[0] = TILE; }");
    scratch.json(TUNE);
    let choose = || scratch.run("choose k.toml --problem n=64 --gpu RTX3090").stdout;
    assert!(choose().contains("TILE=16"), "{}", choose());
    scratch.edit("k.cl", "y[0]", "y[1]");
    assert!(choose().contains("the default, as this version"), "{}", choose());
}
