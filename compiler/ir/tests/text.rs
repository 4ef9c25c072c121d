//! The parser against the printer.

use cilc_ir::*;

const EVERY_FORM: &str = include_str!("every_form.ir");

fn reprinted(text: &str) -> String {
    parse(text).unwrap().display().to_string()
}

fn functions(program: &Program) -> impl Iterator<Item = &Function> {
    program.symbols.values().filter_map(|symbol| match &symbol.definition {
        Definition::Function(function) => Some(&**function),
        _ => None,
    })
}

#[test]
fn every_form_prints_as_it_was_read() {
    assert_eq!(reprinted(EVERY_FORM), EVERY_FORM);
    let verdicts: Vec<_> = functions(&parse(EVERY_FORM).unwrap()).map(verify).collect();
    assert_eq!(verdicts, [Ok(()), Ok(()), Ok(()), Ok(())]);
}

#[test]
fn classes_and_inlined_calls_print_as_they_were_read() {
    let text = include_str!("high_forms.ir");
    assert_eq!(reprinted(text), text);
}

#[test]
fn comments_and_the_ends_of_lines_do_not_matter() {
    let commented = format!("\u{feff}// A comment.\r\n{}", EVERY_FORM.replace('\n', "  // More.\r\n"));
    assert_eq!(reprinted(&commented), EVERY_FORM);
}

#[test]
fn numbers_follow_the_order_of_definitions() {
    let sparse =
        "@f = fn(v7: i32) -> i32\nblock9:\njump block3\nblock3:\nv4000000000: i32 = not v7\nreturn v4000000000";
    let dense = "@f = fn(v0: i32) -> i32\nblock0:\n    jump block1\nblock1:\n    v1: i32 = not v0\n    return v1\n\n";
    assert_eq!(reprinted(sparse), dense);
}

#[test]
fn constants_keep_their_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let types = [Ty::Bool, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F32, Ty::F64, Ty::Ptr];
        let mut ty = random.choice(types).unwrap();
        if ty != Ty::Ptr && random.bool() {
            ty = Ty::vector(ty, 4);
        }
        // Runs of ones and zeros at the top give NaNs and subnormal numbers.
        let bits = random.i64(..) >> random.u32(..64);
        let mut builder = Builder::new(Signature::default());
        builder.terminate(Terminator::Return(vec![Operand::int(ty, bits)]));
        let text = format!("@f = {}", builder.function.display(&|_| String::new()));
        assert_eq!(functions(&parse(&text).unwrap()).next(), Some(&builder.function), "{text}");
    }
}

#[test]
fn an_error_gives_its_place_and_what_was_expected() {
    for (text, message) in [
        ("block0:", "line 1, column 1: expected a symbol, or a line of the hierarchy, found `block0:`"),
        ("@a = external data\n@a = external data", "line 2, column 1: this symbol is already defined"),
        ("@\"a = external data", "line 1, column 2: the string has no end"),
        ("@f = fn(v0: u8)", "line 1, column 13: expected a type, found `u8)`"),
        ("@f = fn(v0: i8, v0: i8)", "line 1, column 17: v0 is defined twice"),
        ("@f = fn()\nblock0:", "line 2, column 8: the block has no terminator"),
        ("@f = fn()\nblock0:\n  fence.full", "line 3, column 3: expected a terminator, found `fence.full`"),
        ("@f = fn()\nblock0:\n  jump block1", "line 3, column 8: block1 is not defined"),
        ("@f = fn()\nblock0:\n  return 128_i8", "line 3, column 10: expected an operand, found `128_i8`"),
        ("@f = fn()\nblock0:\n  resume // v0", "line 3, column 10: expected an operand, found the end of the line"),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn damaged_text_is_refused_or_prints_as_text_that_parses() {
    let original: Vec<char> = EVERY_FORM.chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut damaged = original.clone();
        let start = random.usize(..original.len() - 8);
        let replacement = random.choice(original.iter().copied()).filter(|_| random.bool());
        damaged.splice(start..start + random.usize(..8), replacement);
        match parse(&damaged.into_iter().collect::<String>()) {
            Ok(program) => assert_eq!(reprinted(&program.display().to_string()), program.display().to_string()),
            Err(_) => refused += 1,
        }
    }
    assert!((1000..2000).contains(&refused), "{refused} were refused");
}
