//! The typed form of a validated workflow.
