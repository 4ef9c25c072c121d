//! Guarded devirtualisation: where an indirect call has a few likely targets, it tests for each and calls it directly,
//! so that it can be inlined. The indirect call stays as the fallback, unless it is proven that there is no other target.

use std::cmp::Reverse;

use cilc_ir::inspection::{Decision, Remark, Uncertainty};
use cilc_ir::{
    Access, Annotation, Builder, Call, ClassSet, Function, Heat, Inst, Likely, Observed, Op, Operand, Operands,
    Predicate, Region, SymbolId, Tier, Ty, World,
};
use rustc_hash::FxHashMap;

use crate::classes::classes_of;
use crate::facts::Facts;
use crate::findings::Targets;
use crate::fold;
use crate::inline::{Inliner, Site, Snapshot, locate};
use crate::sources::Source;

/// A guarded call that is inlined may bring more indirect calls, as in a chain of iterators.
pub const ROUNDS: usize = 3;
/// The most tests before one call that stays indirect.
const MAX_GUARDS: usize = 3;
/// In the application, a proof gets a test for every target, since a processor predicts those better than one indirect
/// call. That is only so inside this many inlined calls, or each target's calls would multiply the code again.
const MAX_CHAIN_DEPTH: usize = 1;

/// The tests that go before one call.
struct Chain {
    guards: Vec<Guard>,
    /// The target that is left when all tests fail. If there is none, the call is made as it was.
    last: Option<SymbolId>,
    /// The operation that finds the code of a virtual call.
    dispatch: Option<Op>,
}

struct Guard {
    target: SymbolId,
    /// The method table to test for instead of the code. That saves a load, and tells the target's code the class.
    class: Option<SymbolId>,
    /// How likely the test is to pass once those before it have failed.
    hint: Option<Likely>,
}

/// The targets that a call may have, in the order of their names.
struct Candidates {
    guards: Vec<Guard>,
    is_proof: bool,
}

impl Candidates {
    fn overrule(&self, observed: &Observed) -> bool {
        let is_observed =
            |guard: &Guard| observed.targets.iter().any(|it| it.0 == guard.target || Some(it.0) == guard.class);
        self.guards.len() <= MAX_GUARDS && (self.guards.len() == 1 || !self.guards.iter().any(is_observed))
    }
}

struct Planner<'a> {
    snapshot: Snapshot<'a>,
    facts: &'a Facts<'a>,
    inliner: &'a Inliner<'a>,
}

/// Says whether any call got guards.
pub fn insert(function: &mut Function, facts: &Facts, inliner: &Inliner) -> bool {
    let mut calls = function.blocks.values().flat_map(|block| block.calls());
    if !calls.any(|(call, _)| call.callee.as_value().is_some()) {
        return false;
    }
    drop(calls);
    let planner = Planner { snapshot: Snapshot::of(function), facts, inliner };
    let chains: FxHashMap<_, _> =
        planner.indirect_sites().filter_map(|site| Some((site.index, planner.plan(site).ok()?))).collect();
    if chains.is_empty() {
        return false;
    }
    function.expand(|builder, index, inst| {
        let Op::Call(call) = &inst.op else { return None };
        Some(build(builder, call, chains.get(&index)?))
    });
    fold::to_fixpoint(function, facts);
    true
}

/// Says why each indirect call that is left has no guards, or no more.
pub fn remarks(function: &Function, facts: &Facts, inliner: &Inliner) -> Vec<Remark> {
    let planner = Planner { snapshot: Snapshot::of(function), facts, inliner };
    let remark = |site: Site| Remark {
        position: locate(inliner.caller.symbol, function, site.at),
        decision: Decision::NotDevirtualized(planner.plan(site).err().unwrap_or(Uncertainty::Unknown)),
    };
    planner.indirect_sites().map(remark).collect()
}

impl<'a> Planner<'a> {
    /// Without the tail calls.
    fn indirect_sites(&self) -> impl Iterator<Item = Site<'a>> {
        let is_inner = |site: &Site| site.index.1 < self.snapshot.function.blocks[site.index.0].insts.len();
        self.snapshot.sites().filter(|site| site.call.callee.as_value().is_some()).filter(is_inner)
    }

    fn plan(&self, site: Site) -> Result<Chain, Uncertainty> {
        let Snapshot { function, sources, .. } = &self.snapshot;
        let (annotation, source) = (function.annotation(site.call.callee), sources.get(site.call.callee));
        if annotation == Some(&Annotation::Fallback) {
            return Err(Uncertainty::Fallback);
        }
        if site.heat <= Heat::Rare || function.tier == Tier::Cold {
            return Err(Uncertainty::Seldom);
        }
        let (dispatch, candidates) = match (source, annotation) {
            (Source::Dispatch { object, selector, receiver }, _) => {
                (Some(Op::Dispatch { object, selector, receiver }), self.virtual_targets(object, selector, receiver))
            }
            (_, Some(Annotation::DelegateCode(ty))) => (None, self.delegate_targets(*ty)),
            _ => (None, Err(Uncertainty::Unknown)),
        };
        let is_wide = matches!(candidates, Err(Uncertainty::ManyTargets));
        let (mut guards, last, is_guess) = match annotation {
            // A profile may be of other programs, so what is known of this one comes first.
            Some(Annotation::Observed(observed))
                if function.tier >= Tier::Script && !candidates.as_ref().is_ok_and(|few| few.overrule(observed)) =>
            {
                (self.observed_guards(site, observed, source), None, observed.is_elsewhere)
            }
            _ if is_wide => (Vec::new(), None, true),
            _ => self.select(site, candidates?).map(|(guards, last)| (guards, last, false))?,
        };
        if let Source::Dispatch { object, selector, .. } = source
            && is_guess
            && (site.heat == Heat::InLoop || function.hot)
        {
            self.improve_guess(site, object, selector, &mut guards);
        }
        if guards.is_empty() && last.is_none() {
            return Err(Uncertainty::ManyTargets);
        }
        Ok(Chain { guards, last, dispatch })
    }

    /// From the narrowest set of classes that leads to few targets, a proof before a guess.
    fn virtual_targets(
        &self,
        object: Operand,
        selector: SymbolId,
        receiver: Option<SymbolId>,
    ) -> Result<Candidates, Uncertainty> {
        let (Snapshot { function, sources, .. }, facts) = (&self.snapshot, self.facts);
        let inferred = classes_of(object, function, sources, self.facts, |operand| operand);
        let of_set = |set: &ClassSet| {
            facts.has_answers(selector, set).then_some(())?;
            let answers = set.classes.iter().filter_map(|&class| Some((class, facts.target(selector, class)?)));
            self.group(answers, set.is_proof)
        };
        let all = facts.targets(selector);
        let uncertainty = if all == Targets::Unknown { Uncertainty::Unknown } else { Uncertainty::ManyTargets };
        let of_program = self.candidates(all, facts.world() == World::Closed);
        let sets = inferred.iter().chain(receiver.and_then(|receiver| facts.declared(receiver)));
        let best =
            sets.filter_map(of_set).chain(of_program).min_by_key(|it| (it.guards.len() > MAX_GUARDS, !it.is_proof));
        best.ok_or(uncertainty)
    }

    /// Gives `None` for no targets, or too many.
    fn group(&self, answers: impl Iterator<Item = (SymbolId, SymbolId)>, is_proof: bool) -> Option<Candidates> {
        self.candidates(Targets::of(answers, |class| self.facts.is_class(class)), is_proof)
    }

    fn candidates(&self, targets: Targets, is_proof: bool) -> Option<Candidates> {
        let Targets::Few(few) = targets else { return None };
        let mut guards = Vec::from_iter(few.into_iter().map(|(target, class)| Guard { target, class, hint: None }));
        // The run-time compiler has no names, and need not be reproducible.
        guards.sort_by_key(|guard| self.facts.name(guard.target));
        Some(Candidates { guards, is_proof })
    }

    fn delegate_targets(&self, ty: SymbolId) -> Result<Candidates, Uncertainty> {
        match self.facts.delegate_targets(ty) {
            Targets::Unknown => Err(Uncertainty::Unknown),
            targets => self.candidates(targets, false).ok_or(Uncertainty::ManyTargets),
        }
    }

    /// A direct call that is not inlined gains next to nothing over an indirect one, unless it makes that needless.
    fn select(
        &self,
        site: Site,
        Candidates { mut guards, is_proof }: Candidates,
    ) -> Result<(Vec<Guard>, Option<SymbolId>), Uncertainty> {
        let is_inlined = |guard: &Guard| self.inliner.would_inline(&self.snapshot, site, guard.target);
        let is_hot = self.snapshot.function.tier == Tier::Hot && !self.inliner.caller.for_size;
        if guards.len() > MAX_GUARDS {
            let Snapshot { function, .. } = self.snapshot;
            if is_proof && is_hot && !function.library && function.calls_around(site.at).count() <= MAX_CHAIN_DEPTH {
                guards.sort_by_key(|guard| self.inliner.size_if_leaf(guard.target).unwrap_or(u32::MAX));
                let last = guards.pop().map(|guard| guard.target);
                return Ok((guards, last));
            }
            // A target that makes calls of its own would keep most of its cost, and bring more calls to guard.
            let size = |guard: &Guard| self.inliner.size_if_leaf(guard.target);
            let runs_often = is_hot || site.heat == Heat::InLoop;
            guards.retain(|guard| runs_often && size(guard).is_some() && is_inlined(guard));
            guards.sort_by_key(size);
            guards.truncate(MAX_GUARDS);
            return if guards.is_empty() { Err(Uncertainty::ManyTargets) } else { Ok((guards, None)) };
        }
        if is_proof && (is_hot || guards.iter().any(is_inlined)) {
            // The last needs no test, so it is the one that would have to load its code.
            guards.sort_by_key(|guard| guard.class.is_none());
            let last = guards.pop().map(|guard| guard.target);
            return Ok((guards, last));
        }
        let count = guards.len();
        guards.retain(is_inlined);
        let is_complete = guards.len() == count;
        guards.last_mut().ok_or(Uncertainty::NothingToInline)?.hint = is_complete.then_some(Likely::True);
        Ok((guards, None))
    }

    /// However many classes answer a call, most loops meet the few that they do in other programs, such as a list's
    /// enumerator.
    fn improve_guess(&self, site: Site, object: Operand, selector: SymbolId, guards: &mut Vec<Guard>) {
        let (Snapshot { function, sources, .. }, facts) = (&self.snapshot, self.facts);
        let field =
            |value| if let Source::Load(from, _) = sources.get(value) { Some(sources.address(from)) } else { None };
        let is_same = |other| other == object || field(other).is_some() && field(other) == field(object);
        // `MoveNext` is the same for every enumerator, but `Current` tells the type of the elements.
        let other_call = |inst: &Inst| match inst.op {
            Op::Dispatch { object, selector, .. } if is_same(object) => Some(selector),
            _ => None,
        };
        let narrower = |best, other| if facts.has_fewer_answers(other, best) { other } else { best };
        let narrowest = function.insts().filter_map(other_call).reduce(narrower);
        let answers = narrowest.map(|narrowest| facts.answers_among(selector, narrowest)).unwrap_or_default();
        guards.retain(|guard| answers.iter().any(|it| it.1 == guard.target));

        let is_new = |target| self.inliner.popularity(target) != 0 && guards.iter().all(|guard| guard.target != target);
        let popular = self.group(answers.into_iter().filter(|it| is_new(it.1)), false);
        let mut popular = popular.map_or(Vec::new(), |candidates| candidates.guards);
        popular.retain(|guard| self.inliner.would_inline(&self.snapshot, site, guard.target));
        popular.sort_by_key(|guard| Reverse(self.inliner.popularity(guard.target)));
        popular.truncate(MAX_GUARDS.saturating_sub(guards.len()));
        guards.extend(popular);
    }

    fn observed_guards(&self, site: Site, observed: &Observed, source: Source) -> Vec<Guard> {
        let facts = self.facts;
        let selector = if let Source::Dispatch { selector, .. } = source { Some(selector) } else { None };
        let only_class = |target| facts.only_class(selector?, target);
        let mut remaining = observed.total;
        let guard = |&(seen, count): &(SymbolId, u64)| {
            let (target, class) = match selector.and_then(|selector| facts.target(selector, seen)) {
                Some(target) => (target, Some(seen)),
                // A stale profile may name any function.
                None => (Some(seen).filter(|&target| self.inliner.accepts(target, site.call))?, only_class(seen)),
            };
            remaining = remaining.saturating_sub(count);
            Some(Guard { target, class, hint: Some(Likely::Counted([count, remaining])) })
        };
        observed.targets.iter().filter_map(guard).collect()
    }
}

fn build(builder: &mut Builder, call: &Call, chain: &Chain) -> Operands {
    let (rest, results) = builder.merge_block(&call.signature.results);
    let call_and_go_on = |builder: &mut Builder, callee: Operand| {
        let results = builder.call(callee, call.signature.clone(), call.args.clone());
        builder.jump_with(rest, &results);
    };
    // With a look-up of their own, the calls that pass a test of the class need none.
    let mut code = None;
    let mut find_code = |builder: &mut Builder| {
        *code.get_or_insert_with(|| {
            chain.dispatch.clone().map_or(call.callee, |dispatch| builder.value(dispatch, Ty::Ptr))
        })
    };
    for &Guard { target, class, hint } in &chain.guards {
        let (actual, expected) = match (&chain.dispatch, class) {
            (&Some(Op::Dispatch { object, .. }), Some(class)) => {
                (builder.load(Ty::Ptr, object, Access::of(Region::TypeWord)), class)
            }
            _ => (find_code(builder), target),
        };
        let matches = builder.compare(Predicate::Eq, actual, Operand::Symbol(expected));
        let [if_true, if_false] = [(); 2].map(|()| builder.sibling_block());
        builder.branch(matches, if_true, if_false, hint);
        builder.switch_to(if_true);
        call_and_go_on(builder, Operand::Symbol(target));
        builder.switch_to(if_false);
    }
    let callee = chain.last.map_or_else(|| find_code(builder), Operand::Symbol);
    builder.annotate(callee, Annotation::Fallback);
    call_and_go_on(builder, callee);
    builder.switch_to(rest);
    results
}
