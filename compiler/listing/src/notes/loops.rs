//! What each innermost loop holds, and whether it was vectorised.

use std::collections::BTreeSet;

use cilc_ir::inspection::{Decision, MethodOffset, Obstacle, Remark};
use cilc_ir::{CheckKind, Definition, Storage, SymbolId};

use super::checks::{self, Check};
use super::{Notes, count};
use crate::machine::{Inst, Loop, Target};
use crate::model::NoteKind;

impl Notes<'_> {
    pub(super) fn on_loops(&mut self, checks: &[Check]) {
        let code = self.code;
        let mut innermost: Vec<_> = code.loops.iter().enumerate().filter(|(_, each)| each.is_innermost).collect();
        innermost.sort_by_key(|(_, each)| each.header);
        for (index, each) in innermost {
            let own: Vec<_> = checks.iter().filter(|check| check.block.in_loop == Some(index)).collect();
            self.on_loop(each, &own);
        }
        self.on_vectorization();
    }

    fn on_loop(&mut self, each: &Loop, checks: &[&Check]) {
        let code = self.code;
        let all = each.blocks.iter().flat_map(|&block| code.insts_of(&code.blocks[block]));
        let insts: Vec<&Inst> = all.filter(|inst| inst.x86.mnemonic() != iced_x86::Mnemonic::Nop).collect();
        let mut contents = Vec::new();
        for kind in [CheckKind::Bounds, CheckKind::Null, CheckKind::DivideByZero, CheckKind::Overflow] {
            let found = checks.iter().filter(|check| check.kind == kind).count();
            contents.extend((found > 0).then(|| count(found, checks::describe(kind).1)));
        }
        if contents.is_empty() {
            contents.push("no checks".to_owned());
        }
        let calls = insts.iter().filter(|inst| inst.x86.is_call_near() || inst.x86.is_call_near_indirect()).count();
        contents.push(if calls == 0 { "no calls".to_owned() } else { count(calls, "call") });
        let statics = self.statics_used_by(insts.iter().copied());
        if !statics.is_empty() {
            contents.push(format!("and on every pass it accesses {}", Vec::from_iter(statics).join(", ")));
        } else if !self.statics_used_by(&code.insts).is_empty() {
            contents.push("no access to a static field".to_owned());
        }

        let Some(name) = self.loop_name(&code.blocks[each.header]) else { return };
        let text = format!("{name} has {}: {}", count(insts.len(), "instruction"), contents.join(", "));
        let offsets = insts.iter().filter_map(|inst| inst.origin.first()?.at);
        let first = offsets.min_by_key(|at| (self.listed.line_at(at.0).unwrap_or(u32::MAX), *at));
        self.add(NoteKind::Loop, first, text);
    }

    fn statics_used_by<'i>(&self, insts: impl IntoIterator<Item = &'i Inst<'i>>) -> BTreeSet<String> {
        let symbols = &self.names.compiled.program.symbols;
        let accesses = insts.into_iter().filter(|inst| inst.x86.mnemonic() != iced_x86::Mnemonic::Lea);
        let statics = accesses.filter_map(|inst| match inst.reference.as_ref()?.target {
            Target::Symbol(symbol) => match &symbols[symbol].definition {
                Definition::Data(data) if !matches!(data.storage, Storage::Constant | Storage::Literal) => {
                    Some(self.names.of(symbol))
                }
                _ => None,
            },
            _ => None,
        });
        statics.collect()
    }

    /// One loop of the source may have several copies, each with its remarks. Only the most telling is noted.
    fn on_vectorization(&mut self) {
        let mut remarks: Vec<_> = self.report.remarks.iter().collect();
        // A check is the obstacle only if there is no copy without it, whose own obstacle says more.
        remarks.sort_by_key(|remark| match remark.decision {
            Decision::NotVectorized(Obstacle::EarlyExit | Obstacle::UnknownCount | Obstacle::ControlFlow) => 2,
            Decision::NotVectorized(_) => 1,
            _ => 0,
        });
        let mut settled = BTreeSet::new();
        for remark in remarks {
            let copies = self.loops_at(remark.position);
            match &remark.decision {
                Decision::Vectorized { width, interleaved } => {
                    let at_once = width * interleaved;
                    let text = format!("the loop is vectorised: {at_once} iterations at a time, in vectors of {width}");
                    self.add_on_loop(NoteKind::Vectorized, remark, text);
                }
                Decision::NotVectorized(obstacle) if !copies.is_subset(&settled) => {
                    let text = format!("the loop is not vectorised: {}", explain(obstacle));
                    self.add_on_loop(NoteKind::NotVectorized, remark, text);
                }
                _ => continue,
            }
            settled.extend(copies);
        }
    }

    /// The innermost loops that hold code from the same line as a position.
    fn loops_at(&self, position: MethodOffset) -> BTreeSet<usize> {
        let line = self.line_of(position);
        let from_there = self.all_insts().filter(|(_, inst)| inst.origin.iter().any(|&own| self.line_of(own) == line));
        from_there.filter_map(|(block, _)| block.in_loop).filter(|&each| self.code.loops[each].is_innermost).collect()
    }

    /// Without source lines, all of a function counts as one.
    fn line_of(&self, position: MethodOffset) -> (SymbolId, Option<u32>) {
        let own_offset = position.at.filter(|_| position.function == self.report.symbol);
        (position.function, own_offset.and_then(|at| self.listed.line_at(at.0)))
    }

    fn add_on_loop(&mut self, kind: NoteKind, remark: &Remark, text: String) {
        let from_there =
            |inst: &&Inst| inst.origin.last().is_some_and(|last| last.function == remark.position.function);
        if remark.position.function == self.report.symbol {
            self.add_found(kind, &[remark.position], None, text);
        } else if let Some(inst) = self.code.insts.iter().find(from_there) {
            self.add_found(kind, inst.origin, None, text);
        }
    }
}

fn explain(obstacle: &Obstacle) -> &str {
    match obstacle {
        Obstacle::EarlyExit => "a check, a break or a return can end it early",
        Obstacle::UnknownCount => "the number of iterations is not known when it starts",
        Obstacle::Call => "it makes a call",
        Obstacle::Dependence => "an iteration may read what an earlier one wrote",
        Obstacle::CarriedValue => "each iteration needs a value from the one before",
        Obstacle::FloatOrder => "adding or multiplying floating-point numbers in another order would change the result",
        Obstacle::UnsupportedAccess => "it reads or writes object references or volatile fields",
        Obstacle::ControlFlow => "its branches cannot be turned into selections",
        Obstacle::NoGain => "vectors would be no faster here",
        Obstacle::Other(reason) => reason,
    }
}
