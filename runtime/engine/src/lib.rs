//! The pure state machine that routes a run.
