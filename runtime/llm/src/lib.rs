//! Streaming clients for model providers.
//!
//! A [`Client`] turns one [`Request`] into one [`Reply`] or one classified [`Error`], with the
//! keys and addresses of its [`Settings`].
//!
//! - It knows nothing of workflows, sessions or what a tool does.
//! - A reply exists only once its stream has reached the protocol's end marker.
//! - A reply that is stored, read back and sent again gives the provider exactly what it produced.
//! - No key appears in an error, an event or `Debug` output.

mod client;
mod error;
mod exchange;
mod failure;
#[cfg(fuzzing)]
pub mod fuzzing;
mod message;
mod protocol;
mod provider;
mod reply;
mod request;
mod settings;
mod sse;
mod stream;

pub use client::{Client, Patience};
pub use dip_models::{Catalog, DEFAULT_MODEL, DEFAULT_PROVIDER, Usage};
pub use error::{Error, ErrorClass};
pub use exchange::http_client;
pub use message::{Block, Message, Reasoning, Role, ToolCall, ToolResult};
pub use provider::Provider;
pub use reply::{Event, Finish, Reply};
pub use request::{Effort, Request, ResponseFormat, Target, ToolDefinition};
pub use settings::{Endpoint, Origin, Settings, dotenv};
