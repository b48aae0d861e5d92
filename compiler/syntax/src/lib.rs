//! The lossless syntax tree of a .dip file, and its formatter.
