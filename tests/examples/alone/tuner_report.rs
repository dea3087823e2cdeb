use tuner_report::Page;

fn main() {
    let mut page = Page::new();
    page.add_error("<b> is no kernel");
    assert!(page.to_html().contains("&lt;b&gt; is no kernel"));
}
