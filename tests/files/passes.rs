//! The passes that a `.ir` file can name.

use cilc_ir::{Definition, Program, Symbol};
use cilc_llvm::{Cpu, Format, OptLevel, Options};

pub fn run(input: &str) -> String {
    let pass = input.lines().find_map(|line| line.strip_prefix("// pass: ")).expect("the file names no pass");
    let mut program = cilc_ir::parse(input).unwrap_or_else(|error| panic!("{error}"));
    if pass == "verify" {
        return verdicts(&program);
    }
    verify(&program, "before");
    match pass {
        "simplify" => simplify(&mut program),
        "llvm" => return optimized_llvm_ir(&program),
        _ => panic!("there is no pass {pass}"),
    }
    verify(&program, "after");
    changed_functions(input, program)
}

fn verify(program: &Program, when: &str) {
    if let Err(error) = cilc_ir::verify_program(program) {
        panic!("{when} the pass, {error}\n{}", program.display());
    }
}

fn verdicts(program: &Program) -> String {
    let verdict = |symbol: &Symbol| match &symbol.definition {
        Definition::Function(function) => {
            let verdict = cilc_ir::verify(function).map_or_else(|error| error.to_string(), |()| "valid".to_owned());
            Some(format!("{}: {verdict}\n", symbol.name))
        }
        _ => None,
    };
    program.symbols.values().filter_map(verdict).collect()
}

fn simplify(program: &mut Program) {
    for symbol in program.symbols.values_mut() {
        if let Definition::Function(function) = &mut symbol.definition {
            function.simplify();
        }
    }
}

/// Shows each function that the pass changed, and names the others.
fn changed_functions(input: &str, mut program: Program) -> String {
    let original = cilc_ir::parse(input).unwrap();
    let mut unchanged = String::new();
    for (symbol, before) in program.symbols.values_mut().zip(original.symbols.values()) {
        match (&symbol.definition, &before.definition) {
            (Definition::Function(new), Definition::Function(old)) if new != old => continue,
            (Definition::Function(_), _) => unchanged += &format!("{} is unchanged\n", symbol.name),
            _ => {}
        }
        symbol.definition = Definition::Unused;
    }
    format!("{}{unchanged}", program.display())
}

/// The bodies of the functions, without the metadata and the attributes, whose numbers any edit would shift.
fn optimized_llvm_ir(program: &Program) -> String {
    let options = Options { opt_level: OptLevel::O2, cpu: Cpu::V2, keep_dwarf: false };
    let module = String::from_utf8(cilc_llvm::emit(program, &options, Format::LlvmIr).unwrap()).unwrap();
    let bodies = module.split("\ndefine ").skip(1).map(|rest| rest.split_once("\n}\n").unwrap().0);
    let bare = |line: &str| {
        let end = [", !", " #", "  ; preds"].iter().filter_map(|noise| line.find(noise)).min();
        format!("{}\n", line[..end.unwrap_or(line.len())].trim_end())
    };
    let show = |body: &str| {
        let from_name = &body[body.find('@').unwrap()..];
        from_name.lines().filter(|line| !line.is_empty()).map(bare).collect::<String>() + "\n"
    };
    bodies.map(show).collect()
}
