//! One method body: its header, its exception clauses and its instructions.

#![no_main]

use cilc_metadata::{MethodBody, decode, mnemonic};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // SAFETY: the body is dropped before this returns.
    let Ok(body) = MethodBody::decode(unsafe { cilc_fuzz::as_static(bytes) }, 0) else { return };
    for clause in &body.clauses {
        assert!(clause.protected.end.max(clause.handler.end) as usize <= body.code.len());
    }
    for (offset, instruction) in decode(body.code).unwrap_or_default() {
        assert!(mnemonic(body.code, offset).is_some());
        assert!(instruction.targets().iter().all(|&target| mnemonic(body.code, target).is_some()));
    }
});
