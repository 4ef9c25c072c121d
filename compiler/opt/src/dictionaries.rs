//! Shares one body among the instantiations of a generic method that are not hot.
//!
//! Those over reference types mostly differ only in the method tables, statics, callees and dispatch positions that they
//! name. The shared body takes one more argument, a *dictionary* of these, and each instantiation becomes a jump that
//! passes its own. This works on low IR and knows nothing of types, so the shared body does what each of them did.

use cilc_ir::{
    Access, BlockId, Builder, Data, Definition, EntityRef, Function, Inst, InstIndex, Likely, Op, Operand, Param,
    Pointer, Predicate, Program, Region, SecondaryMap, Signature, Storage, SymbolId, Terminator, Tier, Ty,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::identical::{Frames, jump_to, namesakes};

// In IR instructions.
const JUMP_COST: usize = 6;
const ENTRY_COST: usize = 2;

const ENTRY_SIZE: u32 = 8;

/// Instantiations that have one shape, each with the operands that the shape leaves open.
struct Family {
    members: Vec<(SymbolId, Vec<Operand>)>,
}

/// A family's shared body, and the dictionary of each member.
struct Sharing {
    body: Function,
    dictionaries: Vec<(SymbolId, Data)>,
}

/// Gives the number of bodies that the program has fewer.
pub fn share_generics(program: &mut Program) -> usize {
    let of_namesakes = |namesakes: Vec<SymbolId>| {
        Vec::from_iter(families(program, namesakes).filter_map(|family| family.share(program)))
    };
    let sharings: Vec<Sharing> = namesakes(program).into_par_iter().flat_map_iter(of_namesakes).collect();
    let (mut body_of, mut saved) = (SecondaryMap::<SymbolId, Option<SymbolId>>::new(), 0);
    for Sharing { body, dictionaries } in sharings {
        let signature = body.signature.clone();
        let body = add_beside(program, dictionaries[0].0, "shared", Definition::Function(Box::new(body)));
        saved += dictionaries.len() - 1;
        for (member, dictionary) in dictionaries {
            let dictionary = add_beside(program, member, "dictionary", Definition::Data(dictionary));
            let Definition::Function(function) = &mut program.symbols[member].definition else { continue };
            **function = jump_to(body, &signature, Some(dictionary), function);
            body_of[member] = Some(body);
        }
    }
    // A jump has no frame, so the calls that were inlined take theirs from the body.
    let inlined_calls = program.functions_mut().flat_map(|(_, function)| function.inlined_calls.values_mut());
    inlined_calls.for_each(|call| call.callee = body_of[call.callee].unwrap_or(call.callee));
    cilc_ir::debug_verify(program, "sharing");
    saved
}

fn add_beside(program: &mut Program, model: SymbolId, suffix: &str, definition: Definition) -> SymbolId {
    program.symbols.push(program.symbols[model].derive(suffix, definition))
}

fn families(program: &Program, mut namesakes: Vec<SymbolId>) -> impl Iterator<Item = Family> {
    // The last name leads, for the reason that it survives among duplicates.
    namesakes.sort_by_key(|&id| std::cmp::Reverse(&program.symbols[id].name));
    let (mut by_shape, mut frames) = (FxHashMap::<Function, Vec<_>>::default(), Frames::new(program));
    let sharers = namesakes.into_iter().filter_map(|id| Some((id, program.function(id).filter(|it| can_share(it))?)));
    let sharers = Vec::from_iter(sharers);
    // Most have no like, and their measures show that without a copy.
    let measures = |function: &Function| (function.values.len(), function.blocks.len(), function.inlined_calls.len());
    let mut counts = FxHashMap::<_, usize>::default();
    sharers.iter().for_each(|(_, function)| *counts.entry(measures(function)).or_default() += 1);
    for (id, function) in sharers.into_iter().filter(|(_, function)| counts[&measures(function)] > 1) {
        let (mut shape, mut operands) = (function.clone(), Vec::new());
        for_each_open_operand(program, &mut shape, &mut |_, operand| {
            let blank = if let Operand::Const(ty, _) = *operand { Operand::Const(ty, 0) } else { blank_symbol() };
            operands.push(std::mem::replace(operand, blank));
        });
        frames.unify(&mut shape);
        by_shape.entry(shape).or_default().push((id, operands));
    }
    by_shape.into_values().filter(|members| members.len() > 1).map(|members| Family { members })
}

fn blank_symbol() -> Operand {
    Operand::Symbol(SymbolId::new(0))
}

/// The dictionary must go in a register, or the jump would be a call.
fn can_share(function: &Function) -> bool {
    let mut signature = function.signature.clone();
    signature.params.push(Param::plain(Ty::Ptr));
    function.tier <= Tier::Warm
        && !signature.has_stack_arguments()
        && !function.blocks.values().any(|block| matches!(block.terminator, Terminator::TailCall(_)))
}

/// Visits each operand that could come from a dictionary. A terminator's index is one past its block's instructions.
fn for_each_open_operand(program: &Program, function: &mut Function, visit: &mut impl FnMut(InstIndex, &mut Operand)) {
    for (id, block) in function.blocks.iter_mut() {
        for (index, inst) in block.insts.iter_mut().enumerate() {
            for_each_open_in(program, &mut inst.op, &mut |operand| visit((id, index), operand));
        }
        let index = block.insts.len();
        block.terminator.for_each_operand_mut(&mut |operand| {
            if has_one_address(program, *operand) {
                visit((id, index), operand);
            }
        });
    }
}

fn for_each_open_in(program: &Program, op: &mut Op, visit: &mut impl FnMut(&mut Operand)) {
    op.for_each_operand_mut(&mut |operand| {
        if has_one_address(program, *operand) {
            visit(operand);
        }
    });
    match op {
        // A position in a dispatch table is an offset, and is tested against the table's length.
        Op::Offset { base: Operand::Value(_), index: number @ Operand::Const(..), .. }
        | Op::Compare(Predicate::GtUn, _, number @ Operand::Const(Ty::I32, _)) => visit(number),
        Op::EnsureInitialized { state, initializer } => {
            for id in [state, initializer] {
                let mut operand = Operand::Symbol(*id);
                visit(&mut operand);
                *id = operand.as_symbol().unwrap_or(*id);
            }
        }
        _ => {}
    }
}

/// The backend knows some of the runtime's symbols by name, so only the program's own count.
fn has_one_address(program: &Program, operand: Operand) -> bool {
    operand.as_symbol().is_some_and(|id| {
        program.symbols[id].is_emitted() && program.data(id).is_none_or(|data| data.storage != Storage::ThreadLocal)
    })
}

impl Family {
    /// Gives `None` if the jumps and dictionaries would cost more than the bodies.
    fn share(self, program: &Program) -> Option<Sharing> {
        let (leader, operands) = &self.members[0];
        // An entry of the dictionary is known by what each member has there.
        let (mut entries, mut indexes) = (Vec::<Vec<Operand>>::new(), FxHashMap::default());
        let entry_of = |place: usize| {
            let entry = Vec::from_iter(self.members.iter().map(|(_, operands)| operands[place]));
            entry.iter().any(|&operand| operand != entry[0]).then(|| {
                *indexes.entry(entry).or_insert_with_key(|entry| {
                    entries.push(entry.clone());
                    entries.len() as u32 - 1
                })
            })
        };
        let uses = Vec::from_iter((0..operands.len()).map(entry_of));

        let (function, count) = (program.function(*leader)?, self.members.len());
        let cost = count * (JUMP_COST + ENTRY_COST * entries.len()) + uses.iter().flatten().count();
        if cost >= (count - 1) * function.inst_count() {
            return None;
        }
        let dictionary = |member: usize| dictionary(entries.iter().map(|entry| entry[member]));
        let dictionaries = self.members.iter().enumerate().map(|(member, &(id, _))| (id, dictionary(member))).collect();
        Some(Sharing { body: shared_body(program, function.clone(), &uses), dictionaries })
    }
}

fn dictionary(entries: impl Iterator<Item = Operand>) -> Data {
    let mut data =
        Data { storage: Storage::Constant, align: ENTRY_SIZE, size: 0, bytes: Vec::new(), pointers: Vec::new() };
    for entry in entries {
        data.pointers.extend(entry.as_symbol().map(|target| Pointer { offset: data.size, target, addend: 0 }));
        data.bytes.extend(entry.as_unsigned().unwrap_or(0).to_le_bytes());
        data.size += ENTRY_SIZE;
    }
    data
}

/// `uses` has the entry for each open operand, or `None` where all members agree.
fn shared_body(program: &Program, mut function: Function, uses: &[Option<u32>]) -> Function {
    let (mut uses, mut uses_at) = (uses.iter().copied(), FxHashMap::<InstIndex, Vec<Option<u32>>>::default());
    for_each_open_operand(program, &mut function, &mut |at, _| uses_at.entry(at).or_default().extend(uses.next()));
    uses_at.retain(|_, uses| uses.iter().any(Option::is_some));
    let dictionary = function.add_param(Ty::Ptr);
    let look_up = |builder: &mut Builder, operand: &mut Operand, entry: Option<u32>| {
        if let Some(entry) = entry {
            let address = builder.field(dictionary, entry * ENTRY_SIZE);
            *operand = builder.load(builder.type_of(*operand), address, Access::of(Region::Constant));
        }
    };

    let mut builder = Builder::resume(function);
    for id in Vec::<BlockId>::from_iter(builder.function.blocks.keys()) {
        let block = &builder.function.blocks[id];
        let Some(uses) = uses_at.remove(&(id, block.insts.len())) else { continue };
        let (mut terminator, mut uses) = (block.terminator.clone(), uses.into_iter());
        builder.at = block.terminator_at;
        builder.switch_to(id);
        terminator.for_each_operand_mut(&mut |operand| {
            if has_one_address(program, *operand) {
                look_up(&mut builder, operand, uses.next().flatten());
            }
        });
        builder.function.blocks[id].terminator = terminator;
    }
    let mut function = builder.function;
    function.expand(|builder, at, Inst { op, results, .. }| {
        let (mut op, mut uses, mut operands) = (op.clone(), uses_at.remove(&at)?.into_iter(), Vec::new());
        for_each_open_in(program, &mut op, &mut |operand| {
            look_up(builder, operand, uses.next().flatten());
            operands.push(*operand);
        });
        if let Op::EnsureInitialized { .. } = op {
            ensure_initialized(builder, operands[0], operands[1]);
            return Some([][..].into());
        }
        let types = Vec::from_iter(results.iter().map(|&result| builder.function.values[result]));
        Some(builder.emit(op, &types))
    });
    function.compact();
    function
}

/// [`Op::EnsureInitialized`], for operands that are not symbols.
fn ensure_initialized(builder: &mut Builder, state: Operand, initializer: Operand) {
    let state = builder.load(Ty::I32, state, Access { shared: true, volatile: true, ..Access::ANY });
    let (is_done, [pending, rest]) = (builder.is_zero(state), [(); 2].map(|()| builder.sibling_block()));
    builder.branch(is_done, rest, pending, Some(Likely::True));
    builder.switch_to(pending);
    builder.call(initializer, Signature::default(), Vec::new());
    builder.jump(rest);
    builder.switch_to(rest);
}
