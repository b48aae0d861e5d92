//! Incremental queries from files to IR and diagnostics.
