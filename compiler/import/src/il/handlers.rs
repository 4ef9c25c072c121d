//! Exception handlers, and entering and leaving the function.
//!
//! An exception enters the *landing* block of the innermost `try` and goes on to that clause's *dispatch* block, which
//! runs the handler or passes the exception to the next clause out. A `finally` is imported once: a slot says where to
//! go when it ends. Filters are functions of their own, which the first pass has run by then (see `cilc_abi`).

use std::ops::Range;

use cilc_abi::exception::FILTER_FRAMES;
use cilc_ir::{Access, BinaryOp, BlockId, Inlining, Op, Operand, Predicate, SymbolId, Terminator, Ty};
use cilc_items::{Catch, Code, DataItem, Helper, Item};
use cilc_metadata::{ClauseKind, ExceptionClause, flags};
use cilc_types::TypeId;

use super::variables::verdict_offset;
use super::{Part, Walker};
use crate::decoded::Role;
use crate::emit::{Kind, Value};
use crate::error::{Result, invalid};

pub struct Handlers {
    clauses: Vec<ClauseBlocks>,
    /// Where exceptions go that no clause encloses, if the function has anything to do about them.
    outermost_landing: Option<BlockId>,
    /// What a synchronized method locks.
    monitor: Option<Value>,
    /// A slot whose address tells this frame from others.
    frame_mark: Option<Operand>,
}

#[derive(Clone, Default)]
struct ClauseBlocks {
    landing: Option<BlockId>,
    dispatch: Option<Dispatch>,
    finally: Option<Finally>,
}

#[derive(Clone, Copy)]
struct Dispatch {
    block: BlockId,
    /// The slot that holds the exception.
    exception: Operand,
}

#[derive(Clone)]
struct Finally {
    /// Where `endfinally` goes.
    exit: BlockId,
    /// The slot that holds a position in `continuations`.
    choice: Operand,
    /// Each with the target of the `leave`, or none for an exception.
    continuations: Vec<(Option<u32>, BlockId)>,
}

impl Handlers {
    pub fn new(clauses: &[ExceptionClause]) -> Handlers {
        let clauses = vec![ClauseBlocks::default(); clauses.len()];
        Handlers { clauses, outermost_landing: None, monitor: None, frame_mark: None }
    }
}

impl<'w> Walker<'w> {
    fn clauses(&self) -> &'w [ExceptionClause] {
        &self.source.body.clauses
    }

    /// The code before the first instruction.
    pub(super) fn enter(&mut self) -> Result<()> {
        let method = self.source.method;
        if let Part::Filter(clause) = self.source.part {
            return self.enter_filter(usize::from(clause));
        }
        self.emit.initialize_on_entry(method);
        self.prepare_for_aborts()?;
        if self.emit.types.method_impl_flags(method) & flags::method_impl::SYNCHRONIZED != 0 {
            let types = self.emit.types;
            let monitor = if types.is_static(method) {
                self.emit.type_object(types.method_owner(method))
            } else {
                self.load_variable(self.argument(0)?)?
            };
            self.call_monitor("Enter", monitor)?;
            self.handlers.monitor = Some(monitor);
        }
        if let Some(record) = self.variables.filter_record {
            let head = self.emit.symbol(Item::ExternalThreadLocal(FILTER_FRAMES));
            let outer = self.emit.ir.load(Ty::Ptr, head, Access::ANY);
            self.emit.ir.store(record, outer, Access::ANY);
            self.emit.ir.store(head, record, Access::ANY);
        }
        // A stack trace ends at the frame that catches, and filters find their record by that frame.
        if self.clauses().iter().any(catches) {
            self.emit.ir.function.inlining = Inlining::Never;
        }
        if self.has_epilogue() {
            let landing = self.new_landing(Vec::new(), |this, exception| this.resume(exception))?;
            self.handlers.outermost_landing = Some(landing);
        }
        self.transfer_to(0)
    }

    fn enter_filter(&mut self, clause: usize) -> Result<()> {
        let ClauseKind::Filter(start) = self.clauses()[clause].kind else { unreachable!("only filters are outlined") };
        let everything = self.emit.cx.symbol(DataItem::Catch(Catch::Everything));
        let landing = self.new_landing(vec![everything], |this, _| this.end_filter(Value::int32(0)))?;
        self.handlers.outermost_landing = Some(landing);
        let exception = self.emit.as_caught(self.emit.ir.params()[0], self.source.context.assembly)?;
        self.stack.push(exception);
        self.transfer_to(start)
    }

    pub(super) fn is_synchronized(&self) -> bool {
        self.handlers.monitor.is_some()
    }

    fn has_epilogue(&self) -> bool {
        self.variables.filter_record.is_some() || self.handlers.monitor.is_some() || self.aborts.need_restoring()
    }

    /// Undoes what [`Self::enter`] did.
    pub(super) fn epilogue(&mut self) -> Result<()> {
        let outside = self.emit.ir.new_block(None);
        self.emit.ir.jump(outside);
        self.emit.ir.switch_to(outside);
        if let Some(record) = self.variables.filter_record {
            let outer = self.emit.ir.load(Ty::Ptr, record, Access::ANY);
            let head = self.emit.symbol(Item::ExternalThreadLocal(FILTER_FRAMES));
            self.emit.ir.store(head, outer, Access::ANY);
        }
        self.handlers.monitor.map_or(Ok(()), |monitor| self.call_monitor("Exit", monitor))
    }

    fn call_monitor(&mut self, name: &str, monitor: Value) -> Result<()> {
        let types = self.emit.types;
        let method = types.find_method(types.corelib_type("System.Threading.Monitor")?, name, 1)?;
        self.emit.call(method, &[monitor]).map(drop)
    }

    pub(super) fn return_from_method(&mut self) -> Result<()> {
        if self.region().is_some() {
            return invalid!("ret cannot leave a try block or a handler");
        }
        let result = if self.source.shape.result.0 == TypeId::VOID { None } else { Some(self.pop()?) };
        if !self.stack.is_empty() {
            return invalid!("ret leaves {} on the stack", self.stack.len());
        }
        result.map_or(Ok(()), |result| self.emit.note_use(result, self.source.shape.result.0))?;
        let operands = self.emit.deliver_result(&self.source.shape, result)?;
        self.unpin_all();
        self.epilogue()?;
        self.emit.ir.terminate(Terminator::Return(operands));
        Ok(())
    }

    fn resume(&mut self, exception: Operand) -> Result<()> {
        self.epilogue()?;
        self.restore_aborts()?;
        self.emit.ir.terminate(Terminator::Resume(exception));
        Ok(())
    }

    /// What the current instruction is directly inside.
    pub(super) fn region(&self) -> Option<Role> {
        self.source.regions.innermost(self.emit.ir.at.offset.0)
    }

    pub(super) fn starts_handler(&self, offset: u32) -> bool {
        self.clauses().iter().any(|clause| clause.handler.start == offset)
    }

    /// The innermost clause whose `try` block holds this offset.
    fn protecting_clause(&self, offset: u32) -> Option<usize> {
        self.clauses().iter().position(|clause| self.source.part == Part::Method && clause.protected.contains(&offset))
    }

    /// The clause to try when this one declines.
    fn outer_clause(&self, inner: usize) -> Option<usize> {
        let range = &self.clauses()[inner].protected;
        (inner + 1..self.clauses().len()).find(|&outer| {
            let outer = &self.clauses()[outer].protected;
            outer.start <= range.start && range.end <= outer.end
        })
    }

    pub(super) fn landing_for(&mut self, offset: u32) -> Result<Option<BlockId>> {
        let Some(clause) = self.protecting_clause(offset) else { return Ok(self.handlers.outermost_landing) };
        if self.handlers.clauses[clause].landing.is_none() {
            let mut catches = Vec::new();
            for enclosing in std::iter::successors(Some(clause), |&inner| self.outer_clause(inner)) {
                catches.extend(self.catch_of(enclosing)?.map(|catch| self.emit.cx.symbol(DataItem::Catch(catch))));
            }
            let landing = self.new_landing(catches, |this, exception| this.offer(Some(clause), exception))?;
            self.handlers.clauses[clause].landing = Some(landing);
        }
        Ok(self.handlers.clauses[clause].landing)
    }

    fn catch_of(&self, clause: usize) -> Result<Option<Catch>> {
        Ok(match self.clauses()[clause].kind {
            ClauseKind::Catch(token) => {
                let class = self.resolve_type(token)?;
                self.emit.require_exact(&[class])?;
                Some(self.emit.catch_for(class, self.source.context.assembly))
            }
            ClauseKind::Filter(_) => {
                self.require_exact_method()?;
                Some(Catch::Filter(self.emit.cx.symbol(Code::Filter(self.source.method, clause as u16))))
            }
            ClauseKind::Finally | ClauseKind::Fault => None,
        })
    }

    fn new_landing(
        &mut self,
        catches: Vec<SymbolId>,
        body: impl FnOnce(&mut Self, Operand) -> Result<()>,
    ) -> Result<BlockId> {
        let landing = self.side_block(|this| {
            let exception = this.emit.ir.value(Op::CaughtException, Ty::Ptr);
            body(this, exception)
        })?;
        self.emit.ir.function.blocks[landing].catches = Some(catches);
        Ok(landing)
    }

    /// Builds a block away from the current path, on which nothing checked so far can be relied on.
    fn side_block(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<BlockId> {
        let (current, established) = (self.emit.ir.current_block(), std::mem::take(&mut self.emit.established));
        let block = self.emit.ir.new_block(None);
        self.emit.ir.switch_to(block);
        body(self)?;
        self.emit.ir.switch_to(current);
        self.emit.established = established;
        Ok(block)
    }

    /// Ends the current block by handing an exception to a clause, or else to the caller.
    fn offer(&mut self, clause: Option<usize>, exception: Operand) -> Result<()> {
        let Some(clause) = clause else { return self.resume(exception) };
        let dispatch = self.dispatch_of(clause)?;
        self.emit.ir.store(dispatch.exception, exception, Access::ANY);
        self.emit.ir.jump(dispatch.block);
        Ok(())
    }

    fn dispatch_of(&mut self, clause: usize) -> Result<Dispatch> {
        if let Some(dispatch) = self.handlers.clauses[clause].dispatch {
            return Ok(dispatch);
        }
        let slot = Operand::Slot(self.emit.ir.scalar_slot(Ty::Ptr));
        let declined = self.side_block(|this| {
            let exception = this.emit.ir.load(Ty::Ptr, slot, Access::ANY);
            this.offer(this.outer_clause(clause), exception)
        })?;
        let block = self.side_block(|this| match this.catch_of(clause)? {
            Some(catch) => this.try_catch(clause, catch, slot, declined),
            None => this.run_finally(clause, None, |_| Ok(declined)),
        })?;
        Ok(*self.handlers.clauses[clause].dispatch.insert(Dispatch { block, exception: slot }))
    }

    fn try_catch(&mut self, clause: usize, catch: Catch, slot: Operand, declined: BlockId) -> Result<()> {
        let exception = self.emit.ir.load(Ty::Ptr, slot, Access::ANY);
        let exception = self.emit.as_caught(exception, self.source.context.assembly)?;
        let accepts = match self.clauses()[clause].kind {
            _ if catch == Catch::Everything => Operand::bool(true),
            ClauseKind::Catch(token) => self.emit.is_caught_as(exception, self.resolve_type(token)?)?,
            _ => {
                let address = self.verdict_address(clause);
                let verdict = self.emit.ir.load(Ty::I32, address, Access::ANY);
                self.emit.ir.is_nonzero(verdict)
            }
        };
        let handler = self.fresh_edge_to(self.clauses()[clause].handler.start, vec![exception])?;
        self.emit.ir.branch(accepts, handler, declined, None);
        Ok(())
    }

    fn verdict_address(&mut self, clause: usize) -> Operand {
        let record = self.variables.filter_record.expect("a method with a filter has a record");
        self.emit.ir.field(record, verdict_offset(clause))
    }

    pub(super) fn end_filter(&mut self, result: Value) -> Result<()> {
        let Part::Filter(clause) = self.source.part else { return invalid!("endfilter is outside a filter") };
        let result = self.emit.coerce(result, Ty::I32)?;
        let accepts = self.emit.ir.compare(Predicate::Eq, result, Operand::i32(1));
        let verdict = self.emit.boolean(accepts).operand;
        let address = self.verdict_address(usize::from(clause));
        self.emit.ir.store(address, verdict, Access::ANY);
        self.emit.ir.terminate(Terminator::Return(vec![verdict]));
        Ok(())
    }

    /// Ends the current block by running a `finally` or `fault` handler, and after it the block that `then` gives.
    fn run_finally(
        &mut self,
        clause: usize,
        leave_target: Option<u32>,
        then: impl FnOnce(&mut Self) -> Result<BlockId>,
    ) -> Result<()> {
        let existing = self.finally_of(clause).continuations.iter().position(|&(target, _)| target == leave_target);
        if existing.is_none() {
            let continuation = then(self)?;
            self.finally_of(clause).continuations.push((leave_target, continuation));
        }
        let finally = self.finally_of(clause);
        let (choice, position) = (finally.choice, existing.unwrap_or(finally.continuations.len() - 1));
        self.emit.ir.store(choice, Operand::i32(position as i32), Access::ANY);
        self.defer_aborts()?;
        let handler = self.fresh_edge_to(self.clauses()[clause].handler.start, Vec::new())?;
        self.emit.ir.jump(handler);
        Ok(())
    }

    fn finally_of(&mut self, clause: usize) -> &mut Finally {
        let ir = &mut self.emit.ir;
        self.handlers.clauses[clause].finally.get_or_insert_with(|| Finally {
            exit: ir.new_block(None),
            choice: Operand::Slot(ir.scalar_slot(Ty::I32)),
            continuations: Vec::new(),
        })
    }

    pub(super) fn leave(&mut self, target: u32) -> Result<()> {
        self.stack.clear();
        let at = self.emit.ir.at.offset.0;
        self.source.regions.check_edge(Some(at), target, true)?;
        let is_left = |range: &Range<u32>| range.contains(&at) && !range.contains(&target);
        let has_work = |clause: &ExceptionClause| match clause.kind {
            ClauseKind::Finally => is_left(&clause.protected),
            _ => catches(clause) && is_left(&clause.handler),
        };
        let left = Vec::from_iter((0..self.clauses().len()).filter(|&clause| has_work(&self.clauses()[clause])));
        if left.is_empty() { self.transfer_to(target) } else { self.leave_through(&left, target) }
    }

    /// `left` are the `finally` clauses to run and the catch handlers to end, innermost first.
    fn leave_through(&mut self, left: &[usize], target: u32) -> Result<()> {
        let onward = |this: &mut Self| match &left[1..] {
            [] => this.fresh_edge_to(target, Vec::new()),
            outer => this.side_block(|this| this.leave_through(outer, target)),
        };
        if !catches(&self.clauses()[left[0]]) {
            return self.run_finally(left[0], Some(target), onward);
        }
        self.end_catch(left[0])?;
        let next = onward(self)?;
        self.emit.ir.jump(next);
        Ok(())
    }

    /// Tells the runtime, unless a handler round this one is still running for an exception of its own.
    fn end_catch(&mut self, clause: usize) -> Result<()> {
        let (start, mut is_last) = (self.clauses()[clause].protected.start, Operand::bool(true));
        for (index, _) in self.clauses().iter().enumerate().filter(|(_, outer)| outer.handler.contains(&start)) {
            let Some(finally) = &self.handlers.clauses[index].finally else {
                return self.resume_aborts_outside(clause);
            };
            if let Some(unwinding) = finally.continuations.iter().position(|(target, _)| target.is_none()) {
                let choice = self.emit.ir.load(Ty::I32, finally.choice, Access::ANY);
                let is_calm = self.emit.ir.compare(Predicate::Ne, choice, Operand::i32(unwinding as i32));
                is_last = self.emit.ir.binary(BinaryOp::And, is_last, is_calm);
            }
        }
        let mark = *self.handlers.frame_mark.get_or_insert_with(|| Operand::Slot(self.emit.ir.memory_slot(8, 8)));
        let address = self.emit.ir.select(is_last, mark, Operand::NULL);
        self.end_catch_and_poll(clause, address)
    }

    /// The innermost clause of a wanted kind whose handler holds the current instruction.
    fn handling_clause(&self, wanted: impl Fn(ClauseKind) -> bool) -> Option<usize> {
        self.clauses()
            .iter()
            .position(|clause| wanted(clause.kind) && clause.handler.contains(&self.emit.ir.at.offset.0))
    }

    pub(super) fn end_finally(&mut self) -> Result<()> {
        let clause = self.handling_clause(|kind| matches!(kind, ClauseKind::Finally | ClauseKind::Fault));
        let Some(clause) = clause.filter(|_| self.region() == Some(Role::Finally)) else {
            return invalid!("endfinally is outside a finally or fault handler");
        };
        self.resume_aborts_outside(clause)?;
        let exit = self.finally_of(clause).exit;
        self.emit.ir.jump(exit);
        Ok(())
    }

    pub(super) fn rethrow(&mut self) -> Result<()> {
        let clause = self.handling_clause(|kind| matches!(kind, ClauseKind::Catch(_) | ClauseKind::Filter(_)));
        let Some(dispatch) = clause.and_then(|clause| self.handlers.clauses[clause].dispatch) else {
            return invalid!("rethrow is outside a catch handler");
        };
        let exception = self.emit.ir.load(Ty::Ptr, dispatch.exception, Access::ANY);
        self.emit.throw_with(Helper::Rethrow, &[Value::new(Kind::Object, exception)])
    }

    /// Finishes the exits of `finally` handlers, now that every way into them is known.
    pub(super) fn connect_finally_exits(&mut self) {
        for finally in self.handlers.clauses.iter().filter_map(|clause| clause.finally.as_ref()) {
            let mut targets: Vec<BlockId> = finally.continuations.iter().map(|&(_, block)| block).collect();
            let Some(default) = targets.pop() else { continue };
            self.emit.ir.switch_to(finally.exit);
            let index = self.emit.ir.load(Ty::I32, finally.choice, Access::ANY);
            self.emit.ir.terminate(Terminator::Switch { index, targets, default, counts: Vec::new() });
        }
    }
}

fn catches(clause: &ExceptionClause) -> bool {
    matches!(clause.kind, ClauseKind::Catch(_) | ClauseKind::Filter(_))
}
