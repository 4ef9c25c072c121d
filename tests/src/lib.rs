//! End-to-end tests of the cilc command.
