//! An index from each value to the operation that defines it, for the passes that match patterns.

use cilc_ir::{
    BlockId, Conversion, EntityRef, Function, Inst, Op, Operand, ParamRole, Predicate, Region, SecondaryMap, SymbolId,
    Terminator, Ty, UnaryOp, ValueId,
};
use smallvec::SmallVec;

/// Bounds each search through merges.
pub const MAX_MERGED_VALUES: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    #[default]
    Other,
    /// A parameter of the function that points into its caller's frame.
    Exclusive,
    /// A parameter of this block.
    Merge(BlockId),
    /// `bytes` is `None` if the distance is not a constant.
    Offset {
        base: Operand,
        bytes: Option<i64>,
        in_bounds: bool,
    },
    Compare(Predicate, Operand, Operand),
    Not(Operand),
    Convert(Conversion, Operand),
    Select {
        if_true: Operand,
        if_false: Operand,
    },
    /// `length` is that of an array or string.
    Allocation {
        class: Operand,
        length: Option<Operand>,
    },
    Load(Operand, Region),
    /// The only result of a direct call.
    Call(SymbolId),
    Dispatch {
        object: Operand,
        selector: SymbolId,
        receiver: Option<SymbolId>,
    },
    IsInstance {
        object: Operand,
        tested: SymbolId,
    },
}

/// A distance from a pointer that is not itself an offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub root: Operand,
    /// `None` if it is not a constant.
    pub offset: Option<i64>,
}

pub struct Sources {
    sources: SecondaryMap<ValueId, Source>,
    /// What the jumps pass to each block parameter that is a pointer.
    arguments: SecondaryMap<ValueId, Vec<Operand>>,
}

impl Sources {
    pub fn of(function: &Function) -> Sources {
        let mut this = Sources { sources: SecondaryMap::new(), arguments: SecondaryMap::new() };
        this.sources.resize(function.values.len());
        for (index, param) in function.signature.params.iter().enumerate() {
            if matches!(param.role, ParamRole::Exclusive(_)) {
                this.sources[ValueId::new(index)] = Source::Exclusive;
            }
        }
        for (id, block) in &function.blocks {
            block.params.iter().for_each(|&param| this.sources[param] = Source::Merge(id));
            block.insts.iter().for_each(|inst| this.record(inst));
            if let Terminator::Jump(target, args) = &block.terminator {
                let passed = function.blocks[*target].params.iter().zip(args);
                let pointers = passed.filter(|&(&param, _)| function.values[param] == Ty::Ptr);
                pointers.for_each(|(&param, &arg)| this.arguments[param].push(arg));
            }
        }
        this
    }

    /// Notes an instruction that is new or has changed.
    pub fn record(&mut self, inst: &Inst) {
        let [result] = inst.results[..] else { return };
        self.sources[result] = match inst.op {
            Op::Offset { base, index, scale, in_bounds } => Source::Offset {
                base,
                bytes: index.as_signed().map(|index| index.wrapping_mul(scale.into())),
                in_bounds,
            },
            Op::Compare(predicate, a, b) => Source::Compare(predicate, a, b),
            Op::Unary(UnaryOp::Not, a) => Source::Not(a),
            Op::Convert(conversion, a) => Source::Convert(conversion, a),
            Op::Select { if_true, if_false, .. } => Source::Select { if_true, if_false },
            Op::NewObject { method_table, .. } => Source::Allocation { class: method_table, length: None },
            Op::NewArray { method_table, length, .. } => {
                Source::Allocation { class: method_table, length: Some(length) }
            }
            Op::Load(address, access) => Source::Load(address, access.region),
            Op::Call(ref call) => call.callee.as_symbol().map_or(Source::Other, Source::Call),
            Op::Dispatch { object, selector, receiver } => Source::Dispatch { object, selector, receiver },
            Op::IsInstance { object, tested, .. } => Source::IsInstance { object, tested },
            _ => Source::Other,
        };
    }

    pub fn get(&self, operand: Operand) -> Source {
        operand.as_value().map_or(Source::Other, |value| self.sources[value])
    }

    /// The values that a block parameter, which must be a pointer, can have.
    pub fn arguments(&self, param: Operand) -> &[Operand] {
        param.as_value().map_or(&[], |value| &self.arguments[value])
    }

    pub fn address(&self, operand: Operand) -> Address {
        let mut address = Address { root: operand, offset: Some(0) };
        while let Source::Offset { base, bytes, .. } = self.get(address.root) {
            address = Address { root: base, offset: address.offset.zip(bytes).and_then(|(a, b)| a.checked_add(b)) };
        }
        address
    }

    pub fn is_allocation(&self, operand: Operand) -> bool {
        matches!(self.get(operand), Source::Allocation { .. })
    }

    /// Whether a pointer is to the start of memory that no other such pointer leads to.
    pub fn is_identified(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Slot(_) | Operand::Symbol(_)) || self.is_allocation(operand)
    }

    /// Whether a pointer is neither null nor, like an offset from null, in the first page.
    pub fn is_valid_pointer(&self, pointer: Operand, resolve: impl Fn(Operand) -> Operand) -> bool {
        let (mut seen, mut next) = (SmallVec::<[Operand; 8]>::from_slice(&[pointer]), 0);
        while let Some(&operand) = seen.get(next) {
            let origins: &[Operand] = match self.get(operand) {
                _ if self.is_identified(operand) => &[],
                // The base of such an offset has passed its own check.
                Source::Exclusive | Source::Offset { in_bounds: true, .. } | Source::Load(_, Region::TypeWord) => &[],
                Source::Offset { base, .. } => &[base],
                Source::Select { if_true, if_false } => &[if_true, if_false],
                Source::Merge(_) if seen.len() < MAX_MERGED_VALUES => self.arguments(operand),
                _ => return false,
            };
            for origin in origins.iter().map(|&origin| resolve(origin)) {
                if !seen.contains(&origin) {
                    seen.push(origin);
                }
            }
            next += 1;
        }
        true
    }
}
