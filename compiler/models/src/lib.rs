//! The model catalog and its prices.
