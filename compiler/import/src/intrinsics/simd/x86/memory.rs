//! The x86 methods that take an address. An aligned access is made as an unaligned one, which is as fast.

use cilc_ir::{Access, MachineOp, Operand, Ty, X86};

use super::table;
use crate::error::Result;
use crate::intrinsics::simd::operation::{Lowered, Operation};

impl Operation<'_, '_> {
    pub(super) fn x86_access(&mut self, name: &str, args: &[Operand]) -> Result<Lowered> {
        // With a mask, a null address need not be touched.
        if let Some(instruction) = table::find(name, self.ty) {
            return Ok(self.effect(MachineOp::Effect(instruction), args.to_vec()));
        }
        let prefetch = |this: &mut Self, locality| Ok(this.effect(MachineOp::Prefetch(locality), args.to_vec()));
        match (name, args) {
            ("Prefetch0", _) => prefetch(self, 3),
            ("Prefetch1", _) => prefetch(self, 2),
            ("Prefetch2", _) => prefetch(self, 1),
            ("PrefetchNonTemporal", _) => prefetch(self, 0),
            ("MultiplyNoFlags", &[a, b, _]) => self.multiply_to_both_halves(a, b),
            _ if name.starts_with("Gather") => self.gather(args),
            (_, &[_, value]) if name.starts_with("Store") => self.x86_store(name, value),
            (_, [_]) if name.ends_with("NonTemporal") => self.load_non_temporal(),
            (_, [_]) => self.x86_load(name).map(Lowered::from),
            ("LoadLow" | "LoadHigh", &[vector, _]) => {
                let (halves, address) = (self.ir().relane(vector, Ty::F64), self.address(1)?);
                let half = self.ir().load(Ty::F64, address, Access::ANY);
                Ok(Lowered::Value(self.ir().insert_lane(halves, Operand::i32((name == "LoadHigh").into()), half)))
            }
            _ => Ok(Lowered::Declined),
        }
    }

    fn x86_load(&mut self, name: &str) -> Result<Option<Operand>> {
        let (Some(element), ty, address) = (self.pointee, self.ty, self.address(0)?) else { return Ok(None) };
        let mut load = |ty| self.ir().load(ty, address, Access::ANY);
        Ok(Some(match name {
            "LoadVector128" | "LoadAlignedVector128" | "LoadDquVector128" => load(ty),
            "LoadVector256" | "LoadAlignedVector256" | "LoadDquVector256" => load(ty),
            "LoadVector512" | "LoadAlignedVector512" => load(ty),
            "LoadScalarVector128" => {
                let lane = load(element.ty);
                self.alone(lane)
            }
            "LoadAndDuplicateToVector128" | "BroadcastScalarToVector128" | "BroadcastScalarToVector256" => {
                let lane = load(element.ty);
                self.ir().splat(lane, ty.lane_count())
            }
            "BroadcastVector128ToVector256" | "BroadcastVector128ToVector512" | "BroadcastVector256ToVector512" => {
                let bytes = if name.starts_with("BroadcastVector128") { 16 } else { 32 };
                let part = load(Ty::vector(element.ty, bytes / element.ty.size()));
                self.repeat(part)
            }
            _ if name.starts_with("ConvertToVector") => {
                let lanes = load(ty.with_lane(element.ty));
                self.convert_lanes(lanes, element.signed)
            }
            _ => return Ok(None),
        }))
    }

    fn x86_store(&mut self, name: &str, value: Operand) -> Result<Lowered> {
        let stored = match name {
            "Store" | "StoreAligned" => value,
            "StoreScalar" => self.first_lane(value),
            "StoreLow" | "StoreHigh" => {
                let halves = self.ir().relane(value, Ty::F64);
                self.ir().extract_lane(halves, Operand::i32((name == "StoreHigh").into()))
            }
            "StoreNonTemporal" | "StoreAlignedNonTemporal" => return self.store_non_temporal(0, value),
            _ => return Ok(Lowered::Declined),
        };
        let address = self.address(0)?;
        self.ir().store(address, stored, Access::ANY);
        Ok(Lowered::Done)
    }

    pub fn load_non_temporal(&mut self) -> Result<Lowered> {
        let address = self.address(0)?;
        Ok(self.effect(MachineOp::LoadNonTemporal, vec![address]))
    }

    /// The address is the argument at `position`.
    pub fn store_non_temporal(&mut self, position: usize, value: Operand) -> Result<Lowered> {
        let address = self.address(position)?;
        Ok(self.effect(MachineOp::StoreNonTemporal, vec![address, value]))
    }

    /// The base may be null, when the indices are whole addresses.
    fn gather(&mut self, args: &[Operand]) -> Result<Lowered> {
        let ty = self.result_ty();
        let operands = match *args {
            [base, indices, scale] => vec![Operand::Const(ty, 0), base, indices, Operand::int(ty, -1), scale],
            _ => args.to_vec(),
        };
        let indices = self.type_of(operands[2]);
        let [narrow, wide] = match (indices.lane(), ty.lane()) {
            (Ty::I32, Ty::I32) => [X86::Pgatherdd, X86::Pgatherdd256],
            (Ty::I32, Ty::I64) => [X86::Pgatherdq, X86::Pgatherdq256],
            (Ty::I32, Ty::F32) => [X86::Gatherdps, X86::Gatherdps256],
            (Ty::I32, Ty::F64) => [X86::Gatherdpd, X86::Gatherdpd256],
            (Ty::I64, Ty::I32) => [X86::Pgatherqd, X86::Pgatherqd256],
            (Ty::I64, Ty::I64) => [X86::Pgatherqq, X86::Pgatherqq256],
            (Ty::I64, Ty::F32) => [X86::Gatherqps, X86::Gatherqps256],
            (Ty::I64, Ty::F64) => [X86::Gatherqpd, X86::Gatherqpd256],
            _ => return Ok(Lowered::Declined),
        };
        Ok(self.effect(MachineOp::Effect(if indices.size().max(ty.size()) == 32 { wide } else { narrow }), operands))
    }
}
