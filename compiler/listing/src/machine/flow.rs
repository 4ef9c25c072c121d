//! Basic blocks, what each is for, and the loops that they form.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{FlowControl, Mnemonic};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::{Inst, Target};
use crate::model::BlockRole;

pub struct Block {
    pub insts: Range<usize>,
    pub successors: Vec<usize>,
    pub falls_through: bool,
    /// Ends with a jump to an address that no table of this function holds.
    pub makes_indirect_tail_call: bool,
    /// Set if something other than the block before leads here. Numbers rise with addresses.
    pub label: Option<usize>,
    pub role: BlockRole,
    /// The innermost loop that it is in.
    pub in_loop: Option<usize>,
}

pub struct Loop {
    pub header: usize,
    pub blocks: Vec<usize>,
    /// 1 for an outermost loop.
    pub depth: usize,
    pub is_innermost: bool,
}

impl Block {
    pub fn name(&self) -> Option<String> {
        self.label.map(|number| format!("L{number}"))
    }
}

pub fn blocks(insts: &[Inst], never_returns: impl Fn(&Inst) -> bool) -> Vec<Block> {
    let index_of = |offset: u32| insts.binary_search_by_key(&offset, Inst::offset).ok();
    let tables: Vec<usize> = insts.iter().flat_map(jump_table).filter_map(|&offset| index_of(offset)).collect();
    let jumped_to: BTreeSet<usize> =
        insts.iter().filter_map(|inst| index_of(inst.jump_target()?)).chain(tables.iter().copied()).collect();
    let continues = |inst: &Inst| match inst.x86.flow_control() {
        FlowControl::Next | FlowControl::ConditionalBranch | FlowControl::IndirectCall => true,
        FlowControl::Call => !never_returns(inst),
        _ => false,
    };
    let ends_block = |&index: &usize| !continues(&insts[index]) || insts[index].jump_target().is_some();
    let after_ends = (0..insts.len()).filter(ends_block).map(|index| index + 1);
    let bounds: BTreeSet<usize> = after_ends.chain(jumped_to.iter().copied()).chain([0, insts.len()]).collect();
    let bounds = Vec::from_iter(bounds);
    let block_at = |index: usize| bounds.partition_point(|&start| start < index);

    let mut blocks = Vec::new();
    let mut leaves = Vec::new();
    for range in bounds.windows(2).map(|pair| pair[0]..pair[1]) {
        let last = &insts[range.end - 1];
        let falls_through = continues(last) && range.end < insts.len();
        let mut targets = Vec::from_iter(last.jump_target().and_then(index_of));
        targets.extend(falls_through.then_some(range.end));
        let is_indirect = last.x86.is_jmp_near_indirect() && last.callee().is_none();
        // A table's address is usually loaded just before the jump, but may have been hoisted out of a loop.
        let follows_table = is_indirect && range.len() > 1 && insts[range.end - 2].x86.mnemonic() == Mnemonic::Add;
        if follows_table {
            match insts[range.clone()].iter().map(jump_table).rfind(|table| !table.is_empty()) {
                Some(table) => targets.extend(table.iter().filter_map(|&offset| index_of(offset))),
                None => targets.extend(&tables),
            }
        }
        let makes_indirect_tail_call = is_indirect && targets.is_empty();
        let is_tail_call = last.callee().is_some() && !last.x86.is_call_near() && !never_returns(last);
        leaves.push(last.x86.flow_control() == FlowControl::Return || is_tail_call || makes_indirect_tail_call);
        blocks.push(Block {
            label: jumped_to.contains(&range.start).then_some(0),
            insts: range,
            successors: targets.into_iter().map(block_at).collect(),
            falls_through,
            makes_indirect_tail_call,
            role: BlockRole::Handler,
            in_loop: None,
        });
    }
    assign_roles(&mut blocks, &leaves);
    assign_labels(&mut blocks, insts);
    blocks
}

fn jump_table<'a>(inst: &'a Inst) -> &'a [u32] {
    match inst.reference.as_ref().map(|reference| &reference.target) {
        Some(Target::JumpTable(targets)) => targets,
        _ => &[],
    }
}

/// What the entry does not reach is a handler. What can neither leave nor loop throws, unless all of the function does.
fn assign_roles(blocks: &mut [Block], leaves: &[bool]) {
    let mut throws = vec![false; blocks.len()];
    loop {
        let mut changed = false;
        for (index, block) in blocks.iter().enumerate().rev() {
            if !throws[index] && !leaves[index] && block.successors.iter().all(|&next| throws[next]) {
                (throws[index], changed) = (true, true);
            }
        }
        if !changed {
            break;
        }
    }
    let mut pending = Vec::from_iter((!blocks.is_empty()).then_some(0));
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut blocks[index].role, BlockRole::Normal) == BlockRole::Handler {
            pending.extend(&blocks[index].successors);
        }
    }
    // A handler that goes on unwinding is still a handler, but a check inside one leads to a throw path.
    for (block, &throws) in blocks.iter_mut().zip(&throws).filter(|_| !throws[0]) {
        if throws && block.role == BlockRole::Normal {
            block.role = BlockRole::Throw;
        }
    }
}

/// A landing pad gets a label too, though only the unwinder jumps to it. Padding does not.
fn assign_labels(blocks: &mut [Block], insts: &[Inst]) {
    let (mut next, mut is_fallen_into) = (1, true);
    for block in blocks {
        let is_padding = insts[block.insts.clone()].iter().all(is_padding);
        if block.label.is_some() || !is_fallen_into && !is_padding {
            block.label = Some(next);
            next += 1;
        }
        is_fallen_into = block.falls_through;
    }
}

pub fn is_padding(inst: &Inst) -> bool {
    inst.x86.mnemonic() == Mnemonic::Nop
}

/// Each strongly connected part is a loop; cutting the edges to its header reveals the loops inside it.
pub fn loops(blocks: &mut [Block]) -> Vec<Loop> {
    let mut loops: Vec<Loop> = Vec::new();
    let mut pending: Vec<(Vec<usize>, Option<usize>)> = vec![((0..blocks.len()).collect(), None)];
    while let Some((region, outer)) = pending.pop() {
        let outer_header = outer.map(|outer| loops[outer].header);
        let edges = region.iter().flat_map(|&from| blocks[from].successors.iter().map(move |&to| (from, to)));
        let inside = edges.filter(|&(_, to)| Some(to) != outer_header && region.binary_search(&to).is_ok());
        let graph = DiGraphMap::<usize, ()>::from_edges(inside);
        for mut part in kosaraju_scc(&graph) {
            if part.len() == 1 && !graph.contains_edge(part[0], part[0]) {
                continue;
            }
            part.sort_unstable();
            let header = header_of(&part, blocks);
            part.iter().for_each(|&block| blocks[block].in_loop = Some(loops.len()));
            let depth = outer.map_or(1, |outer| {
                loops[outer].is_innermost = false;
                loops[outer].depth + 1
            });
            pending.push((part.clone(), Some(loops.len())));
            loops.push(Loop { header, blocks: part, depth, is_innermost: true });
        }
    }
    loops
}

/// The first block that is entered from outside, by normal flow if any is.
fn header_of(part: &[usize], blocks: &[Block]) -> usize {
    let contains = |block: &usize| part.binary_search(block).is_ok();
    let outside = blocks.iter().enumerate().filter(|(index, _)| !contains(index));
    let entries = outside.flat_map(|(_, from)| from.successors.iter().map(|&to| (from.role == BlockRole::Handler, to)));
    let function_entry = Some((false, 0));
    entries.chain(function_entry).filter(|(_, to)| contains(to)).min().map_or(part[0], |(_, header)| header)
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use super::*;

    /// Every call in these tests throws.
    fn analyze(bytes: &[u8]) -> (Vec<Block>, Vec<Loop>) {
        let decoded = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter();
        let insts: Vec<_> = decoded.map(|x86| Inst { x86, reference: None, origin: &[] }).collect();
        let mut blocks = blocks(&insts, |_| true);
        let loops = loops(&mut blocks);
        (blocks, loops)
    }

    #[test]
    fn nested_loops_have_their_own_headers() {
        // L1: inc eax; L2: dec ecx; jne L2; dec edx; jne L1; ret
        let (blocks, loops) = analyze(&[0xff, 0xc0, 0xff, 0xc9, 0x75, 0xfc, 0xff, 0xca, 0x75, 0xf6, 0xc3]);
        let found: Vec<_> =
            loops.iter().map(|each| (blocks[each.header].label, each.depth, each.is_innermost)).collect();
        assert_eq!(found, [(Some(1), 1, false), (Some(2), 2, true)]);
    }

    #[test]
    fn throw_paths_and_landing_pads_are_told_apart() {
        // je L1; ret; L1: call; L2: ret
        let (blocks, _) = analyze(&[0x74, 1, 0xc3, 0xe8, 0, 0, 0, 0, 0xc3]);
        let found: Vec<_> = blocks.iter().map(|block| (block.role, block.label)).collect();
        use BlockRole::*;
        assert_eq!(found, [(Normal, None), (Normal, None), (Throw, Some(1)), (Handler, Some(2))]);
    }
}
