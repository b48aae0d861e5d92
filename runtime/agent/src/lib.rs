//! The agent turn loop, its tools and its backends.
