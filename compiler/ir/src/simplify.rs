//! Tidies a function, so that no later phase spends time on what has no effect.

use crate::liveness::Liveness;
use crate::*;

impl Function {
    /// Removes dead blocks, instructions and slots, and joins straight runs of blocks.
    pub fn simplify(&mut self) {
        self.drop_unused_landings();
        self.skip_empty_blocks();
        self.drop_unreachable_blocks();
        self.drop_dead_instructions();
        if self.join_blocks() {
            self.drop_unreachable_blocks();
        }
    }

    /// Simplifies a function again if the last time has left more to do: it may have emptied a block, or left one with
    /// nothing that can throw.
    pub fn simplify_again(&mut self) {
        let is_passed_through = |(id, block): (BlockId, &Block)| id != Function::ENTRY && block.only_jumps().is_some();
        if self.blocks.iter().any(is_passed_through) || self.blocks.values().any(Block::has_unused_landing) {
            self.simplify();
        }
    }

    /// The part of that which pays off in a function that may run only once. It leaves all that is dead.
    pub fn simplify_quickly(&mut self) {
        self.drop_unused_landings();
        self.skip_empty_blocks();
    }

    fn drop_unused_landings(&mut self) {
        self.blocks.values_mut().filter(|block| block.has_unused_landing()).for_each(|block| block.unwind = None);
    }

    fn skip_empty_blocks(&mut self) {
        // A bound keeps endless empty loops, and so the time spent here, in check.
        const MAX_HOPS: usize = 8;
        if self.blocks.values().all(|block| block.only_jumps().is_none()) {
            return;
        }
        let forward = |id: BlockId| self.blocks[id].only_jumps().unwrap_or(id);
        let destinations: PrimaryMap<BlockId, BlockId> =
            self.blocks.keys().map(|id| (0..MAX_HOPS).fold(id, |at, _| forward(at))).collect();
        for block in self.blocks.values_mut() {
            block.terminator.for_each_successor_mut(&mut |target| *target = destinations[*target]);
        }
    }

    /// Also leaves the blocks in the order in which they were made.
    fn drop_unreachable_blocks(&mut self) {
        let (mut is_live, mut live) = (vec![false; self.blocks.len()], Vec::with_capacity(self.blocks.len()));
        is_live[Function::ENTRY.index()] = true;
        live.push(Function::ENTRY);
        let mut next = 0;
        while let Some(&id) = live.get(next) {
            let found = self.blocks[id].successors().filter(|it| !std::mem::replace(&mut is_live[it.index()], true));
            live.extend(found);
            next += 1;
        }
        if live.len() < self.blocks.len() {
            live.clear();
            live.extend(self.blocks.keys().filter(|id| is_live[id.index()]));
            self.keep_blocks(&live);
        }
    }

    /// Says whether it joined any.
    fn join_blocks(&mut self) -> bool {
        let (mut predecessors, mut has_joined) = (SecondaryMap::<BlockId, u32>::new(), false);
        predecessors.resize(self.blocks.len());
        for block in self.blocks.values() {
            block.terminator.for_each_successor(&mut |&target| predecessors[target] += 1);
        }
        for id in self.blocks.keys() {
            while let Terminator::Jump(next, _) = self.blocks[id].terminator
                && next != id
                && predecessors[next] == 1
                && self.blocks[next].params.is_empty()
                && self.blocks[next].unwind == self.blocks[id].unwind
            {
                let absorbed = &mut self.blocks[next];
                let insts = std::mem::take(&mut absorbed.insts);
                let terminator = std::mem::replace(&mut absorbed.terminator, Terminator::Unreachable);
                let terminator_at = absorbed.terminator_at;
                let block = &mut self.blocks[id];
                block.insts.extend(insts);
                (block.terminator, block.terminator_at) = (terminator, terminator_at);
                has_joined = true;
            }
        }
        has_joined
    }

    fn drop_dead_params(&mut self, liveness: &Liveness) {
        for id in self.blocks.keys() {
            let Terminator::Jump(target, args) = &mut self.blocks[id].terminator else { continue };
            let (target, mut args) = (*target, std::mem::take(args));
            let mut params = self.blocks[target].params.iter();
            args.retain(|_| params.next().is_some_and(|&param| liveness.params.contains(param)));
            self.blocks[id].terminator = Terminator::Jump(target, args);
        }
        self.blocks.values_mut().for_each(|block| block.params.retain(|&param| liveness.params.contains(param)));
    }

    fn drop_dead_instructions(&mut self) {
        let liveness = Liveness::of(self);
        self.drop_dead_params(&liveness);
        let mut slots = PrimaryMap::new();
        let mut renamed = SecondaryMap::with_default(SlotId::new(0));
        for (id, &slot) in self.slots.iter().filter(|&(id, _)| liveness.slots.contains(id)) {
            renamed[id] = slots.push(slot);
        }
        let has_lost_slots = std::mem::replace(&mut self.slots, slots).len() > self.slots.len();
        let rename = |operand: &mut Operand| {
            if let Operand::Slot(slot) = operand {
                *slot = renamed[*slot];
            }
        };
        let mut needed = liveness.insts.into_iter();
        for block in self.blocks.values_mut() {
            block.insts.retain(|_| needed.next() == Some(true));
        }
        if has_lost_slots {
            self.for_each_operand_mut(rename);
        }
    }
}

impl Block {
    fn has_unused_landing(&self) -> bool {
        self.unwind.is_some() && !self.insts.iter().any(|inst| inst.op.may_throw())
    }

    /// Where it leads, if it does nothing else.
    fn only_jumps(&self) -> Option<BlockId> {
        let Terminator::Jump(next, ref args) = self.terminator else { return None };
        (self.params.is_empty() && self.insts.is_empty() && args.is_empty()).then_some(next)
    }
}
