//! One workflow over many items: the items, their one budget, and what is shown of them together.
//!
//! Each item is an ordinary run, and all that is said of a batch is read from those runs. Only [`StoredBatch`] knows
//! that they are on this machine.

mod answers;
mod items;
mod purse;
mod report;
mod stored;
mod summary;

pub use answers::{Answers, Given};
pub use items::{BadLine, BadLines, Item, MOST_ITEMS, has_credential, parse};
pub use purse::{Loan, Purse};
pub use report::{Comparison, FailureGroup, Report, Spread, Table};
pub use stored::{BatchManifest, Lock, Shared, StoredBatch, StoredItem, Withheld};
pub use summary::{BatchStatus, BatchSummary, Counts, ItemSummary, Stage};
