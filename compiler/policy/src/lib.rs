//! What a shell command or an agent may do.
