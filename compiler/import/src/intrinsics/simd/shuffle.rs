//! The portable `Shuffle`, whose indices are a vector. Where they are constant, the backend picks a cheaper instruction.

use cilc_ir::{BinaryOp, Operand, Predicate, Ty, X86};
use cilc_target::Feature;

use super::Operation;

impl Operation<'_, '_> {
    pub fn table_lookup(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let ("Shuffle" | "ShuffleNative", &[table, indices]) = (name, args) else { return None };
        let (ty, lane_size) = (self.ty.as_integers(), self.ty.lane().size());
        let found = if ty.size() > self.register_size() {
            let can_permute =
                self.emit.cx.options.features.has_avx512() && (lane_size > 1 || self.has(Feature::Avx512vbmi));
            can_permute.then(|| self.permute_across_blocks(table, indices))??
        } else if ty.size() == 32 && lane_size >= 4 {
            let words = self.subdivide(indices, Ty::I32);
            self.instruction(X86::Permd256, &[table, words], ty)
        } else if lane_size == 4 && self.has(Feature::Avx) {
            self.instruction(X86::Permilps, &[table, indices], ty)
        } else {
            let bytes = self.subdivide(indices, Ty::I8);
            let found = self.look_up_bytes(table, bytes);
            self.ir().reinterpret(found, ty)
        };
        if name == "ShuffleNative" {
            return Some(found);
        }
        let in_range = self.comparison_mask(Predicate::LtUn, indices, Operand::int(ty, ty.lane_count().into()));
        Some(self.bitwise(BinaryOp::And, found, in_range))
    }

    /// Turns the index of each lane into the indices of its pieces.
    fn subdivide(&mut self, indices: Operand, piece: Ty) -> Operand {
        let per_lane = self.ty.lane().size() / piece.size();
        let pieces = self.ir().relane(indices, piece);
        if per_lane == 1 {
            return pieces;
        }
        let ty = self.type_of(pieces);
        let lanes = || 0..ty.lane_count();
        let lowest = self.ir().shuffle(pieces, pieces, lanes().map(|lane| lane - lane % per_lane));
        let starts = self.ir().binary(BinaryOp::Mul, lowest, Operand::int(ty, per_lane.into()));
        let steps = self.ir().build_vector(lanes().map(|lane| Operand::int(piece, (lane % per_lane).into())).collect());
        self.ir().binary(BinaryOp::Add, starts, steps)
    }

    fn look_up_bytes(&mut self, table: Operand, indices: Operand) -> Operand {
        let ty = self.type_of(indices);
        if ty.size() == 16 {
            return self.instruction(X86::Pshufb, &[table, indices], ty);
        }
        // The wide instruction looks only within each half, so each half of the table takes a turn in both.
        let table = self.ir().reinterpret(table, ty);
        let [from_lower, from_upper] = [0, 16].map(|start| {
            let half_twice = self.ir().shuffle(table, table, (0..32).map(|lane| start + lane % 16));
            self.instruction(X86::Pshufb256, &[half_twice, indices], ty)
        });
        let is_upper = self.ir().compare(Predicate::Gt, indices, Operand::int(ty, 15));
        self.ir().select(is_upper, from_upper, from_lower)
    }
}
