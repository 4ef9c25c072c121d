//! The typed intermediate representation, with its printer and verifier.
