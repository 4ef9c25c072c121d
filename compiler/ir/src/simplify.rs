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
        self.join_blocks();
        self.drop_unreachable_blocks();
    }

    /// The part of that which pays off in a function that may run only once. It leaves all that is dead.
    pub fn simplify_quickly(&mut self) {
        self.drop_unused_landings();
        self.skip_empty_blocks();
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
            Block { params, insts, terminator: Terminator::Jump(next, args), .. }
                if params.is_empty() && insts.is_empty() && args.is_empty() =>
            {
                *next
            }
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
        self.keep_blocks(&live);
    }

    fn join_blocks(&mut self) {
        let mut predecessors: SecondaryMap<BlockId, u32> = SecondaryMap::new();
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
            }
        }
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
