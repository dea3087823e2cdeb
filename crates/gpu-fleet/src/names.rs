//! Names and words that come from a cluster, on their way into a command, a path or a table.

use std::collections::BTreeMap;

use hwid_core::text::excerpt;

const LONGEST_NAME: usize = 253;
const LONGEST_SLUG: usize = 100;

/// Whether a scheduler takes `name` for one name, and not for an option, a list or a file.
pub(crate) fn is_plain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_' | '+');
    name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(is_allowed)
}

/// `text` as the name of a folder: its words in lower case, joined by dashes. A model is unchanged.
pub(crate) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let words: Vec<_> =
        words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(LONGEST_SLUG);
    let slug = slug.trim_end_matches(['-', '.']);
    if slug.is_empty() { "unknown".into() } else { slug.into() }
}

/// Nodes as Slurm writes them, with each run of numbers as a range.
///
/// ```
/// let nodes = ["gpu02", "gpu01", "gpu03", "gpu10", "login"];
/// assert_eq!(gpu_fleet::node_list(nodes), "gpu[01-03,10],login");
/// ```
pub fn node_list<'a>(nodes: impl IntoIterator<Item = &'a str>) -> String {
    // Numbers of one width go together, since `n01` and `n1` are different nodes.
    let mut groups: BTreeMap<(&str, usize), Vec<u32>> = BTreeMap::new();
    for node in nodes {
        let prefix = node.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &node[prefix.len()..];
        match digits.parse() {
            Ok(number) => groups.entry((prefix, digits.len())).or_default().push(number),
            Err(_) => drop(groups.entry((node, 0)).or_default()),
        }
    }
    let mut parts = Vec::new();
    for ((prefix, width), mut numbers) in groups {
        numbers.sort_unstable();
        numbers.dedup();
        parts.push(match numbers[..] {
            [] => prefix.into(),
            [only] => format!("{prefix}{only:0width$}"),
            _ => format!("{prefix}[{}]", ranges(&numbers, width)),
        });
    }
    parts.join(",")
}

fn ranges(numbers: &[u32], width: usize) -> String {
    let spell = |run: &[u32]| match run {
        [first, .., last] => format!("{first:0width$}-{last:0width$}"),
        _ => format!("{:0width$}", run[0]),
    };
    numbers.chunk_by(|low, high| high - low == 1).map(spell).collect::<Vec<_>>().join(",")
}

/// The nodes of a [`node_list`]. `None` if it is malformed, or has a range of more than 100,000.
pub(crate) fn expand(list: &str) -> Option<Vec<String>> {
    let mut nodes = Vec::new();
    let mut rest = list;
    while !rest.is_empty() {
        let end = rest.find([',', '[']).unwrap_or(rest.len());
        let (prefix, after) = rest.split_at(end);
        rest = after;
        if let Some(inside) = after.strip_prefix('[') {
            let (ranges, after) = inside.split_once(']')?;
            let (suffix, after) = after.split_at(after.find(',').unwrap_or(after.len()));
            rest = after;
            for range in ranges.split(',') {
                let (low, high) = range.split_once('-').unwrap_or((range, range));
                let (width, low, high): (_, u32, u32) =
                    (low.len(), low.parse().ok()?, high.parse().ok()?);
                if high.checked_sub(low)? >= 100_000 {
                    return None;
                }
                nodes
                    .extend((low..=high).map(|number| format!("{prefix}{number:0width$}{suffix}")));
            }
        } else {
            nodes.push(prefix.trim().into());
        }
        rest = rest.trim_start_matches(',');
    }
    nodes.iter().all(|node: &String| !node.contains(['[', ']'])).then_some(nodes)
}

/// The last few lines of a program's complaints, as one. `None` if it said nothing.
pub(crate) fn last_words(stderr: &str) -> Option<String> {
    const MOST_LINES: usize = 3;
    let mut lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.dedup();
    let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
    (!last.is_empty()).then(|| excerpt(&last.join("; "), 600))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_scheduler_would_interpret_is_not_plain() {
        assert!(["n1", "ip-10-0-0-1.ec2.internal", "1g.10gb+me"].into_iter().all(is_plain));
        for name in ["", "--all", "a,b", "n[1-9]", "/etc/hosts", "a b", "$(id)", "n\x1b[2J"] {
            assert!(!is_plain(name), "{name}");
        }
    }

    #[test]
    fn a_slug_keeps_a_model_and_is_one_folder_whatever_the_text() {
        assert_eq!(slug("h100-sxm-mig-1g.10gb"), "h100-sxm-mig-1g.10gb");
        assert_eq!(slug("../../Etc/pass wd"), "etc-pass-wd");
        assert_eq!([slug(".."), slug("")], ["unknown"; 2]);
        assert_eq!(slug(&"a".repeat(1000)).len(), LONGEST_SLUG);
    }

    #[test]
    fn a_node_list_keeps_every_name() {
        let nodes = ["n9", "n10", "n11", "n01", "n9", "a", "n99999999999"];
        assert_eq!(node_list(nodes), "a,n9,n[01,10-11],n99999999999");
        assert_eq!(expand("a,n[01,10-11]-ib,b").unwrap(), ["a", "n01-ib", "n10-ib", "n11-ib", "b"]);
        assert!(
            ["n[1", "n[2-1]", "n[a]", "n[0-999999]", "n1]"].iter().all(|bad| expand(bad).is_none())
        );
    }
}
