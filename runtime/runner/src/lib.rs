//! Drives the engine with real handlers and a journal.
