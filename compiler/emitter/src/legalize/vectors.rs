//! Leaves the vector operations that are one instruction, and does the others lane by lane, through the frame.
//!
//! No vector of `Bool` is left. A comparison gives integers with all their bits set or clear, and `MaskBits` takes the top
//! bit of such integers.

use cilc_ir::BinaryOp::*;
use cilc_ir::{
    Access, Builder, Builtin, Conversion, Function, Inst, MachineOp, Op, Operand, Operands, Predicate, SlotId, Ty,
    UnaryOp, ValueId, VectorOp, X86,
};
use cilc_target::Feature;
use rustc_hash::FxHashMap;

use crate::{Target, vector_ops};

/// What stands for a vector of `Bool`.
#[derive(Clone)]
enum Mask {
    Vector(Operand),
    Lanes(Vec<Operand>),
}

struct Legalizer<'a> {
    target: &'a Target,
    masks: FxHashMap<ValueId, Mask>,
    /// By their position among the operands of one instruction, and their size.
    buffers: FxHashMap<(usize, u32), SlotId>,
}

/// The position of the buffer for a result.
const RESULT: usize = 3;

pub fn run(function: &mut Function, target: &Target) {
    // A mask is then seen before its uses.
    function.compact();
    let mut legalizer = Legalizer { target, masks: FxHashMap::default(), buffers: FxHashMap::default() };
    function.expand(|builder, _, inst| legalizer.expand(builder, inst));
}

fn is_mask(ty: Ty) -> bool {
    ty.is_vector() && ty.lane() == Ty::Bool
}

impl Legalizer<'_> {
    fn expand(&mut self, builder: &mut Builder, inst: &Inst) -> Option<Operands> {
        let [result] = inst.results[..] else { return None };
        let (ty, mut reads_mask) = (builder.function.values[result], false);
        inst.op.for_each_operand(&mut |&operand| reads_mask |= is_mask(builder.type_of(operand)));
        if is_mask(ty) {
            let mask = self.make_mask(builder, &inst.op, ty);
            self.masks.insert(result, mask);
            return Some(Operands::new());
        }
        let replacement = match inst.op {
            Op::Vector(VectorOp::MaskBits, ref args) => self.mask_bits(builder, args[0]),
            Op::Convert(Conversion::Reinterpret, a) if reads_mask => {
                let bits = self.mask_bits(builder, a);
                builder.resize(bits, ty, false)
            }
            Op::Vector(VectorOp::Extract, ref args) if !reads_mask => {
                let (buffer, index) = (self.spill(builder, args[0], 0), builder.resize(args[1], Ty::I64, false));
                let address = builder.index(buffer, index, ty.size(), true);
                builder.load(ty, address, Access::ANY)
            }
            Op::Vector(VectorOp::Extract, ref args) => {
                let (bits, index) = (self.mask_bits(builder, args[0]), builder.resize(args[1], Ty::I64, false));
                let shifted = builder.binary(ShiftRightUnsigned, bits, index);
                builder.resize(shifted, Ty::Bool, false)
            }
            Op::Builtin(Builtin::SumLanes, ref args) => {
                self.lanes(builder, args[0], 0).into_iter().reduce(|sum, lane| builder.binary(Add, sum, lane))?
            }
            _ if !ty.is_vector() => return None,
            Op::Load(..) | Op::Call(_) | Op::Machine(..) | Op::Convert(Conversion::Reinterpret, _) => return None,
            Op::Select { .. } if !reads_mask => return None,
            ref op if !reads_mask && self.is_one_instruction(builder, op, ty) => return None,
            ref op => self.expand_vector(builder, op, ty),
        };
        Some([replacement][..].into())
    }

    fn fills_register(&self, ty: Ty) -> bool {
        ty.size() == 16 || ty.size() == 32 && self.target.has(Feature::Avx2)
    }

    fn is_one_instruction(&self, builder: &Builder, op: &Op, ty: Ty) -> bool {
        self.fills_register(ty)
            && match *op {
                Op::Binary(op, _, b) => vector_ops::binary(op, ty)
                    .or(vector_ops::shift(op, ty).filter(|_| matches!(b, Operand::Const(..))))
                    .is_some(),
                Op::Unary(..) | Op::Builtin(Builtin::Abs, _) if ty.lane().is_float() => true,
                Op::Builtin(Builtin::FusedMultiplyAdd, _) => self.target.has(Feature::Fma),
                Op::Builtin(builtin, _) => vector_ops::builtin(builtin, ty).is_some(),
                Op::Vector(VectorOp::Splat, _) => self.target.has(Feature::Avx2),
                Op::Convert(Conversion::SignedToFloat, a) => {
                    (builder.type_of(a).lane(), ty.lane()) == (Ty::I32, Ty::F32)
                }
                _ => false,
            }
    }

    fn expand_vector(&mut self, builder: &mut Builder, op: &Op, ty: Ty) -> Operand {
        let bits = ty.as_integers();
        let vector_mask = |mask| self.vector_mask(mask).filter(|&mask| builder.type_of(mask) == bits);
        match *op {
            Op::Unary(UnaryOp::Not, a) if self.fills_register(ty) => {
                builder.value(Op::Binary(Xor, a, Operand::int(ty, -1)), ty)
            }
            Op::Unary(UnaryOp::Negate, a) if self.fills_register(ty) => {
                builder.value(Op::Binary(Sub, Operand::int(ty, 0), a), ty)
            }
            Op::Convert(Conversion::SignExtend, a) if let Some(mask) = vector_mask(a) => mask,
            Op::Select { condition, if_true, if_false } if let Some(mask) = vector_mask(condition) => {
                let [if_true, if_false] = [if_true, if_false].map(|operand| builder.reinterpret(operand, bits));
                let changes = builder.value(Op::Binary(Xor, if_true, if_false), bits);
                let changes = builder.value(Op::Binary(And, changes, mask), bits);
                let result = builder.value(Op::Binary(Xor, if_false, changes), bits);
                builder.reinterpret(result, ty)
            }
            Op::Vector(VectorOp::Insert, ref args) => {
                let (buffer, index) = (self.spill(builder, args[0], 0), builder.resize(args[1], Ty::I64, false));
                let address = builder.index(buffer, index, ty.lane().size(), true);
                builder.store(address, args[2], Access::ANY);
                builder.load(ty, buffer, Access::ANY)
            }
            Op::Vector(VectorOp::Shuffle(ref positions), ref args) => {
                self.shuffle(builder, positions, [args[0], args[1]], ty)
            }
            _ => {
                let (lanes, buffer) = (self.lanewise(builder, op, ty), self.buffer(builder, RESULT, ty));
                for (index, lane) in (0..).zip(lanes) {
                    let address = builder.field(buffer, index * ty.lane().size());
                    builder.store(address, lane, Access::ANY);
                }
                builder.load(ty, buffer, Access::ANY)
            }
        }
    }

    /// Copies each run of neighbouring lanes in one piece.
    fn shuffle(&mut self, builder: &mut Builder, positions: &[u8], sources: [Operand; 2], ty: Ty) -> Operand {
        let (count, size) = (builder.type_of(sources[0]).lane_count(), ty.lane().size());
        let (buffers, result) =
            ([0, 1].map(|index| self.spill(builder, sources[index], index)), self.buffer(builder, RESULT, ty));
        let mut done = 0;
        for run in positions.chunk_by(|&a, &b| a.wrapping_add(1) == b && u32::from(b) != count) {
            let first = u32::from(run[0]);
            let from = builder.field(buffers[(first / count) as usize], first % count * size);
            let to = builder.field(result, done * size);
            builder.copy(to, from, run.len() as u32 * size);
            done += run.len() as u32;
        }
        builder.load(ty, result, Access::ANY)
    }

    fn make_mask(&mut self, builder: &mut Builder, op: &Op, ty: Ty) -> Mask {
        let invert = |builder: &mut Builder, mask| {
            let ty = builder.type_of(mask);
            builder.value(Op::Binary(Xor, mask, Operand::int(ty, -1)), ty)
        };
        match *op {
            Op::Compare(predicate, a, b) if !is_mask(builder.type_of(a)) && self.fills_register(builder.type_of(a)) => {
                let (mask, is_inverted) = compare(builder, predicate, a, b);
                Mask::Vector(if is_inverted { invert(builder, mask) } else { mask })
            }
            Op::Unary(UnaryOp::Not, a) if let Some(mask) = self.vector_mask(a) => Mask::Vector(invert(builder, mask)),
            Op::Binary(op @ (And | Or | Xor), a, b)
                if let Some((a, b)) = self.vector_mask(a).zip(self.vector_mask(b))
                    && builder.type_of(a) == builder.type_of(b) =>
            {
                Mask::Vector(builder.value(Op::Binary(op, a, b), builder.type_of(a)))
            }
            Op::Convert(Conversion::Reinterpret, bits) => {
                let lane = |index: u32| {
                    let shifted =
                        builder.binary(ShiftRightUnsigned, bits, Operand::int(builder.type_of(bits), index.into()));
                    builder.resize(shifted, Ty::Bool, false)
                };
                Mask::Lanes((0..ty.lane_count()).map(lane).collect())
            }
            _ => Mask::Lanes(self.lanewise(builder, op, ty)),
        }
    }

    fn vector_mask(&self, mask: Operand) -> Option<Operand> {
        if let Mask::Vector(vector) = *self.masks.get(&mask.as_value()?)? { Some(vector) } else { None }
    }

    fn mask_bits(&mut self, builder: &mut Builder, mask: Operand) -> Operand {
        match self.vector_mask(mask) {
            Some(vector) if builder.type_of(vector).lane() != Ty::I16 => builder.mask_bits(vector),
            Some(vector) if self.target.has(Feature::Bmi2) => {
                let bytes = builder.relane(vector, Ty::I8);
                let (bits, every_other) = (builder.mask_bits(bytes), Operand::i64(0x5555_5555));
                builder.value(Op::Machine(MachineOp::Compute(X86::Pext64), vec![bits, every_other]), Ty::I64)
            }
            _ => (0..).zip(self.lanes(builder, mask, 0)).fold(Operand::i64(0), |bits, (index, lane)| {
                let bit = builder.resize(lane, Ty::I64, false);
                let bit = builder.binary(ShiftLeft, bit, Operand::i64(index));
                builder.binary(Or, bits, bit)
            }),
        }
    }

    /// The lanes of an operation's result.
    fn lanewise(&mut self, builder: &mut Builder, op: &Op, ty: Ty) -> Vec<Operand> {
        let (count, mut operands) = (ty.lane_count() as usize, Vec::new());
        op.for_each_operand(&mut |&operand| operands.push(self.lanes(builder, operand, operands.len())));
        match op {
            Op::Vector(VectorOp::Build, args) => args.clone(),
            Op::Vector(VectorOp::Splat, args) => vec![args[0]; count],
            Op::Vector(VectorOp::Shuffle(positions), _) => {
                let all = operands.concat();
                positions.iter().map(|&position| all[usize::from(position)]).collect()
            }
            Op::Vector(VectorOp::Insert, args) => {
                let replace = |(index, &old)| {
                    let is_chosen = builder.compare(Predicate::Eq, args[1], Operand::i32(index));
                    builder.select(is_chosen, args[2], old)
                };
                (0..).zip(&operands[0]).map(replace).collect()
            }
            _ => {
                let lane = |index: usize| {
                    let (mut scalar, mut sources) = (op.clone(), operands.iter());
                    scalar.for_each_operand_mut(&mut |operand| {
                        *operand = sources.next().map_or(*operand, |lanes| lanes[index % lanes.len()])
                    });
                    builder.value(scalar, ty.lane())
                };
                (0..count).map(lane).collect()
            }
        }
    }

    /// A scalar is its own only lane.
    fn lanes(&mut self, builder: &mut Builder, operand: Operand, position: usize) -> Vec<Operand> {
        let ty = builder.type_of(operand);
        match (operand, operand.as_value().and_then(|value| self.masks.get(&value)).cloned()) {
            _ if !ty.is_vector() => vec![operand],
            (Operand::Const(_, bits), _) => vec![Operand::Const(ty.lane(), bits); ty.lane_count() as usize],
            (_, Some(Mask::Lanes(lanes))) => lanes,
            (_, Some(Mask::Vector(vector))) => {
                self.lanes(builder, vector, position).into_iter().map(|lane| builder.is_nonzero(lane)).collect()
            }
            (_, None) => {
                let buffer = self.spill(builder, operand, position);
                let load = |index| {
                    let address = builder.field(buffer, index * ty.lane().size());
                    builder.load(ty.lane(), address, Access::ANY)
                };
                (0..ty.lane_count()).map(load).collect()
            }
        }
    }

    fn spill(&mut self, builder: &mut Builder, vector: Operand, position: usize) -> Operand {
        let buffer = self.buffer(builder, position, builder.type_of(vector));
        builder.store(buffer, vector, Access::ANY);
        buffer
    }

    fn buffer(&mut self, builder: &mut Builder, position: usize, ty: Ty) -> Operand {
        Operand::Slot(*self.buffers.entry((position, ty.size())).or_insert_with(|| builder.memory_slot(ty.size(), 16)))
    }
}

/// Gives a mask, and whether it says the opposite.
fn compare(builder: &mut Builder, predicate: Predicate, a: Operand, b: Operand) -> (Operand, bool) {
    use Predicate::*;
    let ty = builder.type_of(a);
    let signed = [(LtUn, Lt), (LeUn, Le), (GtUn, Gt), (GeUn, Ge)].into_iter().find(|pair| pair.0 == predicate);
    if let Some((_, signed)) = signed.filter(|_| !ty.lane().is_float()) {
        let top_bit = Operand::int(ty, 1 << (ty.lane().bits() - 1));
        let [a, b] = [a, b].map(|operand| builder.value(Op::Binary(Xor, operand, top_bit), ty));
        return compare(builder, signed, a, b);
    }
    let both_ways = |test, is_inverted| [(test, a, b, is_inverted), (vector_ops::swapped(test), b, a, is_inverted)];
    let mut forms = both_ways(predicate, false).into_iter().chain(both_ways(predicate.negated(), true));
    let (test, a, b, is_inverted) =
        forms.find(|form| vector_ops::comparison(form.0, ty).is_some()).expect("one form has an instruction");
    (builder.value(Op::Compare(test, a, b), ty.as_integers()), is_inverted)
}
