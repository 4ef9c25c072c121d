//! The x86 methods that move lanes by a fixed pattern, or by one that an immediate encodes.
//!
//! A pattern gives, for each lane of the result, a position in the operands laid end to end. Most wider instructions
//! repeat the one on 128 bits within each such part, here called a block.

use cilc_ir::{BinaryOp, Operand, Ty};

use crate::intrinsics::simd::Operation;

const BLOCK_BYTES: u32 = 16;

/// A position, or `None` for a lane that is zero.
type Source = Option<u32>;

/// One lane of the result.
#[derive(Clone, Copy)]
struct Slot {
    lane: u32,
    /// The lanes of an operand, and so the position of the second.
    count: u32,
    per_block: u32,
}

impl Slot {
    fn within_block(self) -> u32 {
        self.lane % self.per_block
    }

    /// Takes the piece of so many blocks that the immediate chooses.
    fn extracted(self, blocks: u32, control: u32) -> Source {
        Some(control * blocks * self.per_block % self.count + self.lane)
    }

    /// Replaces that piece by the second operand.
    fn inserted(self, blocks: u32, control: u32) -> Source {
        let lanes = blocks * self.per_block;
        Some(if self.lane / lanes == control % (self.count / lanes) {
            self.count + self.lane % lanes
        } else {
            self.lane
        })
    }

    fn block_start(self) -> u32 {
        self.lane - self.within_block()
    }
}

/// The pattern of a method, as a function of the lane and the immediate.
fn pattern_of(name: &str) -> Option<fn(Slot, u32) -> Source> {
    Some(match name {
        "UnpackLow" => |at, _| Some(at.block_start() + at.within_block() / 2 + at.lane % 2 * at.count),
        "UnpackHigh" => {
            |at, _| Some(at.block_start() + (at.per_block + at.within_block()) / 2 + at.lane % 2 * at.count)
        }
        "MoveLowToHigh" => |at, _| Some([0, 1, 4, 5][at.lane as usize]),
        "MoveHighToLow" => |at, _| Some([6, 7, 2, 3][at.lane as usize]),
        "MoveAndDuplicate" | "MoveLowAndDuplicate" | "DuplicateEvenIndexed" => |at, _| Some(at.lane & !1),
        "MoveHighAndDuplicate" | "DuplicateOddIndexed" => |at, _| Some(at.lane | 1),
        _ if name.starts_with("BroadcastScalarTo") => |_, _| Some(0),
        _ if name.starts_with("BroadcastPairScalarTo") => |at, _| Some(at.lane % 2),
        "Blend" => |at, control| Some(at.lane + field(control, at.lane % 8, 1) * at.count),
        "Shuffle" | "Permute" | "Permute2x64" | "Permute4x32" => |at, control| {
            let chosen = if at.per_block == 2 { field(control, at.lane, 1) } else { field(control, at.lane % 4, 2) };
            Some(at.block_start() + chosen + at.within_block() / (at.per_block / 2) * at.count)
        },
        "ShuffleLow" => |at, control| Some(if at.lane & 4 == 0 { in_quad(at, control) } else { at.lane }),
        "ShuffleHigh" => |at, control| Some(if at.lane & 4 == 0 { at.lane } else { in_quad(at, control) }),
        "Permute4x64" => |at, control| Some(in_quad(at, control)),
        "Permute2x128" => |at, control| {
            let selector = field(control, at.lane / at.per_block, 4);
            (selector & 8 == 0).then(|| selector % 4 * at.per_block + at.within_block())
        },
        "Shuffle2x128" | "Shuffle4x128" => |at, control| {
            let chosen = field(control, at.lane / at.per_block, (at.count / at.per_block).ilog2());
            Some(chosen * at.per_block + at.within_block() + at.lane / (at.count / 2) * at.count)
        },
        "ExtractVector128" => |at, control| at.extracted(1, control),
        "ExtractVector256" => |at, control| at.extracted(2, control),
        "InsertVector128" => |at, control| at.inserted(1, control),
        "InsertVector256" => |at, control| at.inserted(2, control),
        "AlignRight32" | "AlignRight64" => |at, lanes| Some((at.count + at.lane + lanes % at.count) % (2 * at.count)),
        "ShiftLeftLogical128BitLane" => |at, bytes| (at.within_block() >= bytes).then(|| at.lane - bytes),
        "ShiftRightLogical128BitLane" => {
            |at, bytes| (at.within_block() + bytes < BLOCK_BYTES).then_some(at.lane + bytes)
        }
        // The second operand is the lower half of what is shifted.
        "AlignRight" => |at, bytes| match (at.within_block() + bytes) / BLOCK_BYTES {
            0 => Some(at.count + at.lane + bytes),
            1 => Some(at.lane + bytes - BLOCK_BYTES),
            _ => None,
        },
        _ => return None,
    })
}

/// One of the groups of `width` bits in an immediate.
fn field(control: u32, index: u32, width: u32) -> u32 {
    (control >> (index * width)) & ((1 << width) - 1)
}

/// The lane that an immediate picks among the four that this one is with.
fn in_quad(at: Slot, control: u32) -> u32 {
    at.lane / 4 * 4 + field(control, at.lane % 4, 2)
}

impl Operation<'_, '_> {
    pub(super) fn permutation(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        Some(match (name, args) {
            ("Extract", &[vector, index]) => {
                let index = self.wrapped_index(index);
                self.ir().extract_lane(vector, index)
            }
            ("Insert", &[vector, lane, index]) => {
                let index = self.wrapped_index(index);
                self.ir().insert_lane(vector, index, lane)
            }
            ("MoveScalar", &[vector]) => {
                let lane = self.first_lane(vector);
                self.alone(lane)
            }
            ("MoveScalar", &[upper, vector]) => {
                let lane = self.first_lane(vector);
                self.ir().insert_lane(upper, Operand::i32(0), lane)
            }
            _ => self.by_pattern(name, pattern_of(name)?, args),
        })
    }

    fn wrapped_index(&mut self, index: Operand) -> Operand {
        let (index, last) = (self.ir().resize(index, Ty::I32, false), self.ty.lane_count() - 1);
        self.ir().binary(BinaryOp::And, index, Operand::i32(last as i32))
    }

    fn by_pattern(&mut self, name: &str, pattern: fn(Slot, u32) -> Source, args: &[Operand]) -> Operand {
        let (vectors, immediate) = match args {
            [vectors @ .., last] if !self.is_vector(*last) => (vectors, *last),
            _ => (args, Operand::int(Ty::I8, 0)),
        };
        let lane = if name == "AlignRight" || name.ends_with("128BitLane") { Ty::I8 } else { self.ty.lane() };
        let [count, per_block, results] =
            [self.ty.size(), BLOCK_BYTES, self.result_ty().size()].map(|bytes| bytes / lane.size());
        let [a, b] = [vectors[0], vectors[vectors.len() - 1]].map(|vector| {
            let lanes = self.ir().relane(vector, lane);
            self.ir().slice(lanes, 0, count)
        });
        let decode = |control| (0..results).map(|lane| pattern(Slot { lane, count, per_block }, control)).collect();
        self.for_immediate(immediate, decode, |this, sources: &Vec<Source>| {
            let moved = this.ir().shuffle(a, b, sources.iter().map(|source| source.unwrap_or(0)));
            if !sources.contains(&None) {
                return moved;
            }
            let zero = Operand::Const(this.type_of(moved), 0);
            this.ir().shuffle(moved, zero, (0..).zip(sources).map(|(lane, source)| source.map_or(results, |_| lane)))
        })
    }
}
