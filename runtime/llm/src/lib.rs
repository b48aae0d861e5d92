//! Streaming clients for model providers.
//!
//! A [`Client`] turns one [`Request`] into one [`Reply`] or one classified [`Error`].
//!
//! - It knows nothing of workflows, sessions or what a tool does.
//! - A reply exists only once its stream has reached the protocol's end marker.
//! - A reply that is stored, read back and sent again gives the provider exactly what it produced.
//! - No key appears in an error, an event or `Debug` output.

mod client;
mod error;
mod message;
mod reply;
mod request;

pub use client::Client;
pub use dip_models::{Catalog, Usage};
pub use error::{Error, ErrorClass};
pub use message::{Block, Message, Reasoning, Role, ToolCall, ToolResult};
pub use reply::{Event, Finish, Reply};
pub use request::{Effort, Request, ResponseFormat, Target, ToolDefinition};
