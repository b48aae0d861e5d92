//! The one path that every request takes.

use crate::{Catalog, Error, ErrorClass, Event, Reply, Request};

/// Cheap to clone. Built by `Client::new(settings, catalog)` once the adapters are in.
#[derive(Clone, Debug, Default)]
pub struct Client {
    catalog: std::sync::Arc<Catalog>,
}

impl Client {
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Streams one reply, with retries and failover. Dropping the future cancels the request.
    pub async fn complete(
        &self,
        request: &Request,
        _on_event: &mut (dyn FnMut(Event) + Send),
    ) -> Result<Reply, Error> {
        Err(Error::new(ErrorClass::Fatal, format!("no adapter for {}", request.target)))
    }
}
