//! Streaming clients for model providers.
//!
//! A [`Client`] turns one [`Request`] into one [`Reply`] or one classified [`Error`], with the
//! keys and addresses of its [`Settings`]. It waits out outages, tries fallbacks, and adapts to
//! what each service takes.
//!
//! - It knows nothing of workflows, sessions or what a tool does.
//! - A reply exists only once its stream is whole, and never for a stop reason that we do not know.
//! - Every attempt that may be billed is handed to the caller before another is made.
//! - A reply that is stored, read back and sent again gives the provider exactly what it produced.
//! - No key appears in an error, an event or `Debug` output.

mod backoff;
mod client;
mod completion;
mod error;
mod exchange;
mod failure;
#[cfg(fuzzing)]
pub mod fuzzing;
mod message;
mod meter;
mod pricing;
mod protocol;
mod provider;
mod reply;
mod request;
mod settings;
mod sse;
mod stream;

pub use backoff::{Backoff, RetryPolicy};
pub use client::Client;
pub use completion::{Completion, Outcome};
pub use dip_models::{Catalog, DEFAULT_MODEL, DEFAULT_PROVIDER, Usage};
pub use error::{Error, ErrorClass, Trouble};
pub use exchange::{cause_of, http_client};
pub use message::{Block, Image, Message, Reasoning, Role, ToolCall, ToolResult};
pub use provider::Provider;
pub use reply::{Charge, Event, Finish, Reply};
pub use request::{CostLimit, Effort, Request, ResponseFormat, Target, ToolDefinition};
pub use settings::{Endpoint, Origin, Settings, dotenv};
