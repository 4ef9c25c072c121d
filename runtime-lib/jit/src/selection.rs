//! Finds the values that need no instruction of their own.
//!
//! An integer in a register or in the frame always has zeroes above its width, so extending it with zeroes is free.

use cilc_ir::{Conversion, Function, Inst, Op, Operand, Predicate, SecondaryMap, Terminator, ValueId};

use crate::layout::Layout;

/// A larger constant is an index like any other. Several of these add up to no more than a displacement holds.
const MAX_STEP: u64 = 1 << 24;
const MAX_FOLDED_OFFSET: u32 = 1 << 28;

#[derive(Clone, Copy, Default)]
pub enum Form {
    /// It has a register, or a place in the frame.
    #[default]
    Own,
    Unused,
    /// It has the same bits as this.
    Alias(Operand),
    /// Each access computes it.
    Address(Address),
    /// Its one use tests the flags.
    Comparison(Predicate, Operand, Operand),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Operand,
    /// With its scale.
    pub index: Option<(Operand, u8)>,
    pub offset: i32,
}

pub struct Selection {
    forms: SecondaryMap<ValueId, Form>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    all: u32,
    as_address: u32,
    as_condition: u32,
    /// An index is added to it, so it cannot have one itself.
    is_indexed: bool,
}

impl Selection {
    pub fn of(function: &Function, layout: &Layout) -> Selection {
        let uses = count_uses(function, layout);
        let mut this = Selection { forms: SecondaryMap::new() };
        this.forms.resize(function.values.len());
        for inst in layout.definition_order.iter().flat_map(|&id| &function.blocks[id].insts) {
            if let [result] = inst.results[..] {
                this.forms[result] = this.choose(function, inst, uses[result]);
            }
        }
        this
    }

    fn choose(&self, function: &Function, inst: &Inst, uses: Uses) -> Form {
        let ty = function.values[inst.results[0]];
        match inst.op {
            _ if uses.all == 0 && inst.op.is_removable() => Form::Unused,
            Op::Convert(Conversion::ZeroExtend, a) => Form::Alias(self.resolve(a)),
            Op::Convert(Conversion::Reinterpret, a)
                if function.type_of(a).uses_vector_register() == ty.uses_vector_register() =>
            {
                Form::Alias(self.resolve(a))
            }
            Op::Compare(predicate, a, b) if (uses.all, uses.as_condition) == (1, 1) => {
                Form::Comparison(predicate, a, b)
            }
            Op::Offset { base, index, scale, .. } if uses.all == uses.as_address => {
                let address = self.offset(base, index, scale);
                let fits =
                    address.offset.unsigned_abs() < MAX_FOLDED_OFFSET && !(address.index.is_some() && uses.is_indexed);
                if fits { Form::Address(address) } else { Form::Own }
            }
            _ => Form::Own,
        }
    }

    pub fn form(&self, operand: Operand) -> Form {
        operand.as_value().map_or(Form::Own, |value| self.forms[value])
    }

    pub fn is_emitted(&self, inst: &Inst) -> bool {
        inst.results.first().is_none_or(|&result| matches!(self.forms[result], Form::Own))
    }

    pub fn resolve(&self, operand: Operand) -> Operand {
        if let Form::Alias(original) = self.form(operand) { original } else { operand }
    }

    pub fn address(&self, operand: Operand) -> Address {
        if let Form::Address(address) = self.form(operand) {
            address
        } else {
            Address { base: operand, index: None, offset: 0 }
        }
    }

    pub fn offset(&self, base: Operand, index: Operand, scale: u32) -> Address {
        let base = self.address(base);
        match step(index, scale) {
            Some(bytes) => Address { offset: base.offset + bytes, ..base },
            None => Address { index: Some((index, scale as u8)), ..base },
        }
    }

    /// Visits the values that an instruction must read in order to have an operand.
    pub fn for_each_input(&self, operand: Operand, visit: &mut impl FnMut(ValueId)) {
        let inputs = match self.form(operand) {
            Form::Address(Address { base, index, .. }) => [Some(base), index.map(|(index, _)| index)],
            Form::Comparison(_, a, b) => [Some(a), Some(b)],
            _ => [Some(operand), None],
        };
        inputs.into_iter().flatten().filter_map(|input| self.resolve(input).as_value()).for_each(visit);
    }
}

/// The bytes of an offset, if it is a small constant.
pub fn step(index: Operand, scale: u32) -> Option<i32> {
    index
        .as_signed()?
        .checked_mul(scale.into())
        .filter(|bytes| bytes.unsigned_abs() < MAX_STEP)
        .map(|bytes| bytes as i32)
}

/// Goes backwards, so that an instruction whose result is unused counts for nothing.
fn count_uses(function: &Function, layout: &Layout) -> SecondaryMap<ValueId, Uses> {
    let mut uses = SecondaryMap::<ValueId, Uses>::new();
    uses.resize(function.values.len());
    let note = |uses: &mut SecondaryMap<ValueId, Uses>, operand: Operand, change: fn(&mut Uses)| {
        operand.as_value().into_iter().for_each(|value| change(&mut uses[value]))
    };
    for block in layout.definition_order.iter().rev().map(|&id| &function.blocks[id]) {
        block.terminator.for_each_operand(&mut |&operand| note(&mut uses, operand, |it| it.all += 1));
        if let Terminator::Branch { condition, .. } = block.terminator {
            note(&mut uses, condition, |it| it.as_condition += 1);
        }
        for inst in block.insts.iter().rev() {
            if matches!(inst.results[..], [result] if uses[result].all == 0) && inst.op.is_removable() {
                continue;
            }
            inst.op.for_each_operand(&mut |&operand| note(&mut uses, operand, |it| it.all += 1));
            match inst.op {
                Op::Check { fails: condition, .. } | Op::Select { condition, .. } => {
                    note(&mut uses, condition, |it| it.as_condition += 1)
                }
                Op::Load(address, _) | Op::Store { address, .. } | Op::Fill { to: address, .. } => {
                    note(&mut uses, address, |it| it.as_address += 1)
                }
                Op::Copy { to, from, .. } => {
                    [to, from].into_iter().for_each(|it| note(&mut uses, it, |it| it.as_address += 1))
                }
                Op::Offset { base, index, scale, .. } => {
                    note(&mut uses, base, |it| it.as_address += 1);
                    if step(index, scale).is_none() {
                        note(&mut uses, base, |it| it.is_indexed = true);
                    }
                }
                _ => {}
            }
        }
    }
    uses
}
