//! Runs the passes over the program: which function comes when, and on which thread.

use std::mem;

use cilc_ir::inspection::Remark;
use cilc_ir::{Definition, Function, Program, SecondaryMap, SymbolId};
use rayon::prelude::*;

use crate::call_graph::{CallGraph, mentions_in_data};
use crate::facts::Facts;
use crate::inline::{Bodies, Body, Caller, Inliner};
use crate::{Functions, Optimized, Options, Pass, classes, escape, fold, guards, holds, scalars, tiers};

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
    remarks: &mut SecondaryMap<SymbolId, Vec<Remark>>,
) -> Vec<(SymbolId, Definition)> {
    for_each(program, &mut functions, Pass::Ssa, |_, function| scalars::construct_ssa(function));
    if options.last_pass == Pass::Ssa {
        return as_they_are(functions);
    }

    let inferred = tracing::info_span!("infer").in_scope(|| classes::infer(program, &functions, options.helpers));
    for_each(program, &mut functions, Pass::Classes, |id, function| inferred.annotate(id, function));
    if options.last_pass == Pass::Classes {
        return as_they_are(functions);
    }

    let facts = Facts::new(program, inferred.into_results());
    for_each(program, &mut functions, Pass::Fold, |_, function| fold::to_fixpoint(function, &facts));
    if options.last_pass == Pass::Fold {
        return as_they_are(functions);
    }

    let graph = CallGraph::new(program, &functions);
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
    let levels = graph.levels(&functions, options.for_size);
    let bodies = inline_bottom_up(&facts, functions, &levels, &caller, remarks);
    if options.last_pass == Pass::Inline {
        definitions
            .extend(bodies.into_functions().map(|(id, function)| (id, Definition::Function(Box::new(function)))));
        return definitions;
    }

    let finish = |id| finish(&facts, &bodies, caller(id), options);
    let roots: Vec<_> = if options.explains { graph.functions().collect() } else { graph.roots(options.helpers) };
    let mut finished = Functions::new();
    for (id, (function, made)) in on_demand(program, &bodies, roots, &finish) {
        finished[id] = Some(Box::new(function));
        remarks[id].extend(made);
    }
    let define = |(id, Function { trace_name, trace_origin, .. })| {
        (id, finished[id].take().map_or(Definition::Inlined { trace_name, trace_origin }, Definition::Function))
    };
    definitions.extend(bodies.into_functions().map(define));
    definitions
}

/// Each level sees the bodies of those below it.
fn inline_bottom_up(
    facts: &Facts,
    mut functions: Functions,
    levels: &[Vec<SymbolId>],
    caller: &(impl Fn(SymbolId) -> Caller + Sync),
    remarks: &mut SecondaryMap<SymbolId, Vec<Remark>>,
) -> Bodies {
    let _span = tracing::info_span!("inline", levels = levels.len()).entered();
    let mut bodies = Bodies::default();
    for level in levels {
        let level: Vec<_> = level.iter().filter_map(|&id| Some((id, *functions[id].take()?))).collect();
        let inline_into = |(id, mut function): (SymbolId, Function)| {
            let mut inliner = Inliner::new(facts, &bodies, caller(id), &function);
            inliner.run(&mut function);
            holds::prune(&mut function, id);
            function.compact();
            verify(facts.program, id, &function, Pass::Inline);
            (id, Body::new(caller(id), function), inliner.into_remarks())
        };
        for (id, body, made) in level.into_par_iter().map(inline_into).collect::<Vec<_>>() {
            bodies.insert(id, body);
            remarks[id] = made;
        }
    }
    bodies
}

/// Makes the code that a function has of its own. Its callers inline it as it was before, without guards, since they
/// may know its classes.
fn finish(facts: &Facts, bodies: &Bodies, caller: Caller, options: &Options) -> (Function, Vec<Remark>) {
    let mut function = bodies.get(caller.symbol).expect("only functions are asked for").function.clone();
    let mut inliner = Inliner::new(facts, bodies, caller, &function);
    inliner.unroll_recursion(&mut function);
    inliner.run(&mut function);
    for _ in 0..guards::ROUNDS {
        if !guards::insert(&mut function, facts, &inliner) {
            break;
        }
        inliner.run(&mut function);
    }
    let mut remarks = Vec::new();
    if options.last_pass >= Pass::Escape {
        remarks = escape::move_to_frame(&mut function, facts, bodies, caller);
    }
    holds::prune(&mut function, caller.symbol);
    function.compact();
    verify(facts.program, caller.symbol, &function, options.last_pass);
    if !options.explains {
        return (function, Vec::new());
    }
    remarks.extend(inliner.refusals(&function).into_iter().chain(guards::remarks(&function, facts, &inliner)));
    remarks.extend(inliner.into_remarks());
    (function, remarks)
}

/// Finishes the roots, and then whatever their finished code still mentions.
fn on_demand<T: Send>(
    program: &Program,
    bodies: &Bodies,
    mut wanted: Vec<SymbolId>,
    finish: &(impl Fn(SymbolId) -> (Function, T) + Sync),
) -> Vec<(SymbolId, (Function, T))> {
    let _span = tracing::info_span!("finish").entered();
    let (mut finished, mut is_started) = (Vec::new(), SecondaryMap::<SymbolId, bool>::new());
    while !wanted.is_empty() {
        wanted.retain(|&id| bodies.get(id).is_some() && !mem::replace(&mut is_started[id], true));
        let wave: Vec<_> = mem::take(&mut wanted).into_par_iter().map(|id| (id, finish(id))).collect();
        for (_, (function, _)) in &wave {
            // A selector with one target has no place in any table, so lowering will name that target.
            function.for_each_symbol(&mut |used| wanted.push(program.hierarchy.only_target(used).unwrap_or(used)));
        }
        finished.extend(wave);
    }
    finished
}

fn for_each(program: &Program, functions: &mut Functions, pass: Pass, run: impl Fn(SymbolId, &mut Function) + Sync) {
    let _span = tracing::info_span!("pass", %pass).entered();
    let present = functions.iter_mut().filter_map(|(id, function)| Some((id, function.as_deref_mut()?)));
    present.collect::<Vec<_>>().into_par_iter().for_each(|(id, function)| {
        run(id, function);
        verify(program, id, function, pass);
    });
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

/// Checks only in a build of cilc with debug assertions, which is what the tests use.
fn verify(program: &Program, id: SymbolId, function: &Function, pass: Pass) {
    if cfg!(debug_assertions)
        && let Err(error) = cilc_ir::verify(function)
    {
        let name = |id: SymbolId| program.symbols[id].name.clone();
        panic!("after {pass}, {} is invalid: {error}\n{}", name(id), function.display(&name));
    }
}
