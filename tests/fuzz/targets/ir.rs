//! The text form of the IR. What parses and is valid must print as text that parses again.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(program) = cilc_ir::parse(text) else { return };
    if cilc_ir::verify_program(&program).is_ok() {
        let printed = program.display().to_string();
        cilc_ir::parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    }
});
