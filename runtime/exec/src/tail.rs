//! The end of a stream, and if wanted its start, in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

/// A command that prints for ever must not fill the disk.
const LARGEST_SPILL: usize = 256 << 20;

/// A ring buffer that can be read while it is being filled.
#[derive(Debug)]
pub struct Tail {
    limit: usize,
    head_limit: usize,
    spill_path: Option<PathBuf>,
    ring: Mutex<Ring>,
}

#[derive(Debug, Default)]
struct Ring {
    head: Vec<u8>,
    bytes: VecDeque<u8>,
    dropped: usize,
    /// Open from the first byte that was dropped, with how much it holds.
    spill: Option<(File, usize)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    /// The start of the stream. Empty if nothing was dropped, since `text` then has it all.
    pub head: String,
    pub text: String,
    /// How many bytes came between `head` and `text`.
    pub dropped: usize,
    /// The file that has what was dropped and the rest, up to 256 MiB.
    pub whole: Option<PathBuf>,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { limit, head_limit: 0, spill_path: None, ring: Mutex::default() }
    }

    /// Also keeps the first `bytes`.
    pub fn with_head(self, bytes: usize) -> Self {
        Self { head_limit: bytes, ..self }
    }

    /// If anything has to be dropped, writes the stream to this new file.
    pub fn spilling_to(self, path: impl Into<PathBuf>) -> Self {
        Self { spill_path: Some(path.into()), ..self }
    }

    /// Reads a pipe to its end.
    pub async fn fill(&self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(16 * 1024);
        while let Ok(1..) = pipe.read_buf(&mut chunk).await {
            self.push(&chunk);
            chunk.clear();
        }
    }

    pub fn captured(&self) -> Captured {
        self.capture(&mut self.ring())
    }

    /// What has come since the last `take`.
    pub fn take(&self) -> Captured {
        let mut ring = self.ring();
        let captured = self.capture(&mut ring);
        *ring = Ring { spill: ring.spill.take(), ..Ring::default() };
        captured
    }

    fn push(&self, chunk: &[u8]) {
        let ring = &mut *self.ring();
        let (head, rest) = chunk.split_at(chunk.len().min(self.head_limit - ring.head.len()));
        ring.head.extend(head);
        ring.bytes.extend(rest);
        let excess = ring.bytes.len().saturating_sub(self.limit);
        match &mut ring.spill {
            Some((file, written)) if *written < LARGEST_SPILL => {
                *written += chunk.len();
                if file.write_all(chunk).is_err() {
                    ring.spill = None;
                }
            }
            None if excess > 0 && ring.dropped == 0 => ring.spill = self.spill(ring).ok(),
            _ => {}
        }
        ring.bytes.drain(..excess);
        ring.dropped += excess;
    }

    fn spill(&self, ring: &mut Ring) -> io::Result<(File, usize)> {
        let path = self.spill_path.as_ref().ok_or(io::ErrorKind::NotFound)?;
        // Never through a link that a command left there.
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(&ring.head)?;
        file.write_all(ring.bytes.make_contiguous())?;
        Ok((file, ring.head.len() + ring.bytes.len()))
    }

    fn capture(&self, ring: &mut Ring) -> Captured {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (head, tail) = (&ring.head[..], &*ring.bytes.make_contiguous());
        if ring.dropped == 0 {
            return Captured { text: text(&[head, tail].concat()), ..Captured::default() };
        }
        // Either cut may have fallen inside a character.
        let torn_head = head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let torn_tail = tail.iter().take(3).take_while(|&byte| byte >> 6 == 2).count();
        Captured {
            head: text(&head[..head.len() - torn_head]),
            text: text(&tail[torn_tail..]),
            dropped: torn_head + ring.dropped + torn_tail,
            whole: self.spill_path.clone().filter(|_| ring.spill.is_some()),
        }
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
