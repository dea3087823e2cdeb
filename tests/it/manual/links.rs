//! The links between the pages, and into the code.

use super::page::Page;

/// The anchor that GitHub gives to a heading.
fn anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
    anchor
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in Page::all().into_iter().chain([Page::read("CHANGELOG.md")]) {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            assert!(path.exists(), "{}: {link}", page.path.display());
            if !wanted.is_empty() {
                let has_heading = Page::read(path).headings.iter().any(|own| anchor(own) == wanted);
                assert!(has_heading, "{}: {link}", page.path.display());
            }
        }
    }
}

#[test]
fn the_table_of_contents_links_to_every_page_of_the_manual() {
    let contents = Page::read("docs/README.md");
    let linked: Vec<_> = contents
        .links
        .iter()
        .filter_map(|link| contents.path.with_file_name(link).canonicalize().ok())
        .collect();
    for page in Page::all().iter().filter(|page| !page.path.ends_with("README.md")) {
        assert!(linked.contains(&page.path.canonicalize().unwrap()), "{}", page.path.display());
    }
}
