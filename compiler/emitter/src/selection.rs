//! Finds the values that need no instruction of their own.
//!
//! An integer in a register or in the frame always has zeroes above its width, so extending it with zeroes is free.

use cilc_ir::{Block, Conversion, Function, Inst, Op, Operand, Predicate, SecondaryMap, Terminator, ValueId};

use crate::Goal;
use crate::layout::Layout;
use crate::vector_ops::swapped;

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
    /// Its one use is the comparison that comes next, which reads it from this address.
    Load(Operand),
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
    /// A value that is each one with zeroes above it.
    extension_of: SecondaryMap<ValueId, Option<ValueId>>,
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
    pub fn of(function: &Function, layout: &Layout, goal: Goal) -> Selection {
        let uses = count_uses(function, layout);
        let mut this = Selection { forms: SecondaryMap::new(), extension_of: SecondaryMap::new() };
        this.forms.resize(function.values.len());
        for inst in layout.definition_order.iter().flat_map(|&id| &function.blocks[id].insts) {
            if let [result] = inst.results[..] {
                this.forms[result] = this.choose(function, inst, uses[result]);
                if let (&Op::Convert(Conversion::ZeroExtend, Operand::Value(narrow)), Goal::Size | Goal::Speed) =
                    (&inst.op, goal)
                {
                    this.extension_of[narrow] = Some(result);
                }
            }
        }
        if goal != Goal::Quick {
            layout.order.iter().for_each(|&id| this.fold_loads(function, &function.blocks[id], &uses));
        }
        this
    }

    fn fold_loads(&mut self, function: &Function, block: &Block, uses: &SecondaryMap<ValueId, Uses>) {
        let mut tested =
            if let Terminator::Branch { condition, .. } = block.terminator { Some(condition) } else { None };
        for inst in block.insts.iter().rev() {
            if !self.is_emitted(inst) {
                continue;
            }
            if let (&Op::Load(address, _), Some(Operand::Value(condition))) = (&inst.op, tested)
                && let Some(comparison) = self.reading_first(function, condition, inst.results[0], uses)
            {
                (self.forms[condition], self.forms[inst.results[0]]) = (comparison, Form::Load(address));
            }
            tested = if let Op::Check { fails, .. } = inst.op { Some(fails) } else { None };
        }
    }

    /// The comparison behind `condition` with an integer as its first operand, if nothing else reads that.
    fn reading_first(
        &self,
        function: &Function,
        condition: ValueId,
        integer: ValueId,
        uses: &SecondaryMap<ValueId, Uses>,
    ) -> Option<Form> {
        let (Form::Comparison(predicate, a, b), ty) = (self.forms[condition], function.values[integer]) else {
            return None;
        };
        let (own, is_only_use) =
            (Operand::Value(integer), |it: Operand| it.as_value().is_some_and(|it| uses[it].all == 1));
        let fits = |bits: u64| matches!(predicate, Predicate::Eq | Predicate::Ne) && bits.unbounded_shr(ty.bits()) == 0;
        match b {
            _ if ty.uses_vector_register() || !is_only_use(own) => None,
            _ if a == own => Some(Form::Comparison(predicate, a, b)),
            _ if b == own => Some(Form::Comparison(swapped(predicate), b, a)),
            // It has been extended with zeroes.
            Operand::Const(_, bits) if self.extension_of[integer] == a.as_value() && is_only_use(a) && fits(bits) => {
                Some(Form::Comparison(predicate, own, Operand::Const(ty, bits)))
            }
            _ => None,
        }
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
            Form::Comparison(_, a, b) if let Form::Load(address) = self.form(a) => {
                self.for_each_input(address, visit);
                [None, Some(b)]
            }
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
