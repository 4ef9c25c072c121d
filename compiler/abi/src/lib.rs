//! The structures and constants that compiled code and the runtime share.
