//! The end of a stream, in bounded memory.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

/// A ring buffer that can be read while it is being filled.
#[derive(Debug)]
pub struct Tail {
    limit: usize,
    ring: Mutex<Ring>,
}

#[derive(Debug, Default)]
struct Ring {
    bytes: VecDeque<u8>,
    dropped: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    pub text: String,
    /// How many bytes came before `text`.
    pub dropped: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { limit, ring: Mutex::default() }
    }

    /// Reads a pipe to its end.
    pub async fn fill(&self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = vec![0; 16 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            let mut ring = self.ring();
            ring.bytes.extend(&chunk[..length]);
            let excess = ring.bytes.len().saturating_sub(self.limit);
            ring.bytes.drain(..excess);
            ring.dropped += excess;
        }
    }

    pub fn captured(&self) -> Captured {
        let mut ring = self.ring();
        let dropped = ring.dropped;
        let bytes = ring.bytes.make_contiguous();
        // The cut may have fallen inside a character.
        let torn = bytes.iter().take(3).take_while(|&byte| dropped > 0 && byte >> 6 == 2).count();
        Captured { text: String::from_utf8_lossy(&bytes[torn..]).into(), dropped: dropped + torn }
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
