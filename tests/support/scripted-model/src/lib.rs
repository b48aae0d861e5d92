//! A scripted model service on loopback.
