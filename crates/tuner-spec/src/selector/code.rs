//! Brackets with commas in them, broken into lines where they are too long.

pub(super) enum Code {
    Atom(String),
    Group(Group),
}

pub(super) struct Group {
    pub open: String,
    pub items: Vec<Code>,
    pub close: &'static str,
    pub last_comma: LastComma,
}

/// When a comma follows the last item.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastComma {
    Never,
    IfBroken,
    Always,
}

/// The customs of a language.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub width: usize,
    pub indent: usize,
}

impl Code {
    pub(super) fn group(open: impl Into<String>, items: Vec<Self>, close: &'static str) -> Self {
        Self::Group(Group { open: open.into(), items, close, last_comma: LastComma::IfBroken })
    }

    pub(super) fn with_last_comma(mut self, last_comma: LastComma) -> Self {
        if let Self::Group(group) = &mut self {
            group.last_comma = last_comma;
        }
        self
    }

    /// Puts `prefix` in front of it, on the same line.
    pub(super) fn after(mut self, prefix: &str) -> Self {
        match &mut self {
            Self::Atom(text) | Self::Group(Group { open: text, .. }) => text.insert_str(0, prefix),
        }
        self
    }

    /// Whole lines, `depth` levels in, with `end` after the last.
    pub(super) fn lines(&self, layout: Layout, depth: usize, end: &str) -> String {
        let (margin, flat) = (" ".repeat(depth * layout.indent), self.flat());
        let is_short = margin.len() + flat.len() + end.len() <= layout.width;
        let group = match self {
            Self::Group(group) if !is_short && !group.items.is_empty() => group,
            _ => return format!("{margin}{flat}{end}\n"),
        };
        let mut lines = format!("{margin}{}\n", group.open.trim_end());
        let inner_margin = margin.len() + layout.indent;
        // Plain values share lines, and anything else gets its own.
        let is_plain = |item: &Self| matches!(item, Self::Atom(_));
        let shares_lines = group.items.iter().all(is_plain);
        let mut line = String::new();
        for (position, item) in (1..).zip(&group.items) {
            let is_bare = position == group.items.len() && group.last_comma == LastComma::Never;
            let comma = if is_bare { "" } else { "," };
            if !shares_lines {
                lines += &item.lines(layout, depth + 1, comma);
                continue;
            }
            let word = item.flat() + comma;
            if !line.is_empty() && line.len() + 1 + word.len() > layout.width {
                lines += &(std::mem::take(&mut line) + "\n");
            }
            line += &" ".repeat(if line.is_empty() { inner_margin } else { 1 });
            line += &word;
        }
        if shares_lines {
            lines += &(line + "\n");
        }
        format!("{lines}{margin}{}{end}\n", group.close.trim_start())
    }

    fn flat(&self) -> String {
        match self {
            Self::Atom(text) => text.clone(),
            Self::Group(Group { open, items, close, last_comma }) => {
                let items: Vec<_> = items.iter().map(Self::flat).collect();
                let comma = if *last_comma == LastComma::Always { "," } else { "" };
                format!("{open}{}{comma}{close}", items.join(", "))
            }
        }
    }
}

impl<T: Into<String>> From<T> for Code {
    fn from(text: T) -> Self {
        Self::Atom(text.into())
    }
}
