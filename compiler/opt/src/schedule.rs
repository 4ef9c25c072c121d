//! Runs the passes over the program: which function comes when, and on which thread.

use std::mem;

use cilc_ir::{Definition, Function, Program, SecondaryMap, SymbolId};
use rayon::prelude::*;

use crate::bottom_up::{BottomUp, Remarks};
use crate::call_graph::{CallGraph, Summary, mentions_in_data};
use crate::facts::{Facts, Findings};
use crate::inline::{BodyTable, Caller};
use crate::{Functions, Optimized, Options, Pass, classes, fold, scalars, tiers, verify};

pub fn optimize(mut program: Program, options: &Options) -> Optimized {
    let functions = take_functions(&mut program);
    let mut remarks = SecondaryMap::new();
    for (id, definition) in run_passes(&program, functions, options, &mut remarks) {
        program.symbols[id].definition = definition;
    }
    unlist_unneeded(&mut program);
    cilc_ir::debug_verify(&program, "optimisation");
    Optimized { program, remarks }
}

/// Takes out of the list of addresses the functions that were inlined everywhere, and the stubs that nothing else
/// mentions. The run-time compiler makes its own, should it ever need any.
fn unlist_unneeded(program: &mut Program) {
    let Some(list) = program.address_list else { return };
    let Definition::Data(mut data) = mem::replace(&mut program.symbols[list].definition, Definition::Unused) else {
        return;
    };
    let mut is_mentioned = SecondaryMap::new();
    let mut mention = |used| is_mentioned[program.hierarchy.only_target(used).unwrap_or(used)] = true;
    program.functions().for_each(|(_, function)| function.for_each_symbol(&mut mention));
    mentions_in_data(program).for_each(mention);
    data.pointers.retain(|pointer| match program.symbols[pointer.target].definition {
        Definition::Inlined { .. } => false,
        Definition::Deferred(_) => is_mentioned[pointer.target],
        _ => true,
    });
    program.symbols[list].definition = Definition::Data(data);
}

fn run_passes(
    program: &Program,
    mut functions: Functions,
    options: &Options,
    remarks: &mut Remarks,
) -> Vec<(SymbolId, Definition)> {
    for_each(program, &mut functions, Pass::Ssa, |_, function| scalars::construct_ssa(function));
    if options.last_pass == Pass::Ssa {
        return as_they_are(functions);
    }

    let inferred = tracing::info_span!("infer").in_scope(|| classes::infer(program, &functions, options.helpers));
    if options.last_pass == Pass::Classes {
        for_each(program, &mut functions, Pass::Classes, |id, function| inferred.annotate(id, function));
        return as_they_are(functions);
    }

    let (findings, no_bodies) = (Findings::new(program, inferred.results()), BodyTable::default());
    let mut bottom_up = BottomUp::new(&findings, options);
    // All in one visit, since a large program does not fit in the processor's caches.
    let visited = for_each(program, &mut functions, Pass::Fold, |id, function| {
        inferred.annotate(id, function);
        verify(program, id, function, Pass::Classes);
        fold::to_fixpoint(function, &Facts::new(&findings, &no_bodies));
        (Summary::of(program, function), bottom_up.fingerprint(function))
    });
    drop(inferred);
    if options.last_pass == Pass::Fold {
        return as_they_are(functions);
    }

    let fingerprints = SecondaryMap::from_iter(visited.iter().map(|&(id, (_, fingerprint))| (id, fingerprint)));
    let graph = CallGraph::new(program, visited.into_iter().map(|(id, (summary, _))| (id, summary)));
    let stay_il = tiers::assign(program, &mut functions, &graph, options.helpers);
    let defer = |id| Some((id, Definition::Deferred(functions[id].take()?.signature)));
    let mut definitions = Vec::from_iter(stay_il.into_iter().filter_map(defer));
    let is_recursive = graph.recursive_functions();
    let caller = |symbol| Caller {
        symbol,
        is_recursive: is_recursive[symbol],
        has_one_caller: graph.has_one_caller(symbol),
        for_size: options.for_size,
        is_in_build: true,
    };
    tracing::info_span!("inline").in_scope(|| {
        for level in graph.levels(&functions, options.for_size) {
            let level = level.into_iter().filter_map(|id| Some((caller(id), *functions[id].take()?, fingerprints[id])));
            bottom_up.add_level(level.collect(), remarks);
        }
    });
    if options.last_pass == Pass::Inline {
        let define = |(id, function)| (id, Definition::Function(Box::new(function)));
        definitions.par_extend(bottom_up.into_functions().map(define));
        return definitions;
    }

    let roots: Vec<_> = if options.explains { graph.functions().collect() } else { graph.roots(options.helpers) };
    let mut finished = tracing::info_span!("finish").in_scope(|| bottom_up.finish_on_demand(roots, remarks));
    let inlined = bottom_up.into_functions().filter(|&(id, _)| finished[id].is_none());
    let define =
        |(id, Function { trace_name, trace_origin, .. })| (id, Definition::Inlined { trace_name, trace_origin });
    definitions.par_extend(inlined.map(define));
    definitions.extend(finished.iter_mut().filter_map(|(id, code)| Some((id, Definition::Function(code.take()?)))));
    definitions
}

fn for_each<T: Send>(
    program: &Program,
    functions: &mut Functions,
    pass: Pass,
    run: impl Fn(SymbolId, &mut Function) -> T + Sync,
) -> Vec<(SymbolId, T)> {
    let _span = tracing::info_span!("pass", %pass).entered();
    let present = functions.iter_mut().filter_map(|(id, function)| Some((id, function.as_deref_mut()?)));
    let visit = |(id, function): (SymbolId, &mut Function)| {
        let result = run(id, function);
        verify(program, id, function, pass);
        (id, result)
    };
    present.collect::<Vec<_>>().into_par_iter().map(visit).collect()
}

fn take_functions(program: &mut Program) -> Functions {
    let mut functions = Functions::with_capacity(program.symbols.len());
    for (id, symbol) in program.symbols.iter_mut() {
        match mem::replace(&mut symbol.definition, Definition::Unused) {
            Definition::Function(function) => functions[id] = Some(function),
            other => symbol.definition = other,
        }
    }
    functions
}

fn as_they_are(mut functions: Functions) -> Vec<(SymbolId, Definition)> {
    let define = |(id, function): (SymbolId, &mut Option<Box<Function>>)| {
        let mut function = function.take()?;
        function.compact();
        Some((id, Definition::Function(function)))
    };
    functions.iter_mut().filter_map(define).collect()
}
