//! Makes type tests take constant time, from the types that the program constructs.
//!
//! A test that few types pass compares with each. Any other gets a position in the dispatch tables, where the types
//! that pass hold the method table of the target. So does every test in an open program, where the other
//! types that may pass are those with no table.

use cilc_import::Context;
use cilc_ir::{Call, Function, Op, Operand, Param, SymbolId, Ty};
use cilc_items::{Code, DataItem, Helper, Item};
use cilc_types::TypeId;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::reach::{Reached, Receiver};

/// The helpers that the importer calls with a method table and an object.
const GENERAL: [Helper; 3] = [Helper::IsInstanceOfClass, Helper::IsInstanceOfInterface, Helper::IsInstanceOfAny];
/// Those that replace them, which reachability has to keep.
pub const SPECIALIZED: [Helper; 2] = [Helper::IsInstanceOfEither, Helper::IsInstanceByTable];

pub struct TypeTests {
    general: Vec<SymbolId>,
    either: SymbolId,
    by_table: SymbolId,
    /// The method tables of the types that pass each test, if there are at most two.
    few: FxHashMap<SymbolId, [Operand; 2]>,
    /// The other targets, in the order found, and who passes.
    pub many: Vec<(SymbolId, Vec<Receiver>)>,
}

impl TypeTests {
    pub fn new(cx: &Context, reached: &Reached) -> Result<TypeTests> {
        let helper = |helper| Result::Ok(cx.symbol(Code::Method(cx.helper(helper)?)));
        let general = GENERAL.into_iter().map(helper).collect::<Result<_>>()?;
        let (either, by_table) = (helper(SPECIALIZED[0])?, helper(SPECIALIZED[1])?);
        let mut tests = TypeTests { general, either, by_table, few: FxHashMap::default(), many: Vec::new() };

        let insts = reached
            .functions
            .values()
            .flatten()
            .flat_map(|function| function.blocks.values())
            .flat_map(|block| &block.insts);
        let mut targets: Vec<SymbolId> =
            insts.filter_map(|inst| if let Op::Call(call) = &inst.op { tests.target_of(call) } else { None }).collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let Item::Data(DataItem::Type(ty)) = cx.item(target) else { continue };
            let Some(mut passing) = passing_types(cx, reached, ty) else { continue };
            let table =
                |ty: Option<&TypeId>| ty.map_or(Operand::NULL, |&ty| Operand::Symbol(cx.symbol(DataItem::Type(ty))));
            if passing.len() <= 2 && !cx.options.world.is_open() {
                // Unlike the order of discovery, that of names survives an edit.
                passing.sort_by_key(|&ty| cx.types.type_symbol(ty));
                tests.few.insert(target, [table(passing.first()), table(passing.last())]);
            } else {
                tests.many.push((target, passing.into_iter().map(Receiver::Type).collect()));
            }
        }
        Ok(tests)
    }

    fn target_of(&self, call: &Call) -> Option<SymbolId> {
        match (call.callee, &call.args[..]) {
            (Operand::Symbol(callee), &[Operand::Symbol(target), _]) if self.general.contains(&callee) => Some(target),
            _ => None,
        }
    }

    pub fn rewrite(&self, function: &mut Function, positions: &FxHashMap<SymbolId, u32>) {
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            let Op::Call(call) = &mut inst.op else { continue };
            let Some(target) = self.target_of(call) else { continue };
            let (callee, first, last, ty) = match (self.few.get(&target), positions.get(&target)) {
                (Some(&[first, last]), _) => (self.either, first, last, Ty::Ptr),
                (_, Some(&position)) => (self.by_table, call.args[0], Operand::i32(position as i32), Ty::I32),
                _ => continue,
            };
            (call.callee, call.args[0]) = (Operand::Symbol(callee), first);
            call.args.push(last);
            call.signature.params.push(Param::plain(ty));
        }
    }
}

/// The constructed types that can be cast to `target`. `None` if objects can pass in ways that only run time knows.
fn passing_types(cx: &Context, reached: &Reached, target: TypeId) -> Option<Vec<TypeId>> {
    let types = cx.types;
    let dynamic = types.corelib_type("System.Runtime.InteropServices.IDynamicInterfaceCastable").ok()?;
    if types.is_interface(target) && !reached.receivers_of(types, dynamic).is_empty() {
        return None;
    }
    let candidates = reached.receivers_of(types, if types.is_array(target) { types.known().array } else { target });
    let known = |receiver: &Receiver| if let Receiver::Type(ty) = *receiver { Some(ty) } else { None };
    let candidates: Vec<TypeId> = candidates.iter().map(known).collect::<Option<_>>()?;
    Some(candidates.into_iter().filter(|&ty| types.can_cast(ty, target)).collect())
}
