//! Typed views of the tree. Any part may be missing, since a tree holds broken input too.
//!
//! A view starts at its first word. It ends with its last line, and holds that line's comment but
//! not its line end, so comment lines lie between views, in their parent.

pub use rowan::ast::AstNode;
use rowan::ast::{AstChildren, support};
use rowan::{TextRange, TextSize};

use crate::fields::Scope;
use crate::parser::keyword_like;
use crate::value::Text;
use crate::{Dippin, NodeKind, SyntaxKind, SyntaxNode, SyntaxToken};

macro_rules! views {
    ($($(#[$doc:meta])* $name:ident = $($kind:ident)|+;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) SyntaxNode);

        impl AstNode for $name {
            type Language = Dippin;

            fn can_cast(kind: SyntaxKind) -> bool {
                matches!(kind, $(SyntaxKind::$kind)|+)
            }

            fn cast(node: SyntaxNode) -> Option<Self> {
                Self::can_cast(node.kind()).then_some(Self(node))
            }

            fn syntax(&self) -> &SyntaxNode {
                &self.0
            }
        }
    )*};
}

views! {
    File = File;
    /// `dip 2`
    Version = Version;
    Workflow = Workflow;
    Section = Inputs | Defaults | Vars | Edges;
    Node = Node;
    /// Any `key: value`: a field, a var or an edge's attribute, or an input or a branch, which have
    /// fields of their own.
    Field = Field | Input | Branch | Attribute;
    Edge = Edge;
    Else = Else;
    When = When;
    On = On;
    Name = Name;
}

impl File {
    pub fn version(&self) -> Option<Version> {
        support::child(&self.0)
    }

    pub fn workflow(&self) -> Option<Workflow> {
        support::child(&self.0)
    }
}

impl Version {
    pub fn number(&self) -> Option<Name> {
        support::child(&self.0)
    }
}

impl Workflow {
    pub fn name(&self) -> Option<Name> {
        support::child(&self.0)
    }

    pub fn fields(&self) -> AstChildren<Field> {
        support::children(&self.0)
    }

    pub fn sections(&self) -> AstChildren<Section> {
        support::children(&self.0)
    }

    pub fn nodes(&self) -> AstChildren<Node> {
        support::children(&self.0)
    }
}

impl Section {
    /// `Inputs`, `Defaults`, `Vars` or `Edges`.
    pub fn kind(&self) -> SyntaxKind {
        self.0.kind()
    }

    pub fn fields(&self) -> AstChildren<Field> {
        support::children(&self.0)
    }

    pub fn edges(&self) -> AstChildren<Edge> {
        support::children(&self.0)
    }

    pub fn elses(&self) -> AstChildren<Else> {
        support::children(&self.0)
    }
}

impl Node {
    pub fn keyword(&self) -> Option<SyntaxToken> {
        self.0.first_token().filter(|token| token.kind() == SyntaxKind::Keyword)
    }

    /// The kind that the keyword names or misspells.
    pub fn kind(&self) -> Option<NodeKind> {
        let keyword = self.keyword()?;
        NodeKind::from_word(keyword.text())
            .or_else(|| NodeKind::from_word(keyword_like(keyword.text())?))
    }

    pub fn name(&self) -> Option<Name> {
        let before_arrow = |kind| !matches!(kind, SyntaxKind::Arrow | SyntaxKind::BackArrow);
        let mut header = self.0.children_with_tokens().take_while(|it| before_arrow(it.kind()));
        header.find_map(|child| Name::cast(child.into_node()?))
    }

    /// The names after the arrow of a `parallel` or `fan_in`.
    pub fn members(&self) -> impl Iterator<Item = Name> + use<> {
        support::children(&self.0).skip(usize::from(self.name().is_some()))
    }

    /// Its fields and branches, in source order.
    pub fn fields(&self) -> AstChildren<Field> {
        support::children(&self.0)
    }
}

impl Field {
    pub fn key(&self) -> Option<SyntaxToken> {
        self.0.first_token().filter(|token| token.kind() == SyntaxKind::Key)
    }

    /// The value as written: a `Value` or `Block`, or on an edge a `Word` or `String`.
    pub fn value(&self) -> Option<SyntaxToken> {
        self.0.children_with_tokens().find_map(|child| match child.kind() {
            SyntaxKind::Value | SyntaxKind::Block => child.into_token(),
            SyntaxKind::Name => child.into_node()?.first_token(),
            _ => None,
        })
    }

    /// The value without its quotes or indentation.
    pub fn text(&self) -> Text {
        match self.value() {
            Some(value) => text_of(&value),
            None => Text::empty(code_range(&self.0).end()),
        }
    }

    pub fn is_branch(&self) -> bool {
        self.0.kind() == SyntaxKind::Branch
    }

    /// The fields of an input or a branch.
    pub fn fields(&self) -> AstChildren<Field> {
        support::children(&self.0)
    }

    /// The table that its key comes from. Vars and inputs are named freely, and have none.
    pub fn scope(&self) -> Option<Scope> {
        scope_of(&self.0.parent()?)
    }
}

impl Edge {
    pub fn from(&self) -> Option<Name> {
        Name::cast(self.0.first_child_or_token()?.into_node()?)
    }

    pub fn to(&self) -> Option<Name> {
        support::children(&self.0).nth(usize::from(self.from().is_some()))
    }

    pub fn when(&self) -> Option<When> {
        support::children(&self.0).last()
    }

    pub fn on(&self) -> Option<On> {
        support::children(&self.0).last()
    }

    pub fn attributes(&self) -> AstChildren<Field> {
        support::children(&self.0)
    }
}

impl Else {
    pub fn target(&self) -> Option<Name> {
        support::child(&self.0)
    }
}

impl When {
    /// The condition's tokens, without the spaces between them.
    pub fn tokens(&self) -> impl Iterator<Item = SyntaxToken> + use<> {
        let tokens = self.0.first_child().into_iter().flat_map(|it| it.descendants_with_tokens());
        tokens.filter_map(|it| it.into_token()).filter(|token| !token.kind().is_trivia())
    }
}

impl On {
    pub fn outcome(&self) -> Option<Name> {
        support::child(&self.0)
    }
}

impl Name {
    pub fn token(&self) -> Option<SyntaxToken> {
        self.0.first_token()
    }

    /// Without its quotes.
    pub fn text(&self) -> String {
        self.token().map(|token| text_of(&token).text).unwrap_or_default()
    }

    pub fn range(&self) -> TextRange {
        self.0.text_range()
    }
}

/// The table of the fields that may stand directly in `node`.
pub fn scope_of(node: &SyntaxNode) -> Option<Scope> {
    match node.kind() {
        SyntaxKind::Workflow => Some(Scope::Workflow),
        SyntaxKind::Defaults => Some(Scope::Defaults),
        SyntaxKind::Input => Some(Scope::Input),
        SyntaxKind::Branch => Some(Scope::Branch),
        SyntaxKind::Edge => Some(Scope::Edge),
        SyntaxKind::Node => Node(node.clone()).kind().map(Scope::Node),
        _ => None,
    }
}

/// The range of `node` without the comment that may end it.
pub fn code_range(node: &SyntaxNode) -> TextRange {
    let range = node.text_range();
    let tokens = std::iter::successors(node.last_token(), SyntaxToken::prev_token);
    let end = tokens.into_iter().find(|token| !token.kind().is_trivia());
    let end: TextSize = end.map_or(range.end(), |token| token.text_range().end());
    TextRange::new(range.start(), end.max(range.start()))
}

pub(crate) fn text_of(token: &SyntaxToken) -> Text {
    let start = token.text_range().start();
    match token.kind() {
        SyntaxKind::Block => Text::dedented(token.text(), start),
        _ => Text::unquoted(token.text(), start),
    }
}
