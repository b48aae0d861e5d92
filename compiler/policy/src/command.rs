//! The one judge of a workflow's command, for lint, simulation and a run alike.

use crate::data::{self, BindError, Bound, Piece};
use crate::lists::{self, CommandLists};
use crate::shell::{self, NotAShell};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the command is blank")]
    Blank,
    #[error(transparent)]
    Interpreter(#[from] NotAShell),
    #[error(transparent)]
    Value(#[from] BindError),
    #[error("{0}{way_out}", way_out = .0.way_out().map(|it| format!(". {it}")).unwrap_or_default())]
    Listed(lists::Refusal),
}

/// The script to run, or why there is none. To judge a command before its values are known, give each the value `0`.
pub fn prepare(pieces: &[Piece], lists: &CommandLists) -> Result<Bound, Refusal> {
    if pieces.iter().all(|piece| matches!(piece, Piece::Code(code) if code.trim().is_empty())) {
        return Err(Refusal::Blank);
    }
    // First, since another language's script is not valid shell.
    let code = pieces.iter().map_while(|piece| match piece {
        Piece::Code(code) => Some(*code),
        Piece::Data { .. } => None,
    });
    shell::interpreter(&code.collect::<String>())?;
    let bound = data::bind(pieces)?;
    lists.check(&bound.script).map_err(Refusal::Listed)?;
    Ok(bound.with_long_values_assigned())
}
