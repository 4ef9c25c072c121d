//! Tells a test project that runs its own tests from one that needs a host, such as VSTest.

use std::path::Path;

use crate::diagnostics::{Code, Error, Result};
use crate::input::Assembly;

const HOW_TO_CONVERT: &str = "set <OutputType>Exe</OutputType>, and make it run its own tests:
    xunit: refer to the package xunit.v3 in place of xunit
    MSTest: set <EnableMSTestRunner>true</EnableMSTestRunner>
    NUnit: set <EnableNUnitRunner>true</EnableNUnitRunner>, with NUnit3TestAdapter 5 or later";

/// `nop`, `ldc.i4.0` and `ret`.
const IDLE_OPCODES: [u8; 3] = [0x00, 0x16, 0x2a];

/// VSTest gives a project an empty `Main`, which would run no test and report success.
pub fn require(assembly: &Path, origin: &Path) -> Result<()> {
    let image = Assembly::open(assembly)?.require_code()?.image;
    let is_idle = |main| {
        image
            .method_body(main)
            .ok()
            .flatten()
            .is_some_and(|body| body.code.iter().all(|byte| IDLE_OPCODES.contains(byte)))
    };
    let problem = match image.entry_point() {
        None => "it is a library",
        Some(main) if is_idle(main) => "its Main is empty, as in a project for VSTest",
        Some(_) => return Ok(()),
    };
    Err(Error::about(Code::NoTestRunner, origin, format!("cannot run its tests by itself: {problem}"))
        .help(HOW_TO_CONVERT))
}
