//! The passes that a `.ir` file can name.

use cilc_ir::inspection::{Decision, Remark};
use cilc_ir::{Definition, Program, Symbol, SymbolId, World};
use cilc_llvm::{Cpu, Format, OptLevel, Options};
use cilc_lower::{Layout, Searchers};
use cilc_opt::Pass;

pub fn run(input: &str) -> String {
    let pass = input.lines().find_map(|line| line.strip_prefix("// pass: ")).expect("the file names no pass");
    let mut program = cilc_ir::parse(input).unwrap_or_else(|error| panic!("{error}"));
    if pass == "verify" {
        return verdicts(&program);
    }
    verify(&program, "before");
    let before = cilc_ir::parse(input).unwrap();
    match pass {
        "simplify" => simplify(&mut program),
        "lower" => program = lower(program),
        "merge" => _ = cilc_opt::merge_identical(&mut program),
        "share" => _ = cilc_opt::share_generics(&mut program),
        "thread" => program.functions_mut().for_each(|(_, function)| cilc_opt::thread_jumps(function)),
        "llvm" => return optimized_llvm_ir(&program),
        _ => return optimize(before, program, pass.parse().unwrap_or_else(|_| panic!("there is no pass {pass}"))),
    }
    verify(&program, "after");
    changed_functions(&before, program)
}

/// Runs the optimiser's earlier passes too, and shows what the last one changes and what it declines to do.
fn optimize(mut before: Program, program: Program, pass: Pass) -> String {
    let run = |program, last_pass| {
        cilc_opt::optimize(
            program,
            &cilc_opt::Options { for_size: false, last_pass, helpers: &[], explains: true, journal: None },
        )
    };
    if let Some(&previous) = Pass::ALL.iter().rev().find(|&&other| other < pass) {
        before = run(before, previous).program;
    }
    // Refusals are given for finished code, so those of the inliner come from the pass after it.
    let explained = run(cilc_ir::parse(&program.display().to_string()).unwrap(), pass.max(Pass::Guard));
    let name = |id: SymbolId| &explained.program.symbols[id].name;
    let reason = |remark: &Remark| match (pass, &remark.decision) {
        (Pass::Inline, Decision::NotInlined { callee, refusal }) => {
            Some(format!("does not inline {}: {refusal:?}", name(*callee)))
        }
        (Pass::Guard, Decision::NotDevirtualized(why)) => Some(format!("keeps an indirect call: {why:?}")),
        (Pass::Escape, Decision::Escapes { escape, place }) => {
            Some(format!("keeps an allocation: {escape:?} in {}", name(place.function)))
        }
        _ => None,
    };
    let mut shown = changed_functions(&before, run(program, pass).program);
    for (id, remarks) in explained.remarks.iter() {
        shown.extend(remarks.iter().filter_map(reason).map(|reason| format!("{} {reason}\n", name(id))));
    }
    shown
}

/// The helpers that lowering calls are the file's `@search` and, in an open program, `@ask_runtime`.
fn lower(program: Program) -> Program {
    let named = |name: &str| program.symbols.iter().find(|(_, symbol)| symbol.name == name).expect(name).0;
    let search = named("search");
    let searchers = Searchers { parents: search, interfaces: search, rules: search, cast: search };
    let ask_runtime = (program.hierarchy.world == World::Open).then(|| named("ask_runtime"));
    let layout = Layout::new(&program.hierarchy, searchers, ask_runtime, |id| program.symbols[id].name.clone());
    cilc_lower::lower(program, &layout)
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
fn changed_functions(original: &Program, mut program: Program) -> String {
    program.hierarchy = Default::default();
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
