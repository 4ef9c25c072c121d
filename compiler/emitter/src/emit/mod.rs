//! Writes a function's code: its blocks, then their slow paths, then its tables and constants.
//!
//! `rax`, `r11`, `xmm14` and `xmm15` hold nothing between instructions of the IR. A result may have the register of an
//! operand, so it is written last.

mod calls;
mod control;
mod floats;
mod frame;
mod integers;
mod locations;
mod memory;
mod tail_calls;

use cilc_ir::{
    BlockId, Call, Function, Inst, MachineOp, Op, Operand, Position, SecondaryMap, SymbolId, Terminator, Ty, ValueId,
};
use cilc_target::Feature;
use rustc_hash::FxHashMap;

use self::frame::Frame;
use crate::allocation::Allocation;
use crate::assembler::{Assembler, Label, RAX};
use crate::layout::Layout;
use crate::ranges::POINTS;
use crate::selection::Selection;
use crate::{CallSite, Code, Goal, Request};

/// A guess, which spares the buffer from growing.
const BYTES_PER_VALUE: usize = 16;

pub struct Plan<'a> {
    pub function: &'a Function,
    pub request: Request<'a>,
    pub layout: &'a Layout,
    pub selection: &'a Selection,
    pub allocation: &'a Allocation,
}

struct Emitter<'a> {
    plan: &'a Plan<'a>,
    asm: Assembler,
    frame: Frame,
    /// The label of each block, and its first point.
    blocks: SecondaryMap<BlockId, Option<(Label, u32)>>,
    step: Step,
    slow_paths: Vec<SlowPath>,
    /// The slow path that calls a thrower, for each landing block and statement.
    throws: FxHashMap<(SymbolId, Option<BlockId>, Position), Label>,
    constants: FxHashMap<Vec<u8>, Label>,
    jump_tables: Vec<(Label, Vec<Label>)>,
    /// That of the first return, if the others jump to it.
    epilogue: Option<Label>,
    /// The point of the last call that does not return.
    has_ended: Option<u32>,
    sites: Vec<(u32, Step)>,
    /// The parts of the result that only relaxation still changes.
    code: Code,
}

/// The instruction that is being written.
#[derive(Clone, Copy, Default)]
struct Step {
    /// See [`crate::ranges`].
    point: u32,
    at: Position,
    unwind: Option<BlockId>,
}

/// A call that is seldom made.
struct SlowPath {
    start: Label,
    step: Step,
    call: Call,
    result: Option<ValueId>,
    /// `None` if the call only throws.
    rest: Option<Label>,
}

pub fn run(plan: &Plan) -> Code {
    let Request { target, goal, .. } = plan.request;
    let asm =
        Assembler::new(target.has(Feature::Avx), goal != Goal::Quick, plan.function.values.len() * BYTES_PER_VALUE);
    let (blocks, step, slow_paths, throws, constants, jump_tables, epilogue, has_ended, sites, code) =
        Default::default();
    let frame = Frame::new(plan);
    let mut emitter = Emitter {
        plan,
        asm,
        frame,
        blocks,
        step,
        slow_paths,
        throws,
        constants,
        jump_tables,
        epilogue,
        has_ended,
        sites,
        code,
    };
    let mut point = 0;
    for &id in &plan.layout.order {
        emitter.blocks[id] = Some((emitter.asm.label(), point));
        let insts = plan.function.blocks[id].insts.iter().filter(|inst| plan.selection.is_emitted(inst));
        point += (insts.count() as u32 + 2) * POINTS;
    }
    let order = emitter.skip_empty_blocks();
    emitter.prologue();
    for (index, &id) in order.iter().enumerate() {
        emitter.block(id, order.get(index + 1).map(|&next| emitter.start_of(next).0));
    }
    std::mem::take(&mut emitter.slow_paths).into_iter().for_each(|path| emitter.slow_path(&path));
    emitter.finish()
}

impl Emitter<'_> {
    fn start_of(&self, block: BlockId) -> (Label, u32) {
        self.blocks[block].expect("a block that is reached is laid out")
    }

    /// A block that would be one jump gets the label of its target. Gives the others, in their order.
    fn skip_empty_blocks(&mut self) -> Vec<BlockId> {
        let Plan { function, layout, selection, .. } = *self.plan;
        let target_of = |this: &Self, id: BlockId| {
            let block = &function.blocks[id];
            let Terminator::Jump(target, ref args) = block.terminator else { return None };
            let is_empty = id != Function::ENTRY
                && block.catches.is_none()
                && !block.insts.iter().any(|inst| selection.is_emitted(inst))
                && this.moves_to(target, args).is_empty();
            is_empty.then_some(target)
        };
        let mut order = layout.order.clone();
        order.retain(|&id| {
            // An endless loop may have nothing but such blocks.
            let Some(target) = target_of(self, id).filter(|&target| target_of(self, target).is_none()) else {
                return true;
            };
            self.blocks[id] = Some(self.start_of(target));
            false
        });
        order
    }

    fn begin(&mut self, step: Step) {
        self.step = step;
        if self.plan.request.explains {
            self.code.positions.push((self.asm.here(), step.at));
        }
    }

    fn block(&mut self, id: BlockId, next: Option<Label>) {
        let (plan, (label, point)) = (self.plan, self.start_of(id));
        let block = &plan.function.blocks[id];
        self.asm.bind(label);
        self.step = Step { point, at: Position::default(), unwind: block.unwind };
        if block.catches.is_some() {
            self.land();
        }
        for inst in block.insts.iter().filter(|inst| plan.selection.is_emitted(inst)) {
            self.begin(Step { point: self.step.point + POINTS, at: inst.at, ..self.step });
            self.inst(inst);
        }
        self.begin(Step { point: self.step.point + POINTS, at: block.terminator_at, unwind: None });
        self.terminator(&block.terminator, next);
    }

    fn inst(&mut self, inst: &Inst) {
        let result = || inst.results[0];
        let is_floating = || self.plan.function.values[result()].uses_vector_register();
        match inst.op {
            Op::Binary(op, a, b) if is_floating() => self.floating_binary(op, a, b, result()),
            Op::Binary(op, a, b) => self.binary(op, a, b, result()),
            Op::Unary(_, a) if is_floating() => self.floating_negate(a, result()),
            Op::Unary(op, a) => self.unary(op, a, result()),
            Op::Compare(predicate, a, b) if is_floating() => self.compare_lanes(predicate, a, b, result()),
            Op::Compare(predicate, a, b) => self.comparison(predicate, a, b, result()),
            Op::Convert(conversion, a) if is_floating() || self.type_of(a).uses_vector_register() => {
                self.floating_convert(conversion, a, result())
            }
            Op::Convert(conversion, a) => self.convert(conversion, a, result()),
            Op::Select { condition, if_true, if_false } => self.select(condition, if_true, if_false, result()),
            Op::Overflowing(op, a, b) => self.overflowing(op, a, b, result(), inst.results[1]),
            Op::Builtin(builtin, ref args) if is_floating() => self.floating_builtin(builtin, args, result()),
            Op::Builtin(builtin, ref args) => self.builtin(builtin, args, result()),
            Op::Vector(_, ref args) if is_floating() => self.splat(args[0], result()),
            Op::Vector(_, ref args) => self.mask_bits(args[0], result()),
            Op::Machine(MachineOp::MultiplyHigh, ref args) => self.multiply_high(args[0], args[1], result()),
            Op::Machine(MachineOp::DivideWide, ref args) => self.divide_wide(args[0], args[1], args[2], result()),
            Op::Machine(MachineOp::Compute(instruction), ref args) => self.machine(instruction, args, result()),
            Op::Offset { base, index, scale, .. } => self.offset(base, index, scale, result()),
            Op::Load(address, _) => self.load(address, result()),
            Op::Store { address, value, access } => self.store(address, value, access),
            Op::Copy { to, from, size, .. } => self.copy(to, from, size),
            Op::Fill { to, size, .. } => self.clear(to, size),
            Op::Atomic { op, address, value } => self.atomic(op, address, value, result()),
            Op::CompareExchange { address, expected, value } => {
                self.compare_exchange(address, expected, value, result())
            }
            Op::Fence(fence) => self.fence(fence),
            Op::StackAlloc(size) => self.stack_alloc(size, result()),
            Op::NewObject { method_table, size } => self.new_object(method_table, size, result()),
            Op::Check { fails, thrower, .. } => self.check(fails, thrower),
            Op::EnsureInitialized { state, initializer } => self.ensure_initialized(state, initializer),
            Op::Call(ref call) => self.call(call, &inst.results),
            Op::CaughtException => self.define(result(), RAX),
            Op::KeepAlive(_) => {}
            Op::Machine(..) | Op::NewArray { .. } | Op::Assume(_) | Op::Dispatch { .. } | Op::IsInstance { .. } => {
                unreachable!("lowering and legalising leave no {:?}", inst.op)
            }
        }
    }

    fn type_of(&self, operand: Operand) -> Ty {
        self.plan.function.type_of(operand)
    }

    fn has(&self, feature: Feature) -> bool {
        self.plan.request.target.has(feature)
    }

    fn finish(mut self) -> Code {
        let shorter = self.settle_frame_size();
        let shifts = self.asm.relax(shorter);
        let Code { jumps, blanks, frame_states, positions, .. } = &mut self.code;
        let offsets = jumps.iter_mut().map(|it| &mut it.0).chain(blanks.iter_mut().map(|it| &mut it.1));
        let offsets = offsets.chain(frame_states.iter_mut().map(|it| &mut it.0));
        let offsets = offsets.chain(positions.iter_mut().map(|it| &mut it.0));
        offsets.chain(self.sites.iter_mut().map(|it| &mut it.0)).for_each(|offset| *offset = shifts.apply(*offset));

        self.code.length = self.asm.here();
        for (table, targets) in std::mem::take(&mut self.jump_tables) {
            let origin = self.asm.here();
            self.asm.bind(table);
            targets.iter().for_each(|&target| self.asm.distance(target, origin));
            let offsets = || targets.iter().map(|&target| self.asm.offset_of(target)).collect();
            self.code.jump_tables.extend(self.plan.request.explains.then(|| (origin, offsets())));
        }
        let mut constants = Vec::from_iter(std::mem::take(&mut self.constants));
        constants.sort_unstable_by(|(a, _), (b, _)| b.len().cmp(&a.len()).then(a.cmp(b)));
        for (bytes, label) in constants {
            self.asm.bytes.resize(self.asm.bytes.len().next_multiple_of(bytes.len().min(16)), 0);
            self.asm.bind(label);
            self.asm.raw(&bytes);
        }
        let site = |&(return_offset, Step { at, unwind, .. }): &(u32, Step)| CallSite {
            return_offset,
            at,
            landing: unwind.map(|block| (block, self.asm.offset_of(self.start_of(block).0))),
        };
        let sites = self.sites.iter().map(site).collect();
        let (bytes, relocations) = self.asm.finish();
        Code { bytes, relocations, sites, saved_at: self.frame.saved_at(), ..self.code }
    }
}
