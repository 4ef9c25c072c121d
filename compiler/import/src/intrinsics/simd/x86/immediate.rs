//! Operands that are part of an instruction's encoding. If one is not a constant, a switch picks the instruction.

use std::hash::Hash;

use cilc_ir::{Access, Operand, Terminator, Ty};
use rustc_hash::FxHashMap;

use crate::intrinsics::simd::Operation;

impl Operation<'_, '_> {
    /// Emits `instruction` for what `decode` makes of an `I8`. Values that decode alike share their code.
    pub(super) fn for_immediate<K: Eq + Hash>(
        &mut self,
        immediate: Operand,
        decode: impl Fn(u32) -> K,
        instruction: impl Fn(&mut Self, &K) -> Operand,
    ) -> Operand {
        if let Some(value) = immediate.as_unsigned() {
            return instruction(self, &decode(value as u32));
        }
        let (ty, start) = (self.result_ty(), self.ir().current_block());
        let (slot, after) = (Operand::Slot(self.ir().scalar_slot(ty)), self.ir().sibling_block());
        let mut cases = FxHashMap::default();
        let case = |value| {
            *cases.entry(decode(value)).or_insert_with_key(|decoded| {
                let block = self.ir().sibling_block();
                self.ir().switch_to(block);
                let result = instruction(self, decoded);
                let result = self.ir().reinterpret(result, ty);
                self.ir().store(slot, result, Access::ANY);
                self.ir().jump(after);
                block
            })
        };
        let targets: Vec<_> = (0..=u8::MAX.into()).map(case).collect();
        let ir = self.ir();
        ir.switch_to(start);
        let index = ir.resize(immediate, Ty::I32, false);
        ir.terminate(Terminator::Switch { index, default: targets[0], targets, counts: Vec::new() });
        ir.switch_to(after);
        ir.load(ty, slot, Access::ANY)
    }
}
