//! Why the ledger does not take a record.

use super::ChildKind;
use crate::Id;

/// With the id of the edge.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` {1}")]
pub struct BadEdge(pub String, pub EdgeFault);

#[derive(Debug, thiserror::Error)]
pub enum EdgeFault {
    #[error("has an id that is not `D-` and a number")]
    Id,
    #[error("has the id of an earlier edge")]
    Repeated,
    #[error("has a brief digest that is not a SHA-256")]
    Digest,
    #[error("counts its attempts from 0")]
    Attempt,
    #[error("must have a fingerprint exactly if its child is an agent")]
    Fingerprint,
    #[error("names the parent {0}, which had not started")]
    NoParent(Id),
    #[error("names the child {0}, which has not started")]
    NoChild(Id),
    #[error("says that {0} is of the kind `{1}`, and it is not")]
    Kind(Id, ChildKind),
    #[error("is a second edge to the child {0}")]
    SecondEdge(Id),
    #[error("has a result and no spawn")]
    NoSpawn,
    #[error("already has a result")]
    SecondResult,
    #[error("has too long a summary")]
    LongSummary,
}
