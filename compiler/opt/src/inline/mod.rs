//! The inliner. `policy` says how large a callee may be, `cost` how large it would be at one call, and `splice` puts it
//! there. After each round the function is folded, which may turn indirect calls into direct ones for the next.

mod body;
mod cost;
mod policy;
mod splice;

use std::cell::OnceCell;
use std::cmp::Reverse;

use cilc_ir::inspection::{Decision, MethodOffset, Refusal, Remark};
use cilc_ir::{
    BlockHeat, BlockId, Call, ControlFlow, Frequencies, Function, Heat, InstIndex, Op, Operand, Position, SymbolId,
    Terminator, Tier, Usage,
};

pub use self::body::{Bodies, Body, BodyTable, frame_size};
pub use self::cost::size_of_function;
use self::cost::{Knowledge, cost_at_call, size_of_call};
use self::policy::Limit;
pub use self::policy::{Setting, may_inline};
use crate::facts::Facts;
use crate::fold;
use crate::sources::Sources;

const MAX_ROUNDS: usize = 6;

/// The function that is inlined into.
#[derive(Clone, Copy, Hash)]
pub struct Caller {
    pub symbol: SymbolId,
    pub is_recursive: bool,
    /// See [`crate::call_graph::CallGraph::has_one_caller`].
    pub has_one_caller: bool,
    pub for_size: bool,
    /// False in the run-time compiler.
    pub is_in_build: bool,
}

pub struct Inliner<'a> {
    facts: &'a Facts<'a>,
    pub caller: Caller,
    /// That of the caller before any of this.
    first_size: u32,
    /// A few of them would send all of the caller to LLVM, which only a heavy one repays.
    avoids_vectors: bool,
    /// The caller is a build's, and not expected to be among the busiest.
    is_modest: bool,
    remarks: Vec<Remark>,
}

/// A function as it is at the start of a round.
pub struct Snapshot<'f> {
    pub function: &'f Function,
    pub blocks: BlockHeat,
    pub sources: Sources,
    size: u32,
    frame: u32,
    /// Only for library code, and only once a call needs them.
    frequencies: OnceCell<Option<Frequencies>>,
}

/// One call in the caller.
#[derive(Clone, Copy)]
pub struct Site<'f> {
    /// That of a tail call is one past the block's instructions.
    pub index: InstIndex,
    pub call: &'f Call,
    pub at: Position,
    pub heat: Heat,
}

/// A callee that suits a call, and what it would add to the caller.
struct Choice<'a> {
    body: &'a Body,
    cost: u32,
    limit: Limit,
}

impl<'f> Snapshot<'f> {
    pub fn of(function: &'f Function) -> Snapshot<'f> {
        let blocks = BlockHeat::of(function);
        let (size, frame) = (size_of_function(function, &blocks), frame_size(function));
        Snapshot { function, blocks, sources: Sources::of(function), size, frame, frequencies: OnceCell::new() }
    }

    /// How often a block runs for each call of the function, as far as that is known.
    fn frequency(&self, block: BlockId, is_in_build: bool) -> f64 {
        let Snapshot { function, blocks, .. } = self;
        let estimate = || {
            let has_loop = blocks.may_repeat.values().any(|&may| may);
            Frequencies::of(function, blocks, &if has_loop { ControlFlow::of(function).loops() } else { Vec::new() })
        };
        // The run-time compiler has no time for a guess, and can wait for counts.
        let has_counts = matches!(function.usage, Usage::Light | Usage::Heavy);
        let is_guessed = is_in_build && function.usage == Usage::Unknown;
        let is_estimated = function.library && function.tier != Tier::Cold && (has_counts || is_guessed);
        self.frequencies.get_or_init(|| is_estimated.then(estimate)).as_ref().map_or(1.0, |all| all.of_block[block])
    }

    /// Whether an object comes from the block of a call.
    fn is_made_beside(&self, object: Operand, site: Site) -> bool {
        let (block, index) = site.index;
        let mut results = self.function.blocks[block].insts[..index].iter().rev().flat_map(|inst| &inst.results);
        results.any(|&result| Operand::Value(result) == object)
    }

    pub fn sites(&self) -> impl Iterator<Item = Site<'f>> {
        let of_block = |&id: &BlockId| {
            let (block, heat) = (&self.function.blocks[id], self.blocks.heat[id]);
            let inner = block.insts.iter().enumerate().filter_map(move |(index, inst)| match &inst.op {
                Op::Call(call) => Some(Site { index: (id, index), call, at: inst.at, heat }),
                _ => None,
            });
            inner.chain(match &block.terminator {
                Terminator::TailCall(call) => {
                    Some(Site { index: (id, block.insts.len()), call, at: block.terminator_at, heat })
                }
                _ => None,
            })
        };
        self.blocks.order.iter().flat_map(of_block)
    }
}

/// The method and offset of the innermost frame at a position.
pub fn locate(symbol: SymbolId, function: &Function, at: Position) -> MethodOffset {
    MethodOffset { function: function.calls_around(at).next().map_or(symbol, |call| call.callee), at: Some(at.offset) }
}

impl<'a> Inliner<'a> {
    pub fn new(facts: &'a Facts<'a>, caller: Caller, function: &Function) -> Inliner<'a> {
        let avoids_vectors = caller.is_in_build && function.suits_emitter() && function.usage != Usage::Heavy;
        let is_modest = caller.is_in_build && (function.plain || function.tier == Tier::Warm);
        Inliner {
            facts,
            caller,
            first_size: function.inst_count() as u32,
            avoids_vectors,
            is_modest,
            remarks: Vec::new(),
        }
    }

    pub fn run(&mut self, function: &mut Function) {
        for _ in 0..MAX_ROUNDS {
            let calls_body =
                |(call, _): (&Call, _)| call.callee.as_symbol().is_some_and(|id| self.facts.body(id).is_some());
            if !function.blocks.values().flat_map(|block| block.calls()).any(calls_body) {
                return;
            }
            let chosen = self.choose(&Snapshot::of(function));
            if !self.inline(function, &chosen) {
                return;
            }
        }
    }

    /// Inlines a small recursive function into itself once, which halves its calls. It never becomes a loop, which
    /// would drop frames from stack traces.
    pub fn unroll_recursion(&mut self, function: &mut Function) {
        let Caller { symbol, for_size, .. } = self.caller;
        let Some(body) = self.facts.body(symbol).filter(|body| body.calls_itself) else { return };
        let snapshot = Snapshot::of(function);
        let own_calls =
            snapshot.sites().filter(|site| site.call.callee.as_symbol() == Some(symbol) && body.accepts(site.call));
        let chosen: Vec<_> = own_calls.map(|site| (site.index, site.at, body)).collect();
        if function.tier == Tier::Hot && !for_size && policy::is_worth_unrolling(body, chosen.len()) {
            self.inline(function, &chosen);
        }
    }

    /// Whether a call would be inlined if it went to `target`. A thunk counts only if what it leads to would be.
    pub fn would_inline(&self, snapshot: &Snapshot, site: Site, target: SymbolId) -> bool {
        let behind = self.facts.body(target).and_then(Body::forwards_to);
        let is_inlined_in_turn = |behind: &Body| {
            may_inline(Setting { depth: 0, ..self.setting(snapshot, site, behind) }, &behind.function, 2 * behind.size)
        };
        self.judge(snapshot, site, target)
            .is_ok_and(|choice| self.has_room(&choice, snapshot.size, snapshot.frame).is_ok())
            && behind.is_none_or(|behind| self.facts.body(behind).is_some_and(is_inlined_in_turn))
    }

    /// The size of a function that makes no calls but on its way to a throw.
    pub fn size_if_leaf(&self, target: SymbolId) -> Option<u32> {
        let body = self.facts.body(target)?;
        let mut usual = body.function.blocks.iter().filter(|&(id, _)| body.heat[id] > Heat::Exceptional);
        usual.all(|(_, block)| block.calls().next().is_none()).then_some(body.size)
    }

    /// See [`Function::popularity`].
    pub fn popularity(&self, target: SymbolId) -> u32 {
        self.facts.body(target).map_or(0, |body| body.function.popularity)
    }

    /// Whether a function takes the arguments of a call.
    pub fn accepts(&self, target: SymbolId, call: &Call) -> bool {
        self.facts.body(target).is_some_and(|body| body.accepts(call))
    }

    /// Says why each direct call that is left was not inlined.
    pub fn refusals(&self, function: &Function) -> Vec<Remark> {
        let snapshot = Snapshot::of(function);
        let remark = |site: Site| {
            let callee = site.call.callee.as_symbol().filter(|&callee| self.facts.body(callee).is_some())?;
            let verdict = self
                .judge(&snapshot, site, callee)
                .and_then(|choice| self.has_room(&choice, snapshot.size, snapshot.frame));
            let decision = Decision::NotInlined { callee, refusal: verdict.err().unwrap_or(Refusal::TooDeep) };
            Some(Remark { position: locate(self.caller.symbol, function, site.at), decision })
        };
        snapshot.sites().filter_map(remark).collect()
    }

    /// Those on the calls of the function's own CIL that were inlined.
    pub fn into_remarks(self) -> Vec<Remark> {
        self.remarks
    }

    /// The calls in loops get the caller's room first.
    fn choose(&self, snapshot: &Snapshot) -> Vec<(InstIndex, Position, &'a Body)> {
        let judge = |site: Site| {
            Some((site.index, site.at, site.heat, self.judge(snapshot, site, site.call.callee.as_symbol()?).ok()?))
        };
        let mut candidates: Vec<_> = snapshot.sites().filter_map(judge).collect();
        candidates.sort_by_key(|&(_, _, heat, _)| Reverse(heat));
        let (mut size, mut frame) = (snapshot.size, snapshot.frame);
        let admit = |(index, at, _, choice): (_, _, _, Choice<'a>)| {
            self.has_room(&choice, size, frame).ok()?;
            (size, frame) = (size + choice.cost, frame + choice.body.frame);
            Some((index, at, choice.body))
        };
        candidates.into_iter().filter_map(admit).collect()
    }

    fn judge(&self, snapshot: &Snapshot, site: Site, callee: SymbolId) -> Result<Choice<'a>, Refusal> {
        let body = self.facts.body(callee).ok_or(Refusal::TooDeep)?;
        body.obstacle().map_or(Ok(()), Err)?;
        if !body.accepts(site.call) {
            return Err(Refusal::Mismatch);
        }
        let around = || snapshot.function.calls_around(site.at);
        if callee == self.caller.symbol || body.recurs_when_inlined() || around().any(|call| call.callee == callee) {
            return Err(Refusal::Recursive);
        }
        if body.has_vectors && self.avoids_vectors {
            return Err(Refusal::Vectors);
        }
        let mut limit = policy::limit(self.setting(snapshot, site, body), &body.function);
        if body.size > policy::UNUSUAL && limit.size() > policy::UNUSUAL {
            limit = policy::at_frequency(limit, snapshot.frequency(site.index.0, self.caller.is_in_build));
        }
        let most = limit.size() + size_of_call(site.call);
        let knowledge = |&argument: &Operand| match Knowledge::of(argument, snapshot, self.facts) {
            // What is made in seldom-run code is mostly thrown or stored, so the stores to it would all stay.
            Knowledge::NewObject if matches!(limit, Limit::Seldom) && snapshot.is_made_beside(argument, site) => {
                Knowledge::Class
            }
            knowledge => knowledge,
        };
        let known = || site.call.args.iter().map(knowledge).collect();
        let cost = if body.size <= most { body.size } else { cost_at_call(body, known, most) };
        match limit {
            _ if cost <= most => Ok(Choice { body, cost: cost.saturating_sub(size_of_call(site.call)), limit }),
            Limit::Seldom => Err(Refusal::Seldom),
            Limit::Size(_) | Limit::Forced(_) => Err(Refusal::TooLarge { cost, limit: most }),
        }
    }

    fn setting(&self, snapshot: &Snapshot, site: Site, callee: &Body) -> Setting {
        Setting {
            tier: snapshot.function.tier,
            usage: snapshot.function.usage,
            heat: site.heat,
            depth: snapshot.function.calls_around(site.at).count(),
            for_size: self.caller.for_size,
            is_only_call: callee.has_one_caller,
            is_open: self.facts.is_open(),
        }
    }

    fn has_room(&self, choice: &Choice, size: u32, frame: u32) -> Result<(), Refusal> {
        if !policy::has_room_for_code(choice.limit, choice.cost, size, self.first_size, self.is_modest) {
            return Err(Refusal::CallerTooLarge);
        }
        policy::has_room_in_frame(choice.body.frame, frame, self.caller.is_recursive)
            .then_some(())
            .ok_or(Refusal::FrameTooLarge)
    }

    /// Says whether there was anything to inline.
    fn inline(&mut self, function: &mut Function, chosen: &[(InstIndex, Position, &Body)]) -> bool {
        if chosen.is_empty() {
            return false;
        }
        for &(_, at, body) in chosen.iter().filter(|(_, at, _)| at.inlined.is_none()) {
            let position = locate(self.caller.symbol, function, at);
            let callees = [body.symbol].into_iter().chain(body.behind_thunk());
            self.remarks.extend(callees.map(|callee| Remark { position, decision: Decision::Inlined { callee } }));
        }
        splice::all(function, chosen.iter().map(|&(index, _, body)| (index, body)).collect());
        fold::to_fixpoint(function, self.facts);
        true
    }
}
