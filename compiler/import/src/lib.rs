//! Translates CIL to IR, one instantiation at a time.
