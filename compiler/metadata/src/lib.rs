//! ECMA-335 metadata, decoded lazily from borrowed bytes.
