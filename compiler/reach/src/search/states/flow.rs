//! What one function stores in state fields, and which of its branches those decide.

use cilc_ir::{BlockId, Conversion, Function, Inst, Op, Operand, SecondaryMap, Terminator, Ty, ValueId, fold};
use cilc_types::FieldId;
use rustc_hash::{FxHashMap, FxHashSet};

/// See [`cilc_import::Imported::states`].
pub type Addresses = [(ValueId, FieldId)];

/// A bit for each small number. With all set, it stands for any number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Values(u64);

pub enum Source {
    Values(Values),
    Field(FieldId),
}

/// A branch or switch on a function of one field.
pub struct Test {
    pub field: FieldId,
    block: BlockId,
    /// Where each small number leads.
    successors: Vec<BlockId>,
}

struct Flow<'f> {
    function: &'f Function,
    fields: FxHashMap<ValueId, FieldId>,
    definitions: SecondaryMap<ValueId, Option<&'f Inst>>,
}

impl Values {
    pub const ZERO: Values = Values(1);
    pub const ANY: Values = Values(u64::MAX);
    const LIMIT: u64 = 63;

    pub fn only(number: u64) -> Values {
        if number < Values::LIMIT { Values(1 << number) } else { Values::ANY }
    }

    pub fn union(self, other: Values) -> Values {
        Values(self.0 | other.0)
    }
}

impl Test {
    /// `None` if that may be anywhere.
    fn taken(&self, values: Values) -> Option<Vec<BlockId>> {
        let taken = self.successors.iter().enumerate().filter(|(number, _)| values.0 >> number & 1 != 0);
        (values != Values::ANY).then(|| taken.map(|(_, &successor)| successor).collect())
    }

    pub fn dead_edges(&self, function: &Function, values: Values) -> usize {
        let (Some(taken), mut count) = (self.taken(values), 0) else { return 0 };
        function.blocks[self.block].terminator.for_each_successor(&mut |it| count += usize::from(!taken.contains(it)));
        count
    }

    pub fn cut_dead_edges(&self, function: &mut Function, values: Values) {
        let (Some(taken), terminator) = (self.taken(values), &mut function.blocks[self.block].terminator) else {
            return;
        };
        // There is always the edge for zero.
        let first = taken[0];
        if taken.iter().all(|&successor| successor == first) {
            *terminator = Terminator::Jump(first, Vec::new());
        } else {
            terminator.for_each_successor_mut(&mut |it| *it = if taken.contains(it) { *it } else { first });
        }
    }
}

pub fn of(function: &Function, addresses: &Addresses) -> (Vec<(FieldId, Source)>, Vec<Test>) {
    let mut flow = Flow { function, fields: addresses.iter().copied().collect(), definitions: SecondaryMap::new() };
    for inst in function.insts() {
        inst.results.iter().for_each(|&result| flow.definitions[result] = Some(inst));
    }
    (flow.stores(), function.blocks.keys().filter_map(|block| flow.test(block)).collect())
}

impl Flow<'_> {
    fn field_at(&self, address: Operand) -> Option<FieldId> {
        self.fields.get(&address.as_value()?).copied()
    }

    fn stores(&self) -> Vec<(FieldId, Source)> {
        let (mut stores, mut accessed, mut others) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut use_otherwise = |operand: &Operand| others.extend(self.field_at(*operand));
        for block in self.function.blocks.values() {
            for inst in &block.insts {
                match inst.op {
                    Op::Load(address, _) => accessed.extend(address.as_value()),
                    Op::Store { address, value, .. } => {
                        accessed.extend(address.as_value());
                        use_otherwise(&value);
                        if let Some(field) = self.field_at(address) {
                            stores.extend(self.sources(value).into_iter().map(|source| (field, source)));
                        }
                    }
                    _ => inst.op.for_each_operand(&mut use_otherwise),
                }
            }
            block.terminator.for_each_operand(&mut use_otherwise);
        }
        // An address with no use left may have been folded into another.
        others.extend(self.fields.iter().filter(|(address, _)| !accessed.contains(*address)).map(|(_, &field)| field));
        stores.extend(others.into_iter().map(|field| (field, Source::Values(Values::ANY))));
        stores
    }

    fn sources(&self, stored: Operand) -> Vec<Source> {
        let (mut sources, mut pending, mut seen) = (Vec::new(), vec![stored], FxHashSet::default());
        while let Some(operand) = pending.pop() {
            match (operand, operand.as_value().and_then(|value| Some(&self.definitions[value]?.op))) {
                _ if !seen.insert(operand) => {}
                (Operand::Const(_, number), _) => sources.push(Source::Values(Values::only(number))),
                (_, Some(&Op::Load(address, _))) if let Some(field) = self.field_at(address) => {
                    sources.push(Source::Field(field))
                }
                (_, Some(&Op::Load(variable @ Operand::Slot(slot), _)))
                    if self.function.slots[slot].scalar.is_some() =>
                {
                    pending.extend(self.function.insts().filter_map(|inst| match inst.op {
                        Op::Store { address, value, .. } if address == variable => Some(value),
                        _ => None,
                    }))
                }
                (_, Some(&Op::Select { if_true, if_false, .. })) => pending.extend([if_true, if_false]),
                (_, Some(&Op::Convert(Conversion::ZeroExtend, narrow))) => pending.push(narrow),
                (_, Some(&Op::Convert(Conversion::Truncate, wide))) if self.function.type_of(operand) != Ty::Bool => {
                    pending.push(wide)
                }
                _ => sources.push(Source::Values(Values::ANY)),
            }
        }
        sources
    }

    fn test(&self, block: BlockId) -> Option<Test> {
        let terminator = &self.function.blocks[block].terminator;
        let (Terminator::Branch { condition: tested, .. } | Terminator::Switch { index: tested, .. }) = *terminator
        else {
            return None;
        };
        let successor = |number| match (self.evaluate(tested, number)?.1, terminator) {
            (Operand::Const(_, holds), &Terminator::Branch { if_true, if_false, .. }) => {
                Some(if holds != 0 { if_true } else { if_false })
            }
            (Operand::Const(_, index), Terminator::Switch { targets, default, .. }) => {
                Some(*targets.get(index as usize).unwrap_or(default))
            }
            _ => None,
        };
        let (field, _) = self.evaluate(tested, 0)?;
        Some(Test { field, block, successors: (0..Values::LIMIT).map(successor).collect::<Option<_>>()? })
    }

    /// The one field that an operand depends on, and the operand's value if that holds `number`.
    fn evaluate(&self, operand: Operand, number: u64) -> Option<(FieldId, Operand)> {
        let ty = self.function.type_of(operand);
        let step = |input, apply: &dyn Fn(Operand) -> Option<Operand>| {
            let (field, value) = self.evaluate(input, number)?;
            Some((field, apply(value)?))
        };
        match self.definitions[operand.as_value()?]?.op {
            Op::Load(address, _) => Some((self.field_at(address)?, Operand::Const(ty, number))),
            Op::Unary(op, a) => step(a, &|a| fold::unary(op, a)),
            Op::Convert(conversion, a) => step(a, &|a| fold::convert(conversion, a, ty)),
            Op::Binary(op, a, b @ Operand::Const(..)) => step(a, &|a| fold::binary(op, a, b)),
            Op::Compare(predicate, a, b @ Operand::Const(..)) => {
                step(a, &|a| fold::compare(predicate, a, b).map(Operand::bool))
            }
            _ => None,
        }
    }
}
