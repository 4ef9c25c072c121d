//! What code needs so that `ControlledExecution` can abort it.
//!
//! The optimisers assume that only calls and checks throw, so no signal can raise the exception. Code polls instead:
//! wherever it could otherwise run for ever, and at the end of each `catch`, which must not swallow the abort.
//!
//! An abort waits while a handler runs. The unwinder knows of those that an exception has entered. A `finally` block
//! can be entered without one, so it tells the runtime itself.
//!
//! A closed program that does not use that class gets none of this. An open one gets only the polls after a `catch`,
//! which take no room. The runtime finds its `finally` blocks by the offsets of their frames.

use cilc_abi::exception::END_CATCH;
use cilc_ir::Operand;
use cilc_metadata::{ClauseKind, ExceptionClause, Instruction};
use cilc_types::AssemblyId;

use super::{Part, Walker};
use crate::emit::{Author, Value};
use crate::error::Result;

#[derive(Default)]
pub struct Aborts {
    /// The runtime's own C# is never cut short, so it has no polls.
    has_polls: bool,
    /// In a method with a `finally` block, whether aborts had to wait when it was called.
    were_deferred: Option<Value>,
}

impl Aborts {
    /// Whether an exception must pass through [`Walker::restore_aborts`] as it leaves the method.
    pub fn need_restoring(&self) -> bool {
        self.were_deferred.is_some()
    }
}

impl Walker<'_> {
    /// The first code of a function.
    pub(super) fn prepare_for_aborts(&mut self) -> Result<()> {
        let cx = self.emit.cx;
        if !cx.polls_for_aborts.get() || cx.is_interpreting() || self.source.part != Part::Method {
            return Ok(());
        }
        self.aborts.has_polls = self.emit.author != Author::Runtime;
        if self.emit.author == Author::Program && self.may_run_endlessly_without_a_loop() {
            self.poll()?;
        }
        if self.source.body.clauses.iter().any(is_finally) {
            self.aborts.were_deferred = self.emit.call_aborts("AreDeferred", &[])?;
        }
        Ok(())
    }

    /// That is by recursion, or by being called from a loop that has no poll. Constant getters must stay constant.
    fn may_run_endlessly_without_a_loop(&self) -> bool {
        use Instruction::{Call, CallIndirect, CallVirtual, Jump};
        let (types, method) = (self.emit.types, self.source.method);
        let is_call = |(_, it): &(u32, Instruction)| matches!(it, Call(_) | CallVirtual(_) | CallIndirect(_) | Jump(_));
        let has_input = !types.is_static(method) || types.param_count(method) > 0;
        has_input && (types.is_virtual(method) || self.source.code.iter().any(is_call))
    }

    /// The core library's loops are left alone, since the runtime's C# keeps its state in that library's collections.
    pub(super) fn poll_in_loop(&mut self) -> Result<()> {
        if self.source.context.assembly == AssemblyId::CORELIB { Ok(()) } else { self.poll() }
    }

    /// The poll lies in the `try` blocks round the clause, even if the handler leaves those too.
    pub(super) fn end_catch_and_poll(&mut self, clause: usize, within_frame: Operand) -> Result<()> {
        self.resume_aborts_outside(clause)?;
        if !self.emit.cx.may_be_aborted() || self.emit.cx.is_interpreting() || self.emit.author == Author::Runtime {
            self.emit.call_external(END_CATCH, vec![within_frame], None);
            return Ok(());
        }
        let landing = self.landing_for(self.source.body.clauses[clause].handler.start)?;
        let block = self.emit.ir.new_block(landing);
        self.emit.ir.jump(block);
        self.emit.ir.switch_to(block);
        self.emit.call_aborts("EndCatch", &[Value::native(within_frame)]).map(drop)
    }

    fn poll(&mut self) -> Result<()> {
        if self.aborts.has_polls { self.emit.call_aborts("Poll", &[]).map(drop) } else { Ok(()) }
    }

    /// For the start of a `finally` block.
    pub(super) fn defer_aborts(&mut self) -> Result<()> {
        self.set_deferral(self.aborts.were_deferred.map(|_| Value::int32(1)))
    }

    /// For the end of a handler. That of a `catch` counts too, since its exception may have left a `finally` block.
    pub(super) fn resume_aborts_outside(&mut self, clause: usize) -> Result<()> {
        let clauses = &self.source.body.clauses;
        let is_round_it = |outer: &ExceptionClause| outer.handler.contains(&clauses[clause].protected.start);
        if clauses.iter().any(|outer| is_finally(outer) && is_round_it(outer)) { Ok(()) } else { self.restore_aborts() }
    }

    pub(super) fn restore_aborts(&mut self) -> Result<()> {
        self.set_deferral(self.aborts.were_deferred)
    }

    fn set_deferral(&mut self, defers: Option<Value>) -> Result<()> {
        defers.map_or(Ok(()), |defers| self.emit.call_aborts("Defer", &[defers]).map(drop))
    }
}

fn is_finally(clause: &ExceptionClause) -> bool {
    clause.kind == ClauseKind::Finally
}
