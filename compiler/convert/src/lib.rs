//! Workflows to and from other formats.
