//! Runs the passes over the program: which function comes when, and on which thread.

use std::mem;

use cilc_ir::{Definition, Function, Program, SecondaryMap, SymbolId};
use rayon::prelude::*;

use crate::bottom_up::{BottomUp, Mentioned, Remarks};
use crate::call_graph::{CallGraph, mentions_in_data};
use crate::findings::Findings;
use crate::inline::Caller;
use crate::memo::Memo;
use crate::{Functions, Optimized, Options, Pass, classes, early, tiers};

pub fn optimize(mut program: Program, options: &Options) -> Optimized {
    let functions = take_functions(&mut program);
    let (mut remarks, mut in_code) = (SecondaryMap::new(), None);
    for (id, definition) in run_passes(&program, functions, options, &mut remarks, &mut in_code) {
        program.symbols[id].definition = definition;
    }
    if let Some(in_code) = in_code {
        unlist_unneeded(&mut program, &in_code);
    }
    cilc_ir::debug_verify(&program, "optimisation");
    Optimized { program, remarks }
}

/// Takes out of the list of addresses the functions that were inlined everywhere, and the stubs that nothing else
/// mentions. The run-time compiler makes its own, should it ever need any.
fn unlist_unneeded(program: &mut Program, in_code: &Mentioned) {
    let Some(list) = program.address_list else { return };
    let Definition::Data(mut data) = mem::replace(&mut program.symbols[list].definition, Definition::Unused) else {
        return;
    };
    let mut is_mentioned = SecondaryMap::new();
    let mut mention = |used| is_mentioned[program.hierarchy.only_target(used).unwrap_or(used)] = true;
    in_code.iter().filter(|&(_, &is_in_code)| is_in_code).for_each(|(used, _)| mention(used));
    mentions_in_data(program).for_each(mention);
    data.pointers.retain(|pointer| match program.symbols[pointer.target].definition {
        Definition::Inlined { .. } => false,
        Definition::Deferred(_) => is_mentioned[pointer.target],
        _ => true,
    });
    program.symbols[list].definition = Definition::Data(data);
}

/// `in_code` gets what the finished code mentions, if the passes go that far.
fn run_passes(
    program: &Program,
    mut functions: Functions,
    options: &Options,
    remarks: &mut Remarks,
    in_code: &mut Option<Mentioned>,
) -> Vec<(SymbolId, Definition)> {
    let findings = Findings::new(program);
    let memo = options.journal.map(|journal| Memo::new(journal, &findings));
    let all = Vec::from_iter(functions.iter().filter_map(|(id, function)| function.as_ref().and(Some((id, ())))));
    let in_ssa = for_each(&mut functions, all, Pass::Ssa, |id, (), function| {
        early::to_ssa(&findings, memo.as_ref(), id, function)
    });
    if options.last_pass == Pass::Ssa {
        return as_they_are(functions);
    }

    let flows = Vec::from_iter(in_ssa.iter().map(|(id, (_, flows))| (*id, flows)));
    let inferred =
        tracing::info_span!("infer").in_scope(|| classes::infer(program, &functions, &flows, options.helpers));
    if options.last_pass == Pass::Classes {
        for_each(&mut functions, flows, Pass::Classes, |id, flows, function| {
            classes::annotate(function, inferred.incoming(id, flows))
        });
        return as_they_are(functions);
    }

    findings.learn_results(inferred.results());
    let folded = for_each(&mut functions, in_ssa, Pass::Fold, |id, (progress, flows), function| {
        early::to_folded(&findings, memo.as_ref(), &inferred, (id, progress, flows), function)
    });
    drop(inferred);
    if options.last_pass == Pass::Fold {
        return as_they_are(functions);
    }

    let (mut bottom_up, mut progress) = (BottomUp::new(&findings, memo.as_ref(), options), SecondaryMap::new());
    let summaries = folded.into_iter().map(|(id, (own, summary))| {
        progress[id] = own;
        (id, summary)
    });
    let graph = CallGraph::new(program, summaries);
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
            let take = |id| Some((caller(id), functions[id].take()?, mem::take(&mut progress[id])));
            bottom_up.add_level(level.into_iter().filter_map(take).collect(), remarks);
        }
    });
    if options.last_pass == Pass::Inline {
        let define = |(id, function)| (id, Definition::Function(Box::new(function)));
        definitions.par_extend(bottom_up.into_functions().map(define));
        return definitions;
    }

    let roots: Vec<_> = if options.explains { graph.functions().collect() } else { graph.roots(options.helpers) };
    let (mut finished, mentioned) =
        tracing::info_span!("finish").in_scope(|| bottom_up.finish_on_demand(roots, remarks));
    *in_code = Some(mentioned);
    let inlined = bottom_up.into_functions().filter(|&(id, _)| finished[id].is_none());
    let define =
        |(id, Function { trace_name, trace_origin, .. })| (id, Definition::Inlined { trace_name, trace_origin });
    definitions.par_extend(inlined.map(define));
    definitions.extend(finished.iter_mut().filter_map(|(id, code)| Some((id, Definition::Function(code.take()?)))));
    definitions
}

/// `inputs` has something for each function, in the order of their ids.
fn for_each<I: Send, T: Send>(
    functions: &mut Functions,
    inputs: Vec<(SymbolId, I)>,
    pass: Pass,
    run: impl Fn(SymbolId, I, &mut Function) -> T + Sync,
) -> Vec<(SymbolId, T)> {
    let _span = tracing::info_span!("pass", %pass).entered();
    let present = Vec::from_iter(functions.values_mut().flatten());
    inputs.into_par_iter().zip_eq(present).map(|((id, input), function)| (id, run(id, input, function))).collect()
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
