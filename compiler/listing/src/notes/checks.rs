//! The checks that are left, and those that went. A check is a conditional jump to a call of a known thrower.

use cilc_ir::inspection::MethodOffset;
use cilc_ir::{CheckKind, Op};
use cilc_items::Helper;
use cilc_metadata::Instruction;
use iced_x86::FlowControl;

use super::Notes;
use crate::machine::{Block, Inst, Target};
use crate::model::NoteKind;

/// Spans, lists and strings test their indexes by hand, and throw through these, which are the starts of names.
const BOUNDS_THROWERS: [&str; 3] = [
    "ThrowHelper.ThrowIndexOutOfRange",
    "ThrowHelper.ThrowArgumentOutOfRange_Index",
    "ThrowHelper.ThrowArgumentOutOfRangeException()",
];

/// Unoptimised code reaches a thrower by way of a few plain jumps.
const MAX_JUMPS_TO_THROWER: usize = 4;

pub struct Check<'a> {
    pub kind: CheckKind,
    pub block: &'a Block,
    origin: &'a [MethodOffset],
}

impl<'a> Notes<'a> {
    pub(super) fn on_checks(&mut self) -> Vec<Check<'a>> {
        let code = self.code;
        let mut checks = Vec::new();
        for block in &code.blocks {
            let last = &code.insts[block.insts.end - 1];
            if block.successors.len() > 1 || last.x86.flow_control() == FlowControl::ConditionalBranch {
                let by_jump = self.thrown_by(last).filter(|_| !last.x86.is_call_near());
                let kinds = block.successors.iter().filter_map(|&next| self.thrown_from(&code.blocks[next]));
                checks.extend(by_jump.into_iter().chain(kinds).map(|kind| Check { kind, block, origin: last.origin }));
            }
        }
        for check in &checks {
            let (kind, name) = describe(check.kind);
            let text =
                format!("{name}{}{}{}", self.subject_of(check), self.in_loop(check.block), self.escape(check, &checks));
            self.add_found(kind, check.origin, Some(check.block), text);
        }
        self.on_removed_checks();
        checks
    }

    fn thrown_by(&self, inst: &Inst) -> Option<CheckKind> {
        let Some(&Target::Symbol(callee)) = inst.callee() else { return None };
        let kinds = [CheckKind::Null, CheckKind::Bounds, CheckKind::DivideByZero, CheckKind::Overflow];
        let by_hand = || BOUNDS_THROWERS.iter().any(|thrower| self.names.of(callee).starts_with(thrower));
        kinds
            .into_iter()
            .find(|&kind| self.names.helper(callee) == Some(Helper::thrower(kind)))
            .or_else(|| by_hand().then_some(CheckKind::Bounds))
    }

    fn thrown_from(&self, start: &'a Block) -> Option<CheckKind> {
        let only_successor = |block: &&Block| match block.successors[..] {
            [next] => Some(&self.code.blocks[next]),
            _ => None,
        };
        let path = std::iter::successors(Some(start), only_successor).take(MAX_JUMPS_TO_THROWER);
        let mut calls = path.flat_map(|block| self.code.insts_of(block)).filter(|inst| inst.x86.is_call_near());
        self.thrown_by(calls.next()?)
    }

    /// Tells apart the checks of one line.
    fn subject_of(&self, check: &Check) -> &'static str {
        match self.site_of(check.origin).map(|site| site.instruction) {
            Some(Instruction::LoadElement(_)) => " for reading an element",
            Some(Instruction::StoreElement(_)) => " for writing an element",
            Some(Instruction::LoadElementAddress(_)) => " for a reference to an element",
            Some(Instruction::LoadField(_) | Instruction::LoadFieldAddress(_)) => " for reading a field",
            Some(Instruction::StoreField(_)) => " for writing a field",
            Some(Instruction::LoadLength) => " for reading the length",
            Some(Instruction::CallVirtual(_)) => " before a call",
            _ => "",
        }
    }

    /// Names the copies of the check's loop that do the same access without it.
    fn escape(&self, check: &Check, checks: &[Check]) -> String {
        let Some(own) = check.block.in_loop.filter(|&own| self.code.loops[own].is_innermost) else {
            return String::new();
        };
        let has_position = check.origin.first().is_some_and(|position| position.at.is_some());
        let is_free_copy = |block: &&Block| {
            block.in_loop.is_some_and(|other| other != own && self.code.loops[other].is_innermost)
                && self.code.insts_of(block).iter().any(|inst| inst.origin.first() == check.origin.first())
                && !checks.iter().any(|other| other.block.in_loop == block.in_loop && other.kind == check.kind)
        };
        let copy = self.code.blocks.iter().filter(|_| has_position).find(is_free_copy);
        match copy.and_then(|block| self.loop_name(block)) {
            Some(name) => format!(", the fallback; {name} runs without it if a test beforehand shows it cannot fail"),
            None => String::new(),
        }
    }

    fn on_removed_checks(&mut self) {
        use Instruction::*;
        for (at, site) in self.own_sites() {
            let is_checked = |op: &Op| matches!(op, Op::Check { kind: CheckKind::Bounds, .. });
            let indexes = matches!(site.instruction, LoadElement(_) | StoreElement(_) | LoadElementAddress(_));
            let had_check = indexes && self.is_live(at) || self.ops_at(at).any(is_checked);
            if had_check && !self.may_hold(&[NoteKind::BoundsCheck], at) {
                let text =
                    "an access has no bounds check of its own: the index is known to fit, or another test covers it";
                self.add(NoteKind::Removed, Some(at), text.to_owned());
            }
        }
    }
}

pub fn describe(kind: CheckKind) -> (NoteKind, &'static str) {
    match kind {
        CheckKind::Null => (NoteKind::NullCheck, "null check"),
        CheckKind::Bounds => (NoteKind::BoundsCheck, "bounds check"),
        CheckKind::DivideByZero => (NoteKind::ArithmeticCheck, "zero-divisor check"),
        CheckKind::Overflow => (NoteKind::ArithmeticCheck, "overflow check"),
    }
}
