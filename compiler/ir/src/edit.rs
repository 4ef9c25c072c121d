//! The edits that many passes make: replacing values, expanding instructions, and renumbering.

use std::mem;

use crate::*;

/// What stands for each value that has been replaced. That may have been replaced in turn.
#[derive(Default)]
pub struct Replacements(SecondaryMap<ValueId, Option<Operand>>);

impl Replacements {
    pub fn set(&mut self, value: ValueId, replacement: Operand) {
        self.0[value] = Some(replacement);
    }

    pub fn unset(&mut self, value: ValueId) {
        self.0[value] = None;
    }

    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(replacement) = operand.as_value().and_then(|value| self.0[value]) {
            operand = replacement;
        }
        operand
    }
}

/// Where an instruction is: its block, and its index there.
pub type InstIndex = (BlockId, usize);

impl Function {
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        for block in self.blocks.values_mut() {
            block.insts.iter_mut().for_each(|inst| inst.op.for_each_operand_mut(&mut visit));
            block.terminator.for_each_operand_mut(&mut visit);
        }
    }

    pub fn replace_values(&mut self, replacements: &Replacements) {
        if !replacements.0.is_empty() {
            self.for_each_operand_mut(|operand| *operand = replacements.resolve(*operand));
        }
    }

    /// Lends the function to a builder, which has to be switched to a block before it builds.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Builder)) {
        let mut builder = Builder::resume(mem::replace(self, Function::new(Signature::default())));
        edit(&mut builder);
        *self = builder.function;
    }

    /// Offers each instruction to `expand`, with a builder that stands just before it and has its position. `expand`
    /// may build anything, blocks included. If it gives results, they replace those of the instruction, which goes.
    ///
    /// The indexes are those from before the edit, and what `expand` builds is not offered to it.
    pub fn expand(&mut self, mut expand: impl FnMut(&mut Builder, InstIndex, &Inst) -> Option<Operands>) {
        let mut replacements = Replacements::default();
        self.edit(|builder| {
            for id in builder.function.blocks.keys() {
                let block = &mut builder.function.blocks[id];
                let mut insts = mem::take(&mut block.insts);
                let (terminator, at) =
                    (mem::replace(&mut block.terminator, Terminator::Unreachable), block.terminator_at);
                builder.switch_to(id);
                let mut offer = |builder: &mut Builder, index: usize, inst: &Inst| {
                    builder.at = inst.at;
                    let results = expand(builder, (id, index), inst);
                    inst.results
                        .iter()
                        .zip(results.iter().flatten())
                        .for_each(|(&old, &new)| replacements.set(old, new));
                    results.is_none()
                };
                // Most blocks stay as they are, so nothing is moved until one changes.
                let change = insts.iter().enumerate().find_map(|(index, inst)| {
                    let stays = offer(builder, index, inst);
                    let has_built = builder.current_block() != id || !builder.function.blocks[id].insts.is_empty();
                    (has_built || !stays).then_some((index, stays))
                });
                let (first, first_stays) = change.unwrap_or((insts.len(), true));
                let rest = insts.split_off(first);
                insts.append(&mut builder.function.blocks[id].insts);
                builder.function.blocks[id].insts = insts;
                for (index, inst) in (first..).zip(rest) {
                    let stays = if index == first { first_stays } else { offer(builder, index, &inst) };
                    if stays {
                        let current = builder.current_block();
                        builder.function.blocks[current].insts.push(inst);
                    }
                }
                builder.at = at;
                builder.terminate(terminator);
            }
        });
        self.replace_values(&replacements);
    }

    /// Adds a last parameter. The function must have no annotations.
    pub fn add_param(&mut self, ty: Ty) -> Operand {
        let (param, moved) = (ValueId::new(self.signature.params.len()), self.values.push(ty));
        self.signature.params.push(Param::plain(ty));
        // The parameters are the first values, so the value that had this place goes to the end.
        self.values[moved] = mem::replace(&mut self.values[param], ty);
        let rename = |value: &mut ValueId| *value = if *value == param { moved } else { *value };
        let mut rename_use = |operand: &mut Operand| {
            if let Operand::Value(value) = operand {
                rename(value);
            }
        };
        for block in self.blocks.values_mut() {
            block.params.iter_mut().for_each(rename);
            for inst in &mut block.insts {
                inst.results.iter_mut().for_each(rename);
                inst.op.for_each_operand_mut(&mut rename_use);
            }
            block.terminator.for_each_operand_mut(&mut rename_use);
        }
        Operand::Value(param)
    }

    /// Puts the blocks in reverse postorder, numbers values and inlined calls afresh, and forgets those that are gone.
    /// Two functions that differ only in their history are then equal.
    pub fn compact(&mut self) {
        self.keep_blocks(&self.reverse_postorder());
        self.renumber_values();
        self.drop_unused_inlined_calls();
    }

    /// Keeps only these blocks, in this order.
    pub(crate) fn keep_blocks(&mut self, kept: &[BlockId]) {
        let mut renamed = SecondaryMap::with_default(Function::ENTRY);
        kept.iter().enumerate().for_each(|(index, &id)| renamed[id] = BlockId::new(index));
        let mut old = mem::replace(&mut self.blocks, PrimaryMap::with_capacity(kept.len()));
        for &id in kept {
            let mut block = mem::replace(&mut old[id], Block::new(None, Position::default()));
            block.unwind = block.unwind.map(|landing| renamed[landing]);
            block.terminator.for_each_successor_mut(&mut |target| *target = renamed[*target]);
            self.blocks.push(block);
        }
    }

    fn renumber_values(&mut self) {
        let old_types = mem::take(&mut self.values);
        let mut renamed = vec![None; old_types.len()];
        let mut define = |value: &mut ValueId| {
            let new = self.values.push(old_types[*value]);
            renamed[mem::replace(value, new).index()] = Some(new);
        };
        (0..self.signature.params.len()).for_each(|index| define(&mut ValueId::new(index)));
        for block in self.blocks.values_mut() {
            block.insts.shrink_to_fit();
            let results = block.insts.iter_mut().flat_map(|inst| &mut inst.results);
            block.params.iter_mut().chain(results).for_each(&mut define);
        }
        self.for_each_operand_mut(|operand| {
            if let Operand::Value(value) = operand {
                *value = renamed[value.index()].expect("a value that is used is defined");
            }
        });
        self.values.shrink_to_fit();
        let annotations = mem::take(&mut self.annotations).into_iter();
        self.annotations = annotations.filter_map(|(value, about)| Some((renamed[value.index()]?, about))).collect();
    }

    fn drop_unused_inlined_calls(&mut self) {
        let old = mem::take(&mut self.inlined_calls);
        let mut renamed = vec![None; old.len()];
        for block in self.blocks.values_mut().filter(|_| !old.is_empty()) {
            for at in block.insts.iter_mut().map(|inst| &mut inst.at).chain([&mut block.terminator_at]) {
                *at = copy_position(*at, &old, &mut renamed, &mut self.inlined_calls);
            }
        }
        self.inlined_calls.shrink_to_fit();
    }
}

type InlinedCalls = PrimaryMap<InlinedCallId, InlinedCall>;

/// Adds to `new` those of the calls round a position that it lacks, the outermost first.
fn copy_position(
    at: Position,
    old: &InlinedCalls,
    renamed: &mut [Option<InlinedCallId>],
    new: &mut InlinedCalls,
) -> Position {
    let Some(id) = at.inlined else { return at };
    if renamed[id.index()].is_none() {
        let call = InlinedCall { at: copy_position(old[id].at, old, renamed, new), ..old[id] };
        renamed[id.index()] = Some(new.push(call));
    }
    Position { inlined: renamed[id.index()], ..at }
}
