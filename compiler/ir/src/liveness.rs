//! Finds the instructions, block parameters and slots that a function needs.

use cranelift_entity::EntitySet;

use crate::*;

/// What a function needs. A write to a slot or to a fresh object is needed only if something else uses that memory.
pub struct Liveness {
    /// By position in the function.
    pub insts: Vec<bool>,
    pub params: EntitySet<ValueId>,
    pub slots: EntitySet<SlotId>,
}

impl Liveness {
    pub fn of(function: &Function) -> Liveness {
        let mut insts: Vec<&Inst> = Vec::with_capacity(function.inst_count());
        function.blocks.values().for_each(|block| insts.extend(&block.insts));
        let mut definitions: SecondaryMap<ValueId, Option<usize>> = SecondaryMap::new();
        definitions.resize(function.values.len());
        for (position, inst) in insts.iter().enumerate() {
            inst.results.iter().for_each(|&value| definitions[value] = Some(position));
        }
        let private_memory = |mut address: Operand| loop {
            let value = match address {
                Operand::Value(value) => value,
                Operand::Slot(slot) if function.slots[slot].retention.is_none() => return Some(address),
                _ => return None,
            };
            match insts[definitions[value]?].op {
                Op::Offset { base, .. } => address = base,
                Op::NewObject { .. } => return Some(address),
                _ => return None,
            }
        };

        // The writes to each slot and object form a list, from the last to the first.
        let mut slot_writes: SecondaryMap<SlotId, Option<u32>> = SecondaryMap::with_capacity(function.slots.len());
        let mut object_writes: SecondaryMap<ValueId, Option<u32>> = SecondaryMap::new();
        let mut earlier_write: Vec<Option<u32>> = vec![None; insts.len()];
        let mut pending = Vec::with_capacity(insts.len());
        for (position, inst) in insts.iter().enumerate() {
            let written = match inst.op {
                Op::Store { address, access: Access { volatile: false, .. }, .. } => private_memory(address),
                Op::Copy { to, .. } | Op::Fill { to, .. } => private_memory(to),
                _ => None,
            };
            match written {
                Some(Operand::Slot(slot)) => earlier_write[position] = slot_writes[slot].replace(position as u32),
                Some(Operand::Value(object)) => {
                    earlier_write[position] = object_writes[object].replace(position as u32)
                }
                _ if inst.op.is_removable() => {}
                _ => pending.push(position),
            }
        }

        let mut live = Liveness { insts: vec![false; insts.len()], params: EntitySet::new(), slots: EntitySet::new() };
        let writes =
            |last| std::iter::successors(last, |&write| earlier_write[write as usize]).map(|write| write as usize);
        let mut used = Vec::with_capacity(function.blocks.len() + 8);
        // A jump's argument is needed only if its parameter is.
        let mut arguments = SecondaryMap::<ValueId, Vec<Operand>>::new();
        for block in function.blocks.values() {
            match &block.terminator {
                Terminator::Jump(target, args) => function.blocks[*target]
                    .params
                    .iter()
                    .zip(args)
                    .for_each(|(&param, &arg)| arguments[param].push(arg)),
                other => other.for_each_operand(&mut |&operand| used.push(operand)),
            }
        }
        loop {
            match used.pop() {
                Some(Operand::Value(value)) => {
                    pending.extend(definitions[value]);
                    if !arguments[value].is_empty() && live.params.insert(value) {
                        used.extend(&arguments[value]);
                    }
                    if object_writes[value].is_some() {
                        pending.extend(writes(object_writes[value].take()));
                    }
                }
                Some(Operand::Slot(slot)) => {
                    live.slots.insert(slot);
                    pending.extend(writes(slot_writes[slot].take()));
                }
                Some(_) => {}
                None => {
                    let Some(position) = pending.pop() else { return live };
                    if !std::mem::replace(&mut live.insts[position], true) {
                        insts[position].op.for_each_operand(&mut |&operand| used.push(operand));
                    }
                }
            }
        }
    }
}
