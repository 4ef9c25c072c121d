//! Reachability, and the whole program that follows from it.
