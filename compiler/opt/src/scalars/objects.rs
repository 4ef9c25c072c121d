//! Treats a local object as a struct: each name of its [web](super::webs) gets a slot, and a jump copies between them.
//!
//! So an object may merge with others, and be replaced as a loop goes round. A null is an object whose type word is
//! zero. Splitting and promotion then take the slots apart.

use cilc_ir::{
    Access, Builder, ControlFlow, Function, Inst, Op, Operand, Operands, Replacements, Retention, SecondaryMap, SlotId,
    Terminator, Ty, ValueId,
};
use rustc_hash::FxHashMap;

use super::sharing::may_be_copied;
use super::webs::{Web, local_webs};
use crate::escape::{MAX_FRAME_BYTES, initialize_in_frame, size_in_frame};
use crate::inline::frame_size;
use crate::sources::Sources;

struct Rewriter<'a> {
    sources: &'a Sources,
    /// The slot of each name, and the position of its web.
    homes: SecondaryMap<ValueId, Option<(SlotId, usize)>>,
    /// For each web, the slots that hold it.
    holders: Vec<Vec<SlotId>>,
    /// For each of those slots, the ones that hold what the web refers to in its stead.
    heirs: FxHashMap<SlotId, Vec<SlotId>>,
}

/// Says whether any allocation went.
pub fn run(function: &mut Function) -> bool {
    if !function.insts().any(|inst| size_in_frame(&inst.op).is_some()) {
        return false;
    }
    let sources = Sources::of(function);
    let webs = choose(function, local_webs(function, &sources));
    if webs.is_empty() {
        return false;
    }
    let mut rewriter = Rewriter::new(function, &sources, &webs);
    function.expand(|builder, _, inst| rewriter.rewrite(builder, inst));
    rewriter.end_holds_and_copy(function);
    let mut replacements = Replacements::default();
    for (name, home) in rewriter.homes.iter() {
        home.inspect(|&(slot, _)| replacements.set(name, Operand::Slot(slot)));
    }
    function.replace_values(&replacements);
    // This drops the parameters, whose arguments would expose the slots.
    function.simplify();
    true
}

fn choose(function: &Function, mut webs: Vec<Web>) -> Vec<Web> {
    let flow = std::cell::LazyCell::new(|| ControlFlow::of(function));
    let mut room = MAX_FRAME_BYTES.saturating_sub(frame_size(function));
    webs.retain(|web| match (web.names.len(), web.is_indexed) {
        (1, false) => true,
        (1, true) => room.checked_sub(web.size).inspect(|&left| room = left).is_some(),
        (_, false) => may_be_copied(web, function, &flow),
        (_, true) => false,
    });
    webs
}

impl<'a> Rewriter<'a> {
    fn new(function: &mut Function, sources: &'a Sources, webs: &[Web]) -> Rewriter<'a> {
        let mut homes = SecondaryMap::new();
        for (position, web) in webs.iter().enumerate() {
            let slot = cilc_ir::Slot { size: web.size, align: 8, scalar: None, variable: None, retention: None };
            web.names.iter().for_each(|name| homes[name.value] = Some((function.slots.push(slot), position)));
        }
        let mut rewriter =
            Rewriter { sources, homes, holders: vec![Vec::new(); webs.len()], heirs: FxHashMap::default() };
        for inst in function.insts() {
            if let Op::Store { address: Operand::Slot(holder), value, .. } = inst.op
                && let Some((_, web)) = rewriter.home(value)
            {
                rewriter.holders[web].push(holder);
            }
        }
        rewriter
    }

    fn home(&self, address: Operand) -> Option<(SlotId, usize)> {
        self.homes[self.sources.address(address).root.as_value()?]
    }

    fn rewrite(&mut self, builder: &mut Builder, inst: &Inst) -> Option<Operands> {
        let result = inst.results.first().map(|&result| Operand::Value(result));
        let replacement = match inst.op {
            Op::NewObject { .. } | Op::NewArray { .. } => {
                initialize_in_frame(builder, &inst.op, self.home(result?)?.0);
                // The name itself is replaced last, since jumps are told apart by it.
                return Some(Operands::new());
            }
            Op::Load(address, _) if self.home(address).is_some() => {
                builder.load(builder.type_of(result?), address, Access::ANY)
            }
            Op::Compare(predicate, object, Operand::NULL) if self.home(object).is_some() => {
                let class = builder.load(Ty::Ptr, object, Access::ANY);
                builder.compare(predicate, class, Operand::NULL)
            }
            Op::Store { address, value, access } => return self.rewrite_store(builder, address, value, access),
            _ => return None,
        };
        Some([replacement][..].into())
    }

    fn rewrite_store(
        &mut self,
        builder: &mut Builder,
        address: Operand,
        value: Operand,
        access: Access,
    ) -> Option<Operands> {
        if self.home(value).is_some() {
            // This is a hold, which still lets go of the object that it had before. The name marks it until then.
            return None;
        }
        let (_, web) = self.home(address)?;
        builder.store(address, value, Access::ANY);
        // Each holder has an heir of its own, since one may let go while another still holds the object.
        for &holder in self.holders[web].iter().filter(|_| access.reference && value.as_value().is_some()) {
            let heir = builder.retaining_slot(Retention::Hold);
            builder.store(Operand::Slot(heir), value, Access::ANY);
            self.heirs.entry(holder).or_default().push(heir);
        }
        Some(Operands::new())
    }

    fn end_holds_and_copy(&self, function: &mut Function) {
        function.expand(|builder, _, inst| {
            let Op::Store { address: holder @ Operand::Slot(slot), value, .. } = inst.op else { return None };
            let heirs = self.heirs.get(&slot).filter(|_| value == Operand::NULL);
            heirs
                .into_iter()
                .flatten()
                .for_each(|&heir| builder.store(Operand::Slot(heir), Operand::NULL, Access::ANY));
            self.home(value)?;
            builder.store(holder, Operand::NULL, Access::ANY);
            Some(Operands::new())
        });
        for id in function.blocks.keys() {
            let Terminator::Jump(target, args) = &function.blocks[id].terminator else { continue };
            let passed = function.blocks[*target].params.iter().zip(args);
            let moves: Vec<_> =
                passed.filter_map(|(&param, &arg)| Some((self.homes[param]?.0, self.home(arg)))).collect();
            let moves: Vec<_> = moves.into_iter().map(|(to, from)| (to, from.map(|(slot, _)| slot))).collect();
            copy_in_parallel(function, id, &moves);
        }
    }
}

/// At the end of a block, copies to each slot from another, or clears it. A source may be among the targets.
fn copy_in_parallel(function: &mut Function, block: cilc_ir::BlockId, moves: &[(SlotId, Option<SlotId>)]) {
    let (mut saves, mut writes) = (Vec::new(), Vec::new());
    for &(to, from) in moves {
        let size = Operand::i64(function.slots[to].size.into());
        let copy = |to, from| Op::Copy { to: Operand::Slot(to), from: Operand::Slot(from), size, overlapping: false };
        writes.push(match from {
            None => Op::Fill { to: Operand::Slot(to), byte: Operand::int(Ty::I8, 0), size },
            Some(from) if moves.iter().any(|&(target, _)| target == from) => {
                let saved = function.slots.push(function.slots[from]);
                saves.push(copy(saved, from));
                copy(to, saved)
            }
            Some(from) => copy(to, from),
        });
    }
    let block = &mut function.blocks[block];
    let at = block.terminator_at;
    block.insts.extend(saves.into_iter().chain(writes).map(|op| Inst { op, results: Default::default(), at }));
}
