//! Semantic tokens. Of a block only the references get one, so the editor's own colours for shell
//! and JSON show through.

use dip_syntax::ast::{self, AstNode};
use dip_syntax::fields::{self, Type};
use dip_syntax::{SyntaxKind, SyntaxToken};
use tower_lsp_server::ls_types::{
    Position, Range, SemanticToken, SemanticTokenModifier, SemanticTokenType as Colour,
    SemanticTokens, SemanticTokensLegend,
};

use crate::document::Document;
use crate::model::mentions::{self, Kind};

const COLOURS: [Colour; 11] = [
    Colour::KEYWORD,
    Colour::COMMENT,
    Colour::OPERATOR,
    Colour::PROPERTY,
    Colour::STRING,
    Colour::NUMBER,
    Colour::ENUM_MEMBER,
    Colour::TYPE,
    Colour::FUNCTION,
    Colour::PARAMETER,
    Colour::VARIABLE,
];

pub fn legend() -> SemanticTokensLegend {
    let token_modifiers = vec![SemanticTokenModifier::DECLARATION];
    SemanticTokensLegend { token_types: COLOURS.into(), token_modifiers }
}

pub fn tokens(document: &Document) -> SemanticTokens {
    let mut mentions = mentions::in_workflow(document).into_iter().peekable();
    let mut coloured = Vec::new();
    for token in document.tokens() {
        let (range, before) = (token.text_range(), coloured.len());
        while let Some(mention) = mentions.next_if(|it| it.range.start() < range.end()) {
            let colour = match mention.kind {
                Kind::Node => Colour::FUNCTION,
                Kind::Input | Kind::Var | Kind::Argument(_) => Colour::PARAMETER,
                Kind::Key => Colour::VARIABLE,
            };
            coloured.push((mention.range, colour, mention.declares));
        }
        if coloured.len() == before {
            coloured.extend(colour(&token).map(|colour| (range, colour, false)));
        }
    }

    let (mut data, mut last) = (Vec::new(), Range::new(Position::default(), Position::default()));
    for (range, colour, declares) in coloured {
        let Range { start, end } = document.range(range);
        if start.line != end.line || start < last.end {
            continue;
        }
        let delta_line = start.line - last.start.line;
        data.push(SemanticToken {
            delta_line,
            delta_start: start.character - if delta_line == 0 { last.start.character } else { 0 },
            length: end.character - start.character,
            token_type: COLOURS.iter().take_while(|&it| *it != colour).count() as u32,
            token_modifiers_bitset: declares.into(),
        });
        last = Range::new(start, end);
    }
    SemanticTokens { result_id: None, data }
}

fn colour(token: &SyntaxToken) -> Option<Colour> {
    let parent = token.parent()?;
    Some(match (token.kind(), parent.kind()) {
        (SyntaxKind::Keyword, _) => Colour::KEYWORD,
        (SyntaxKind::Comment | SyntaxKind::Divider, _) => Colour::COMMENT,
        (SyntaxKind::Arrow | SyntaxKind::BackArrow | SyntaxKind::Operator, _) => Colour::OPERATOR,
        (SyntaxKind::Key, _) => Colour::PROPERTY,
        (SyntaxKind::String, _) => Colour::STRING,
        (SyntaxKind::Value, SyntaxKind::Input) => Colour::TYPE,
        (SyntaxKind::Value, _) => {
            value_colour(&ast::Field::cast(parent)?).unwrap_or(Colour::STRING)
        }
        (SyntaxKind::Word, SyntaxKind::Variable | SyntaxKind::Operand) => Colour::ENUM_MEMBER,
        (SyntaxKind::Word, SyntaxKind::Name) => match parent.parent()?.kind() {
            SyntaxKind::Version => Colour::NUMBER,
            SyntaxKind::Workflow => Colour::TYPE,
            SyntaxKind::On => Colour::ENUM_MEMBER,
            SyntaxKind::Attribute => Colour::STRING,
            _ => Colour::FUNCTION,
        },
        _ => return None,
    })
}

fn value_colour(written: &ast::Field) -> Option<Colour> {
    let field = fields::find(written.scope()?, written.key()?.text())?;
    match field.ty {
        Type::Int | Type::Float | Type::Duration => Some(Colour::NUMBER),
        Type::Bool => Some(Colour::ENUM_MEMBER),
        _ => field.words.contains(&written.text().text.as_str()).then_some(Colour::ENUM_MEMBER),
    }
}
