//! The two steps that inline: first each function gets a body, level by level, and then code of its own if it needs any.

use std::mem;
use std::sync::OnceLock;

use cilc_ir::inspection::Remark;
use cilc_ir::{EntityRef, Fingerprint, Function, SecondaryMap, SymbolId};
use rayon::prelude::*;

use crate::early::Progress;
use crate::facts::Facts;
use crate::findings::Findings;
use crate::inline::{Bodies, Body, Caller, Inliner};
use crate::memo::{Memo, Outcome, Step};
use crate::{Functions, Options, Pass, escape, guards, holds, verify};

pub type Remarks = SecondaryMap<SymbolId, Vec<Remark>>;

pub type Mentioned = SecondaryMap<SymbolId, bool>;

pub struct BottomUp<'a> {
    findings: &'a Findings<'a>,
    options: &'a Options<'a>,
    memo: Option<&'a Memo<'a>>,
    /// By symbol.
    bodies: Vec<Option<Box<Inlined>>>,
}

struct Inlined {
    caller: Caller,
    /// Only with a memo.
    fingerprint: Fingerprint,
    /// One that the journal has is not read before it is needed.
    body: OnceLock<Box<Body>>,
    /// Only for such a one: the function without its code.
    heading: Option<Box<Function>>,
}

impl Inlined {
    /// A function that has its settings, and may have its code.
    fn heading(&self) -> &Function {
        let made = || &self.body.get().expect("a body that was not recalled was made").function;
        self.heading.as_deref().unwrap_or_else(made)
    }
}

impl Bodies for BottomUp<'_> {
    fn get(&self, id: SymbolId) -> Option<&Body> {
        let inlined = self.inlined(id)?;
        Some(inlined.body.get_or_init(|| Box::new(Body::new(inlined.caller, self.restore(Step::Inline, inlined)))))
    }
}

impl<'a> BottomUp<'a> {
    pub fn new(findings: &'a Findings<'a>, memo: Option<&'a Memo<'a>>, options: &'a Options<'a>) -> BottomUp<'a> {
        BottomUp { findings, options, memo, bodies: findings.program.symbols.keys().map(|_| None).collect() }
    }

    /// The level sees the bodies of those before it.
    pub fn add_level(&mut self, level: Vec<(Caller, Box<Function>, Progress)>, remarks: &mut Remarks) {
        let inline = |(caller, function, progress): (_, Box<_>, _)| self.inline(caller, *function, progress);
        let made: Vec<_> = level.into_par_iter().map(inline).collect();
        for (inlined, made) in made {
            let id = inlined.caller.symbol;
            (self.bodies[id.index()], remarks[id]) = (Some(Box::new(inlined)), made);
        }
    }

    /// Finishes the roots, and then whatever their finished code still mentions. Also says which symbols that is.
    pub fn finish_on_demand(&self, mut wanted: Vec<SymbolId>, remarks: &mut Remarks) -> (Functions, Mentioned) {
        let (mut finished, mut is_started) = (Functions::new(), SecondaryMap::<SymbolId, bool>::new());
        let finish = |inlined: &Inlined| {
            let ((function, made), mut mentions) = (self.finish(inlined), Vec::new());
            function.for_each_symbol(&mut |used| mentions.push(used));
            (inlined.caller.symbol, Box::new(function), made, mentions)
        };
        let mut is_mentioned = Mentioned::new();
        while !wanted.is_empty() {
            let new = wanted.drain(..).filter(|&id| !mem::replace(&mut is_started[id], true));
            let wave = Vec::from_iter(new.filter_map(|id| self.inlined(id)));
            for (id, function, made, mentions) in wave.into_par_iter().map(finish).collect::<Vec<_>>() {
                finished[id] = Some(function);
                remarks[id].extend(made);
                let new = mentions.into_iter().filter(|&used| !mem::replace(&mut is_mentioned[used], true));
                // A selector with one target has no place in any table, so lowering will name that target.
                wanted.extend(new.map(|used| self.findings.program.hierarchy.only_target(used).unwrap_or(used)));
            }
        }
        (finished, is_mentioned)
    }

    /// Each body, or only its heading if the journal has the rest.
    pub fn into_functions(self) -> impl ParallelIterator<Item = (SymbolId, Function)> + use<> {
        self.bodies.into_par_iter().filter_map(|inlined| {
            let Inlined { caller, body, heading, .. } = *inlined?;
            Some((caller.symbol, body.into_inner().map(|body| body.function).or(heading.map(|it| *it))?))
        })
    }

    fn inlined(&self, id: SymbolId) -> Option<&Inlined> {
        self.bodies[id.index()].as_deref()
    }

    fn inline(&self, caller: Caller, function: Function, progress: Progress) -> (Inlined, Vec<Remark>) {
        let (id, facts) = (caller.symbol, Facts::new(self.findings, self));
        let with_body = |fingerprint, function| Inlined {
            caller,
            fingerprint,
            body: OnceLock::from(Box::new(Body::new(caller, function))),
            heading: None,
        };
        let Some(memo) = self.memo else {
            let (function, remarks) = self.make_body(&facts, caller, function, progress);
            return (with_body(Fingerprint::default(), function), remarks);
        };
        let input = memo.of_function(caller, &function, progress.fingerprint);
        let prints = |id| Some(self.inlined(id)?.fingerprint);
        if let Some(Outcome::Body(fingerprint)) = memo.recall(Step::Inline, id, input, &prints) {
            let made = cfg!(debug_assertions).then(|| self.make_body(&facts, caller, function.clone(), progress).0);
            let heading = Some(Box::new(function.without_code()));
            let inlined = Inlined { caller, fingerprint, body: OnceLock::new(), heading };
            made.inspect(|made| self.check_recalled(memo, Step::Inline, &inlined, made));
            return (inlined, Vec::new());
        }
        let (made, asked) =
            Facts::recording(self.findings, self, |it| self.make_body(it, caller, function, progress).0);
        let fingerprint = memo.of_body(caller, &made);
        memo.journal.record(
            Step::Inline,
            id,
            memo.entry(input, asked, &prints, Outcome::Body(fingerprint)),
            Some(&made),
        );
        (with_body(fingerprint, made), Vec::new())
    }

    fn finish(&self, inlined: &Inlined) -> (Function, Vec<Remark>) {
        let (caller, facts) = (inlined.caller, Facts::new(self.findings, self));
        let Some(memo) = self.memo else { return self.make_own_code(&facts, caller) };
        let input = memo.of_function(caller, inlined.heading(), inlined.fingerprint);
        let prints = |id| Some(self.inlined(id)?.fingerprint);
        if memo.recall(Step::Finish, caller.symbol, input, &prints).is_some() {
            let made = cfg!(debug_assertions).then(|| self.make_own_code(&facts, caller).0);
            made.inspect(|made| self.check_recalled(memo, Step::Finish, inlined, made));
            return (self.restore(Step::Finish, inlined), Vec::new());
        }
        let (made, asked) = Facts::recording(self.findings, self, |it| self.make_own_code(it, caller).0);
        memo.journal.record(
            Step::Finish,
            caller.symbol,
            memo.entry(input, asked, &prints, Outcome::Finished),
            Some(&made),
        );
        (made, Vec::new())
    }

    fn make_body(
        &self,
        facts: &Facts,
        caller: Caller,
        mut function: Function,
        progress: Progress,
    ) -> (Function, Vec<Remark>) {
        progress.catch_up(self.findings, caller.symbol, &mut function);
        let mut inliner = Inliner::new(facts, caller, &function);
        inliner.run(&mut function);
        holds::prune(&mut function, caller.symbol);
        function.compact();
        verify(self.findings.program, caller.symbol, &function, Pass::Inline);
        (function, inliner.into_remarks())
    }

    /// Its callers inline a function as it was before this, without guards, since they may know its classes.
    fn make_own_code(&self, facts: &Facts, caller: Caller) -> (Function, Vec<Remark>) {
        let mut function = facts.body(caller.symbol).expect("only functions are asked for").function.clone();
        let mut inliner = Inliner::new(facts, caller, &function);
        inliner.unroll_recursion(&mut function);
        inliner.run(&mut function);
        for _ in 0..guards::ROUNDS {
            if !guards::insert(&mut function, facts, &inliner) {
                break;
            }
            inliner.run(&mut function);
        }
        let mut remarks = Vec::new();
        if self.options.last_pass >= Pass::Escape {
            remarks = escape::move_to_frame(&mut function, facts, caller);
        }
        holds::prune(&mut function, caller.symbol);
        function.compact();
        verify(self.findings.program, caller.symbol, &function, self.options.last_pass);
        if !self.options.explains {
            return (function, Vec::new());
        }
        remarks.extend(inliner.refusals(&function).into_iter().chain(guards::remarks(&function, facts, &inliner)));
        remarks.extend(inliner.into_remarks());
        (function, remarks)
    }

    fn restore(&self, step: Step, inlined: &Inlined) -> Function {
        let mut function = inlined.heading().clone();
        self.memo.iter().for_each(|memo| memo.journal.restore(step, inlined.caller.symbol, &mut function));
        function
    }

    /// The compiler that the tests use takes every step anyway, to show that nothing escapes the keys.
    fn check_recalled(&self, memo: &Memo, step: Step, inlined: &Inlined, made: &Function) {
        let whole = |function: &Function| memo.of_function(inlined.caller, function, memo.of_code(function));
        let is_same = whole(&self.restore(step, inlined)) == whole(made);
        let name = &self.findings.program.symbols[inlined.caller.symbol].name;
        assert!(is_same, "the journal has other code for {name} at {step:?}");
    }
}
