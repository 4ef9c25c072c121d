//! Tidies a freshly built function, so that neither reachability nor LLVM spends time on what has no effect.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

use crate::*;

impl Function {
    /// Removes dead blocks, instructions and slots, and joins straight runs of blocks.
    pub fn simplify(&mut self) {
        self.drop_unused_landings();
        self.skip_empty_blocks();
        self.drop_unreachable_blocks();
        self.drop_dead_instructions();
        self.join_blocks();
        self.drop_unreachable_blocks();
    }

    /// The part of that which pays off in a function that will be interpreted. It leaves unreachable blocks.
    pub fn simplify_quickly(&mut self) {
        self.drop_unused_landings();
        self.skip_empty_blocks();
        self.drop_dead_instructions();
    }

    fn drop_unused_landings(&mut self) {
        for block in self.blocks.values_mut() {
            if block.unwind.is_some() && !block.insts.iter().any(|inst| inst.op.may_throw()) {
                block.unwind = None;
            }
        }
    }

    fn skip_empty_blocks(&mut self) {
        // A bound keeps endless empty loops, and so the time spent here, in check.
        const MAX_HOPS: usize = 8;
        let forward = |id: BlockId| match &self.blocks[id] {
            Block { insts, terminator: Terminator::Jump(next), .. } if insts.is_empty() => *next,
            _ => id,
        };
        let destinations: PrimaryMap<BlockId, BlockId> =
            self.blocks.keys().map(|id| (0..MAX_HOPS).fold(id, |at, _| forward(at))).collect();
        for block in self.blocks.values_mut() {
            block.terminator.for_each_successor_mut(&mut |target| *target = destinations[*target]);
        }
    }

    /// Also leaves the blocks in the order in which they were made.
    fn drop_unreachable_blocks(&mut self) {
        let mut live = self.reverse_postorder();
        if live.len() == self.blocks.len() {
            return;
        }
        live.sort_unstable();
        let mut renamed = SecondaryMap::with_default(Function::ENTRY);
        renamed.resize(self.blocks.len());
        for (index, &id) in live.iter().enumerate() {
            renamed[id] = BlockId::new(index);
        }
        let old = std::mem::replace(&mut self.blocks, PrimaryMap::with_capacity(live.len()));
        for (_, mut block) in old.into_iter().filter(|(id, _)| live.binary_search(id).is_ok()) {
            block.unwind = block.unwind.map(|landing| renamed[landing]);
            block.terminator.for_each_successor_mut(&mut |target| *target = renamed[*target]);
            self.blocks.push(block);
        }
    }

    fn join_blocks(&mut self) {
        let mut predecessors: SecondaryMap<BlockId, u32> = SecondaryMap::new();
        for block in self.blocks.values() {
            block.terminator.for_each_successor(&mut |&target| predecessors[target] += 1);
        }
        for id in self.blocks.keys() {
            while let Terminator::Jump(next) = self.blocks[id].terminator
                && next != id
                && predecessors[next] == 1
                && self.blocks[next].unwind == self.blocks[id].unwind
            {
                let absorbed = &mut self.blocks[next];
                let insts = std::mem::take(&mut absorbed.insts);
                let terminator = std::mem::replace(&mut absorbed.terminator, Terminator::Unreachable);
                let terminator_at = absorbed.terminator_at;
                let block = &mut self.blocks[id];
                block.insts.extend(insts);
                (block.terminator, block.terminator_at) = (terminator, terminator_at);
            }
        }
    }

    fn drop_dead_instructions(&mut self) {
        let liveness = Liveness::of(self);
        let mut slots = PrimaryMap::new();
        let mut renamed = SecondaryMap::with_default(SlotId::new(0));
        for (id, &slot) in self.slots.iter().filter(|&(id, _)| liveness.slots.contains(id)) {
            renamed[id] = slots.push(slot);
        }
        self.slots = slots;
        let mut rename = |operand: &mut Operand| {
            if let Operand::Slot(slot) = operand {
                *slot = renamed[*slot];
            }
        };
        let mut needed = liveness.insts.into_iter();
        for block in self.blocks.values_mut() {
            block.insts.retain(|_| needed.next() == Some(true));
            block.insts.iter_mut().for_each(|inst| inst.op.for_each_operand_mut(&mut rename));
            block.terminator.for_each_operand_mut(&mut rename);
        }
    }
}

/// What a function needs. A write to a slot or to a fresh object is needed only if something else uses that memory.
struct Liveness {
    /// By position in the function.
    insts: Vec<bool>,
    slots: EntitySet<SlotId>,
}

impl Liveness {
    fn of(function: &Function) -> Liveness {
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

        let mut live = Liveness { insts: vec![false; insts.len()], slots: EntitySet::new() };
        let writes =
            |last| std::iter::successors(last, |&write| earlier_write[write as usize]).map(|write| write as usize);
        let mut used = Vec::with_capacity(function.blocks.len() + 8);
        function
            .blocks
            .values()
            .for_each(|block| block.terminator.for_each_operand(&mut |&operand| used.push(operand)));
        loop {
            match used.pop() {
                Some(Operand::Value(value)) => {
                    pending.extend(definitions[value]);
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
