//! Operations on vectors, lane by lane, and the x86 instructions that the framework's string and number code uses.

use cilc_ir::{Builtin, Conversion, MachineOp, Op, Operand, Ty, VectorOp, X86};
use smallvec::{SmallVec, smallvec};

use crate::{Fault, numbers};

type Result<T> = std::result::Result<T, Fault>;

/// The bits of each lane of a vector, or of a scalar as its only lane.
pub type Lanes = SmallVec<[u64; 16]>;

/// The wide x86 instructions work within blocks of this many bytes.
const BLOCK_BYTES: usize = 16;

/// An operand.
pub struct Typed {
    pub ty: Ty,
    pub lanes: Lanes,
}

impl Typed {
    /// The same bytes as lanes of another type.
    fn relaned(&self, lane: Ty) -> Lanes {
        let size = self.ty.lane().size() as usize;
        let bytes: Vec<u8> = self.lanes.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        let number = |chunk: &[u8]| chunk.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks(lane.size() as usize).map(number).collect()
    }
}

/// The result, of type `ty`, of an operation that does not touch memory.
pub fn compute(op: &Op, ty: Ty, args: &[Typed]) -> Result<Lanes> {
    match (op, args) {
        (Op::Vector(op, _), _) => rearrange(op, ty, args),
        (&Op::Machine(op, _), _) => machine(op, ty, args),
        (Op::Convert(Conversion::Reinterpret, _), [a]) => Ok(a.relaned(ty.lane())),
        (Op::Builtin(Builtin::SumLanes, _), [a]) => {
            Ok(smallvec![wrap(ty, a.lanes.iter().fold(0, |sum: u64, &lane| sum.wrapping_add(lane)) as i64)])
        }
        (_, [first, ..]) => {
            let lane = |index: usize| {
                let operands: SmallVec<[u64; 3]> = args.iter().map(|arg| arg.lanes[index % arg.lanes.len()]).collect();
                one_lane(op, first.ty.lane(), ty.lane(), &operands)
            };
            (0..ty.lane_count() as usize).map(lane).collect()
        }
        _ => Err(Fault::Unsupported),
    }
}

fn one_lane(op: &Op, from: Ty, to: Ty, operands: &[u64]) -> Result<u64> {
    match (op, operands) {
        (&Op::Binary(op, ..), &[a, b]) => numbers::binary(op, to, a, b),
        (&Op::Unary(op, _), &[a]) => numbers::unary(op, to, a),
        (&Op::Compare(predicate, ..), &[a, b]) => numbers::compare(predicate, from, a, b).map(u64::from),
        (&Op::Convert(conversion, _), &[a]) => numbers::convert(conversion, from, to, a),
        (Op::Select { .. }, &[condition, a, b]) => Ok(if condition != 0 { a } else { b }),
        (&Op::Builtin(builtin, _), _) => numbers::builtin(builtin, to, operands),
        _ => Err(Fault::Unsupported),
    }
}

fn rearrange(op: &VectorOp, ty: Ty, args: &[Typed]) -> Result<Lanes> {
    Ok(match (op, args) {
        (VectorOp::Build, _) => args.iter().map(|arg| arg.lanes[0]).collect(),
        (VectorOp::Splat, [lane]) => smallvec![lane.lanes[0]; ty.lane_count() as usize],
        (VectorOp::Extract, [vector, index]) => {
            smallvec![*vector.lanes.get(index.lanes[0] as usize).ok_or(Fault::Undefined)?]
        }
        (VectorOp::Insert, [vector, index, lane]) => {
            let mut lanes = vector.lanes.clone();
            *lanes.get_mut(index.lanes[0] as usize).ok_or(Fault::Undefined)? = lane.lanes[0];
            lanes
        }
        (VectorOp::Shuffle(positions), [a, b]) => {
            let both = [&a.lanes[..], &b.lanes].concat();
            positions.iter().map(|&position| both[usize::from(position)]).collect()
        }
        (VectorOp::MaskBits, [mask]) => smallvec![mask.lanes.iter().rfold(0, |bits, lane| bits << 1 | lane)],
        _ => return Err(Fault::Undefined),
    })
}

fn machine(op: MachineOp, ty: Ty, args: &[Typed]) -> Result<Lanes> {
    let wide = |word: &Typed| u128::from(word.lanes[0]);
    let bytes = match (op, args) {
        (MachineOp::MultiplyHigh, [a, b]) => return Ok(smallvec![((wide(a) * wide(b)) >> 64) as u64]),
        (MachineOp::DivideWide, [lower, upper, divisor]) => {
            let quotient = (wide(upper) << 64 | wide(lower)).checked_div(wide(divisor));
            return Ok(smallvec![quotient.and_then(|quotient| quotient.try_into().ok()).ok_or(Fault::Undefined)?]);
        }
        (MachineOp::Compute(X86::Ptestz | X86::Ptestz256), [a, b]) => {
            return Ok(smallvec![a.lanes.iter().zip(&b.lanes).all(|(a, b)| a & b == 0).into()]);
        }
        (MachineOp::Compute(X86::Pshufb | X86::Pshufb256), [table, indices]) => {
            let table = table.relaned(Ty::I8);
            let look_up = |(lane, index): (usize, u64)| match index & 0x80 {
                0 => table[lane - lane % BLOCK_BYTES + index as usize % BLOCK_BYTES],
                _ => 0,
            };
            indices.relaned(Ty::I8).into_iter().enumerate().map(look_up).collect()
        }
        (MachineOp::Compute(X86::Permilps | X86::Permilps256), [table, indices]) => {
            let (table, per_block) = (table.relaned(Ty::I32), BLOCK_BYTES / 4);
            let look_up = |(lane, index): (usize, u64)| table[lane - lane % per_block + index as usize % per_block];
            let lanes = indices.relaned(Ty::I32).into_iter().enumerate().map(look_up).collect();
            Typed { ty: Ty::vector(Ty::I32, ty.size() / 4), lanes }.relaned(Ty::I8)
        }
        (MachineOp::Compute(X86::Packuswb | X86::Packuswb256), [a, b]) => pack(a, b, u8::MIN.into(), u8::MAX.into()),
        (MachineOp::Compute(X86::Packsswb | X86::Packsswb256), [a, b]) => pack(a, b, i8::MIN.into(), i8::MAX.into()),
        (MachineOp::Compute(name) | MachineOp::Effect(name), _) => return Err(Fault::UnknownInstruction(name)),
        _ => return Err(Fault::Unsupported),
    };
    Ok(Typed { ty: Ty::vector(Ty::I8, ty.size()), lanes: bytes }.relaned(ty.lane()))
}

/// Saturates signed words to bytes, taking a block of each operand in turn.
fn pack(a: &Typed, b: &Typed, lowest: i16, highest: i16) -> Lanes {
    let [a, b] = [a, b].map(|operand| operand.relaned(Ty::I16));
    let blocks = a.chunks(BLOCK_BYTES / 2).zip(b.chunks(BLOCK_BYTES / 2)).flat_map(|(a, b)| a.iter().chain(b));
    blocks.map(|&word| wrap(Ty::I8, (word as i16).clamp(lowest, highest).into())).collect()
}

fn wrap(ty: Ty, value: i64) -> u64 {
    Operand::int(ty, value).as_unsigned().unwrap_or_default()
}
