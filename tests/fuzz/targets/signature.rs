//! One blob, read as each kind of signature.

#![no_main]

use cilc_metadata::{MethodSig, TypeSig};

libfuzzer_sys::fuzz_target!(|blob: &[u8]| {
    if let Ok(method) = MethodSig::decode(blob) {
        assert_eq!(MethodSig::decode_counts(blob).ok(), Some((method.generic_arity, method.params.len() as u32)));
        assert!(method.fixed_params <= method.params.len());
    }
    if let Ok(ty) = TypeSig::decode(blob) {
        assert_eq!(ty.modifiers().count() == 0, ty.unmodified() == &ty);
    }
    let _ = (TypeSig::decode_field(blob), TypeSig::is_reference_field(blob));
    let _ = (TypeSig::decode_locals(blob), TypeSig::decode_instantiation(blob));
});
