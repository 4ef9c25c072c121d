//! Calls: inlined or left, direct or virtual, and why.

use std::collections::BTreeSet;

use cilc_ir::inspection::{Decision, MethodOffset, Refusal, Uncertainty};
use cilc_ir::{IlOffset, Op, Operand, SymbolId};
use cilc_metadata::Instruction;
use cilc_types::MethodId;

use super::{Notes, Site, count};
use crate::machine::{Block, Inst, Target};
use crate::model::{BlockRole, NoteKind};

/// How many of a virtual call's targets a note names.
const MAX_NAMED_TARGETS: usize = 3;

impl Notes<'_> {
    pub(super) fn on_calls(&mut self) {
        for (block, inst) in self.all_insts() {
            let is_last = std::ptr::eq(inst, &self.code.insts[block.insts.end - 1]);
            match inst.callee() {
                Some(&Target::Symbol(callee)) => self.on_direct_call(block, inst, callee),
                Some(_) => {}
                None if inst.x86.is_call_near_indirect() || is_last && block.makes_indirect_tail_call => {
                    let text = self.describe_indirect_call(inst.origin, block);
                    self.add_found(NoteKind::VirtualCall, inst.origin, Some(block), text);
                }
                None => {}
            }
        }
        for (at, site) in self.own_sites() {
            if matches!(
                site.instruction,
                Instruction::Call(_) | Instruction::CallVirtual(_) | Instruction::NewObject(_)
            ) {
                self.on_own_call(at, &site);
            }
        }
    }

    /// What a throw path calls is of no interest, and the notes on checks cover the calls that report a failure.
    fn on_direct_call(&mut self, block: &Block, inst: &Inst, callee: SymbolId) {
        let Some(function) = self.names.function(callee) else { return };
        if block.role == BlockRole::Throw || function.signature.never_returns {
            return;
        }
        let is_initializer =
            |op: &Op| matches!(*op, Op::EnsureInitialized { initializer, .. } if initializer == callee);
        let caller = inst.origin.last().and_then(|position| self.names.function(position.function));
        let mut ops = caller.unwrap_or(self.function).blocks.values().flat_map(|block| &block.insts);
        let name = self.names.of(callee);
        let text = if ops.any(|inst| is_initializer(&inst.op)) {
            format!("tests whether a static constructor has run, and if not calls {name}")
        } else {
            format!("calls {name}{}, not inlined: {}", self.in_loop(block), self.why_not_inlined(inst.origin, callee))
        };
        self.add_found(NoteKind::Call, inst.origin, Some(block), text);
    }

    fn why_not_inlined(&self, origin: &[MethodOffset], callee: SymbolId) -> String {
        if !self.names.compiled.optimized {
            return "-O0 inlines nothing".to_owned();
        }
        let refusal_in = |decision: &Decision| match *decision {
            Decision::NotInlined { callee: refused, refusal } if refused == callee => Some(refusal),
            _ => None,
        };
        // A call that was merged with another has lost its position.
        let anywhere = || self.report.remarks.iter().find_map(|remark| refusal_in(&remark.decision));
        let is_marked =
            |method| self.types.method_impl_flags(method) & cilc_metadata::flags::method_impl::NO_INLINING != 0;
        let reason = match self.decisions_at(origin).find_map(refusal_in).or_else(anywhere) {
            Some(Refusal::TooLarge { cost, limit }) => {
                return format!("it is too large for this place (it costs {cost}, and the limit is {limit})");
            }
            Some(Refusal::Forbidden) if self.names.method(callee).is_some_and(is_marked) => "it is marked NoInlining",
            Some(Refusal::Forbidden) => "it needs a frame of its own",
            Some(Refusal::NeverReturns) => "it only throws",
            Some(Refusal::Mismatch) => "it takes other arguments",
            Some(Refusal::Recursive) => "it is recursive",
            Some(Refusal::Vectors) => {
                "it uses vectors, and the caller does not run often enough to be compiled for those"
            }
            Some(Refusal::Seldom) => "it is too large for how often this call is likely to run",
            Some(Refusal::CallerTooLarge) => "this method has grown too large already",
            Some(Refusal::FrameTooLarge) => "its variables would make this method's frame too large",
            Some(Refusal::TooDeep) | None => "the call came to light only when inlining was over",
        };
        reason.to_owned()
    }

    fn describe_indirect_call(&self, origin: &[MethodOffset], block: &Block) -> String {
        let (types, in_loop) = (self.types, self.in_loop(block));
        let site = self.site_of(origin).filter(|site| !matches!(site.instruction, Instruction::CallIndirect(_)));
        let Some(method) = site.and_then(|site| self.method_of(&site)) else {
            return format!("calls through a function pointer{in_loop}");
        };
        let owner = types.method_owner(method);
        let uncertainty = self.decisions_at(origin).find_map(|decision| match *decision {
            Decision::NotDevirtualized(uncertainty) => Some(uncertainty),
            _ => None,
        });
        let is_fallback = uncertainty == Some(Uncertainty::Fallback);
        if types.is_delegate(owner) {
            let why =
                if is_fallback { "for targets other than the likely ones" } else { "whose target is not known here" };
            return format!("invokes a {}{in_loop}, {why}", self.type_name(owner));
        }
        if !types.is_virtual(method) {
            return format!("calls through a function pointer{in_loop}");
        }
        let kind = if types.is_interface(owner) { "interface" } else { "virtual" };
        let why = match is_fallback {
            true => "for classes other than the likely ones, which are called directly".to_owned(),
            false => format!("not devirtualised: {}", self.why_virtual(method, uncertainty)),
        };
        format!("{kind} call to {}{in_loop}, {why}", self.method_name(method))
    }

    fn why_virtual(&self, method: MethodId, uncertainty: Option<Uncertainty>) -> String {
        let targets = self.describe_targets(method);
        match uncertainty {
            Some(Uncertainty::NothingToInline) => format!("{targets}, and none that can arrive here would be inlined"),
            Some(Uncertainty::Seldom) => format!("{targets}, and the call seldom runs"),
            _ => targets,
        }
    }

    fn describe_targets(&self, method: MethodId) -> String {
        let Some(targets) = (self.names.compiled.overrides)(method).filter(|targets| targets.len() > 1) else {
            return "the object's class is not known here".to_owned();
        };
        let mut owners: Vec<_> =
            targets.iter().map(|&target| self.type_name(self.types.method_owner(target))).collect();
        owners.sort();
        let more = if owners.len() > MAX_NAMED_TARGETS { ", ..." } else { "" };
        let named = owners[..owners.len().min(MAX_NAMED_TARGETS)].join(", ");
        format!("the program has {} ({named}{more})", count(owners.len(), "implementation"))
    }

    /// A call in the method's own IL.
    fn on_own_call(&mut self, at: IlOffset, site: &Site) {
        let Some(declared) = self.method_of(site) else { return };
        let here = MethodOffset { function: self.report.symbol, at: Some(at) };
        let mut inlined: Vec<SymbolId> = Vec::new();
        for remark in self.report.remarks.iter().filter(|remark| remark.position == here) {
            if let Decision::Inlined { callee } = remark.decision
                && !inlined.contains(&callee)
            {
                inlined.push(callee);
            }
        }
        let left =
            self.all_insts().filter(|(_, inst)| inst.origin == [here]).filter_map(|(_, inst)| match inst.callee() {
                Some(&Target::Symbol(callee)) => Some(callee),
                _ => None,
            });
        // Helpers that run at the same instruction, to allocate or to throw, have other names.
        let runs_declared = |&callee: &SymbolId| {
            let name = self.names.method(callee).map(|method| self.types.method_name(method));
            let wanted = self.types.method_name(declared);
            name.is_some_and(|name| name == wanted || name.ends_with(&format!(".{wanted}")))
                || self.types.is_delegate(self.types.method_owner(declared))
                    && wanted == "Invoke"
                    && inlined.contains(&callee)
        };
        let left: Vec<_> = left.filter(runs_declared).collect();
        let inlined: Vec<_> = inlined.iter().copied().filter(runs_declared).collect();

        let is_virtual = matches!(site.instruction, Instruction::CallVirtual(_)) && self.types.is_virtual(declared);
        if is_virtual && site.constrained.is_none_or(|ty| !self.types.is_value_type(ty)) {
            let has_fallback =
                self.written.iter().any(|note| note.kind == NoteKind::VirtualCall && note.il == Some(at.0));
            let is_guarded = has_fallback || left.iter().chain(&inlined).collect::<BTreeSet<_>>().len() > 1;
            for &target in left.iter().chain(&inlined) {
                let (from, to) = (self.method_name(declared), self.names.of(target));
                let how = if is_guarded { ", for the objects that pass a test of their class" } else { "" };
                let to = if from == to { String::new() } else { format!(" to {to}") };
                self.add(NoteKind::Devirtualized, Some(at), format!("{from} is devirtualised{to}{how}"));
            }
        }
        for &callee in &inlined {
            self.add(NoteKind::Inlined, Some(at), format!("{} is inlined", self.names.of(callee)));
        }
        let is_call = |op: &Op| matches!(op, Op::Call(call) if !self.is_thrower(call.callee));
        let is_expanded = left.is_empty() && inlined.is_empty() && !self.ops_at(at).any(is_call);
        let makes_tail_call = self.function.blocks.values().any(|block| {
            block.terminator_at.offset == at && matches!(block.terminator, cilc_ir::Terminator::TailCall(_))
        });
        if is_expanded && !makes_tail_call && self.is_live(at) {
            let name = self.method_name(declared);
            match self.ops_at(at).next() {
                Some(_) => self.add(NoteKind::Inlined, Some(at), format!("{name} is compiled in place, with no call")),
                None => self.add(NoteKind::Folded, Some(at), format!("{name} is resolved at compile time")),
            }
        }
    }

    fn is_thrower(&self, callee: Operand) -> bool {
        let Operand::Symbol(callee) = callee else { return false };
        self.names.is_helper(callee) && self.names.function(callee).is_some_and(|helper| helper.signature.never_returns)
    }
}
