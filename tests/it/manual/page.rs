//! A page of Markdown, as far as the tests read it.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use walkdir::WalkDir;
use workspace_tests::in_repository;

#[derive(Default)]
pub(crate) struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    pub headings: Vec<String>,
    pub links: Vec<String>,
}

pub(crate) struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    /// `path` is absolute, or relative to the repository's root.
    pub(crate) fn read(path: impl AsRef<Path>) -> Self {
        let path = in_repository("").join(path);
        let markdown = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new(&markdown) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = name.into_string();
                    text.clear();
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(more) | Event::Code(more) => text += &more,
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { language: language.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }

    pub(crate) fn all() -> Vec<Self> {
        let mut paths = files_in(&["docs", "crates", "tests/examples"], "md");
        paths.push("README.md".into());
        paths.iter().map(Self::read).collect()
    }

    pub(crate) fn blocks_of(&self, language: &str) -> impl Iterator<Item = &str> {
        let blocks = self.blocks.iter().filter(move |block| block.language == language);
        blocks.map(|block| block.text.as_str())
    }

    /// The block that starts with a comment that is only this file's name.
    pub(crate) fn file(&self, name: &str) -> &str {
        let starts = [format!("// {name}\n"), format!("# {name}\n")];
        let is_the_file = |block: &&Block| starts.iter().any(|start| block.text.starts_with(start));
        &self.blocks.iter().find(is_the_file).expect("the page shows that file").text
    }

    #[cfg(unix)]
    pub(crate) fn save(&self, names: &[&str], scratch: &crate::support::Scratch) {
        for name in names {
            scratch.write(name, self.file(name));
        }
    }
}

pub(super) fn files_in(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in folders {
        for entry in WalkDir::new(in_repository(folder)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|own| own == extension) {
                files.push(path);
            }
        }
    }
    files
}
