//! The runtime linked into every executable.
