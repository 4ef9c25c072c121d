//! `Vector128`, `Vector256`, `Vector512` and `Vector`: making vectors, taking them apart, and summing them up.

use cilc_ir::{Access, BinaryOp, Builtin, Operand, Predicate, Ty};

use super::operation::{Lowered, Operation};
use crate::error::Result;

impl Operation<'_, '_> {
    pub fn portable(&mut self, name: &str) -> Result<Lowered> {
        let args = self.args.clone();
        if args.iter().any(|&arg| self.type_of(arg) == Ty::Ptr) {
            return self.portable_access(name, &args);
        }
        if let ("GetElement" | "WithElement", &[_, index, ..]) = (name, &args[..]) {
            self.require_below(index, self.ty.lane_count())?;
        }
        let rules = [Self::creation, Self::part, Self::reduction, Self::conversion, Self::table_lookup, Self::lanewise];
        Ok(rules.into_iter().find_map(|rule| rule(self, name, &args)).into())
    }

    fn portable_access(&mut self, name: &str, args: &[Operand]) -> Result<Lowered> {
        let position = match name {
            "Load" | "LoadAligned" | "LoadUnsafe" => 0,
            "Store" | "StoreAligned" | "StoreUnsafe" => 1,
            "LoadAlignedNonTemporal" if self.ty.size() <= self.register_size() => return self.load_non_temporal(),
            "StoreAlignedNonTemporal" => return self.store_non_temporal(1, args[0]),
            _ => return Ok(Lowered::Declined),
        };
        let (ty, mut address) = (self.ty, self.address(position)?);
        if let Some(&elements) = args.get(position + 1) {
            address = self.ir().index(address, elements, ty.lane().size(), false);
        }
        if self.has_result() {
            return Ok(Lowered::Value(self.ir().load(ty, address, Access::ANY)));
        }
        self.ir().store(address, args[0], Access::ANY);
        Ok(Lowered::Done)
    }

    /// The size of the widest vector that the instructions used here take.
    pub fn register_size(&self) -> u32 {
        self.emit.cx.options.features.vector_size()
    }

    fn creation(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let ty = self.result_ty();
        let number = |ty: Ty, n: u32| match ty.lane().is_float() {
            true => Operand::float(ty, n.into()),
            false => Operand::int(ty, n.into()),
        };
        Some(match (name, args) {
            ("get_Zero", []) => Operand::Const(ty, 0),
            ("get_One", []) => number(ty, 1),
            ("get_AllBitsSet", []) => Operand::int(ty, -1),
            ("get_Indices", []) => self.ir().build_vector((0..ty.lane_count()).map(|n| number(ty.lane(), n)).collect()),
            ("Create", &[part]) if self.is_vector(part) => self.repeat(part),
            ("Create", &[lower, upper]) if self.is_vector(lower) => self.ir().concatenate(lower, upper),
            ("Create", &[lane]) => self.ir().splat(lane, ty.lane_count()),
            ("Create", lanes) => self.ir().build_vector(lanes.to_vec()),
            ("CreateScalar" | "CreateScalarUnsafe", &[lane]) => self.alone(lane),
            _ => return None,
        })
    }

    /// A vector of the result's type, filled with copies of a shorter one.
    pub fn repeat(&mut self, part: Operand) -> Operand {
        let (length, count) = (self.type_of(part).lane_count(), self.result_ty().lane_count());
        self.ir().shuffle(part, part, (0..count).map(|lane| lane % length))
    }

    fn part(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let (count, result) = (self.ty.lane_count(), self.result_ty());
        let is_cast = name.starts_with("As") || name.starts_with("ToVector") || name == "op_Explicit";
        Some(match (name, args) {
            (_, &[vector]) if is_cast && result.is_vector() => {
                let lanes = self.ir().relane(vector, result.lane());
                self.ir().slice(lanes, 0, result.lane_count())
            }
            ("ToScalar", &[vector]) => self.first_lane(vector),
            ("GetElement", &[vector, index]) => self.ir().extract_lane(vector, index),
            ("WithElement", &[vector, index, lane]) => self.ir().insert_lane(vector, index, lane),
            ("GetLower", &[vector]) => self.ir().slice(vector, 0, count / 2),
            ("GetUpper", &[vector]) => self.ir().slice(vector, count / 2, count / 2),
            ("WithLower", &[vector, lower]) => {
                let upper = self.ir().slice(vector, count / 2, count / 2);
                self.ir().concatenate(lower, upper)
            }
            ("WithUpper", &[vector, upper]) => {
                let lower = self.ir().slice(vector, 0, count / 2);
                self.ir().concatenate(lower, upper)
            }
            _ => return None,
        })
    }

    fn reduction(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        Some(match (name, args) {
            ("ExtractMostSignificantBits", &[vector]) => self.most_significant_bits(vector),
            ("Sum", &[vector]) => self.sum(vector),
            ("Dot", &[a, b]) => {
                let products = self.ir().binary(BinaryOp::Mul, a, b);
                self.sum(products)
            }
            ("op_Equality", &[a, b]) => self.holds(Predicate::Eq, a, b, Quantity::All),
            ("op_Inequality", &[a, b]) => self.holds(Predicate::Ne, a, b, Quantity::Any),
            (_, &[a, b]) if let Some(relation) = name.strip_suffix("All") => {
                self.holds(self.predicate_named(relation)?, a, b, Quantity::All)
            }
            (_, &[a, b]) if let Some(relation) = name.strip_suffix("Any") => {
                self.holds(self.predicate_named(relation)?, a, b, Quantity::Any)
            }
            _ => return None,
        })
    }

    pub fn most_significant_bits(&mut self, vector: Operand) -> Operand {
        let signs = self.sign_bits(vector);
        self.ir().mask_bits(signs)
    }

    fn holds(&mut self, predicate: Predicate, a: Operand, b: Operand, quantity: Quantity) -> Operand {
        let lanes = self.ir().compare(predicate, a, b);
        let (bits, all) = (self.ir().mask_bits(lanes), u64::MAX >> (64 - self.ty.lane_count()));
        match quantity {
            Quantity::All => self.ir().compare(Predicate::Eq, bits, Operand::Const(Ty::I64, all)),
            Quantity::Any => self.ir().is_nonzero(bits),
        }
    }

    /// Floats are added as a tree of neighbours, the order that .NET uses on every processor.
    fn sum(&mut self, mut vector: Operand) -> Operand {
        let count = self.ty.lane_count();
        if !self.is_float() {
            return self.builtin(Builtin::SumLanes, &[vector]);
        }
        for level in 0..count.ilog2() {
            let neighbours = self.ir().shuffle(vector, vector, (0..count).map(|lane| lane ^ (1 << level)));
            vector = self.ir().binary(BinaryOp::Add, vector, neighbours);
        }
        self.first_lane(vector)
    }
}

/// How many lanes a comparison must hold for.
#[derive(Clone, Copy)]
enum Quantity {
    All,
    Any,
}
