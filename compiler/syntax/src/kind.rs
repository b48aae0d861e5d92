//! The kinds of token and node in the tree.

macro_rules! syntax_kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind { $($(#[$doc])* $name,)* }

        impl SyntaxKind {
            const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

syntax_kinds! {
    Whitespace,
    /// A line feed, with the carriage returns before it.
    Newline,
    Comment,
    /// A line of punctuation alone, such as `---`.
    Divider,
    /// A word that its position made special: `workflow`, `agent`, `when`.
    Keyword,
    Word,
    /// Quoted text outside a field's value.
    String,
    /// A quote that is still open at the end of its line.
    Unclosed,
    /// The name before a colon.
    Key,
    /// A field's one-line value, with its quotes.
    Value,
    /// Text after a value's closing quote.
    Leftover,
    /// All the lines of a multi-line value, with their indentation and without the last line end.
    Block,
    Colon,
    Comma,
    Paren,
    Bracket,
    Arrow,
    BackArrow,
    Operator,

    File,
    Version,
    Workflow,
    Inputs,
    Defaults,
    Vars,
    Edges,
    Node,
    Input,
    Branch,
    Field,
    Edge,
    Else,
    When,
    /// Its comparisons, and the keywords and parentheses between them.
    Condition,
    Comparison,
    /// The left side of a comparison.
    Variable,
    /// The right side of a comparison.
    Operand,
    On,
    Loop,
    /// `key: value` on an edge.
    Attribute,
    /// One `Word` or `String`.
    Name,
    Error,
}

impl SyntaxKind {
    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Whitespace | Self::Newline | Self::Comment | Self::Divider)
    }

    /// The section that a keyword opens.
    pub(crate) fn section(keyword: &str) -> Option<Self> {
        match keyword {
            "inputs" => Some(Self::Inputs),
            "defaults" => Some(Self::Defaults),
            "vars" => Some(Self::Vars),
            "edges" => Some(Self::Edges),
            _ => None,
        }
    }
}

impl From<SyntaxKind> for rowan::SyntaxKind {
    fn from(kind: SyntaxKind) -> Self {
        Self(kind as u16)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dippin {}

impl rowan::Language for Dippin {
    type Kind = SyntaxKind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> SyntaxKind {
        SyntaxKind::ALL[usize::from(raw.0)]
    }

    fn kind_to_raw(kind: SyntaxKind) -> rowan::SyntaxKind {
        kind.into()
    }
}

pub type SyntaxNode = rowan::SyntaxNode<Dippin>;
pub type SyntaxToken = rowan::SyntaxToken<Dippin>;
pub type SyntaxElement = rowan::SyntaxElement<Dippin>;
