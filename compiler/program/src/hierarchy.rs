//! Restates what the type system knows of a program's classes in terms of symbols, for the optimiser and for lowering.

use std::collections::BTreeMap;

use cilc_import::{Context, Overlaps};
use cilc_ir::{Class, ClassSet, Hierarchy, OtherInstances, SymbolId, TypeSearch, TypeTest, World};
use cilc_items::{Code, DataItem, Helper, Item};
use cilc_lower::{Layout, Searchers};
use cilc_reach::{Reached, Receiver, Result};
use cilc_types::TypeId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::survey::Survey;

/// A declared type that allows more classes than this says too little to be worth keeping.
const MAX_DECLARED_CLASSES: usize = 64;

pub fn of(cx: &Context, reached: &Reached, survey: &Survey, overlaps: &Overlaps) -> Result<Hierarchy> {
    let world = match (reached.has_unknown_classes, reached.is_open) {
        (true, _) => World::Unknown,
        (false, true) => World::Open,
        (false, false) => World::Closed,
    };
    let (tested, declared) = (survey.tested.iter().copied(), &survey.declared | &survey.tested);
    let answers_of = |(selector, answers): &(SymbolId, Vec<(Receiver, SymbolId)>)| {
        let mut answers: Vec<_> =
            answers.iter().map(|&(receiver, target)| (cx.symbol(receiver.table()), target)).collect();
        answers.sort_unstable();
        (*selector, answers)
    };
    let targets_of = |(&ty, targets): (&TypeId, &Vec<SymbolId>)| {
        let mut targets = targets.clone();
        targets.sort_unstable();
        targets.dedup();
        (symbol(cx, ty), targets)
    };
    let dynamic = cx.types.corelib_type("System.Runtime.InteropServices.IDynamicInterfaceCastable")?;
    let has_dynamic_casts = !reached.receivers_of(cx.types, dynamic).is_empty();
    Ok(Hierarchy {
        world,
        classes: classes(cx, reached),
        selectors: reached.answers.iter().map(answers_of).collect(),
        type_tests: tested
            .filter_map(|id| Some((id, type_test(cx, reached, type_of(cx, id)?, has_dynamic_casts))))
            .collect(),
        declared: if world == World::Unknown {
            BTreeMap::new()
        } else {
            declared_classes(cx, reached, &declared, overlaps)
        },
        delegates: reached.delegate_targets.iter().map(targets_of).collect(),
        casts: BTreeMap::new(),
    })
}

pub fn lay_out(cx: &Context, reached: &Reached, hierarchy: &Hierarchy) -> Result<Layout> {
    let searcher = |search| Result::Ok(cx.symbol(Code::Method(cx.helper(Helper::searcher(search))?)));
    let searchers = Searchers {
        parents: searcher(TypeSearch::Parents)?,
        interfaces: searcher(TypeSearch::Interfaces)?,
        rules: searcher(TypeSearch::Rules)?,
        cast: searcher(TypeSearch::Cast)?,
    };
    let ask_runtime = reached.symbol(cx, Item::External(cilc_abi::open::DISPATCH.into()));
    Ok(Layout::new(hierarchy, searchers, ask_runtime, |id| cx.name(id)))
}

fn symbol(cx: &Context, ty: TypeId) -> SymbolId {
    cx.symbol(DataItem::Type(ty))
}

fn type_of(cx: &Context, symbol: SymbolId) -> Option<TypeId> {
    if let Item::Data(DataItem::Type(ty)) = cx.item(symbol) { Some(ty) } else { None }
}

fn constructed<'a>(reached: &'a Reached) -> impl Iterator<Item = TypeId> + 'a {
    reached.types.iter().copied().filter(|&ty| reached.is_constructed(ty))
}

fn classes(cx: &Context, reached: &Reached) -> BTreeMap<SymbolId, Class> {
    let describe = |ty| {
        let parent = cx.types.base(ty).map(|base| symbol(cx, base));
        (symbol(cx, ty), Class { parent, has_unseen_stores: cx.is_platform(cx.types.type_assembly(ty)) })
    };
    constructed(reached)
        .flat_map(|ty| cx.types.ancestors(ty))
        .collect::<FxHashSet<_>>()
        .into_iter()
        .map(describe)
        .collect()
}

fn type_test(cx: &Context, reached: &Reached, target: TypeId, has_dynamic_casts: bool) -> TypeTest {
    let types = cx.types;
    let (mut passing, mut others) = (Vec::new(), OtherInstances::None);
    for &receiver in reached.receivers_of(types, if types.is_array(target) { types.known().array } else { target }) {
        match receiver {
            Receiver::Type(ty) => passing.extend(types.can_cast(ty, target).then(|| symbol(cx, ty))),
            Receiver::ArrayTemplate { .. } => others = OtherInstances::NewArrays,
        }
    }
    passing.sort_unstable();
    passing.dedup();
    TypeTest {
        passing,
        others: if has_dynamic_casts && types.is_interface(target) { OtherInstances::Dynamic } else { others },
    }
}

fn declared_classes(
    cx: &Context,
    reached: &Reached,
    wanted: &FxHashSet<SymbolId>,
    overlaps: &Overlaps,
) -> BTreeMap<SymbolId, ClassSet> {
    let types = cx.types;
    let mut instances: FxHashMap<TypeId, Vec<SymbolId>> =
        wanted.iter().filter_map(|&id| Some((type_of(cx, id)?, Vec::new()))).collect();
    for class in constructed(reached) {
        for supertype in types.ancestors(class).chain(types.interfaces(class).iter().copied()) {
            instances.get_mut(&supertype).into_iter().for_each(|classes| classes.push(symbol(cx, class)));
        }
    }
    // What is viewed as a class can be passed on as any of its base classes.
    let viewed: Option<FxHashSet<TypeId>> =
        overlaps.viewed_types().map(|viewed| viewed.flat_map(|ty| types.ancestors(ty)).collect());
    let is_proof = |ty| {
        is_enforced(cx, ty)
            && viewed.as_ref().is_some_and(|viewed| !viewed.contains(&ty))
            && (!reached.is_open || types.is_sealed(ty))
    };
    let few = instances.into_iter().filter(|(_, classes)| (1..=MAX_DECLARED_CLASSES).contains(&classes.len()));
    few.map(|(ty, classes)| (symbol(cx, ty), ClassSet::new(classes, is_proof(ty)))).collect()
}

/// Whether only a type's own subclasses can be used as it. Arrays and delegates have variance, the runtime boxes structs
/// that no code does, and valid CIL may take any object for an interface.
fn is_enforced(cx: &Context, ty: TypeId) -> bool {
    let (types, known) = (cx.types, cx.types.known());
    let is_root =
        [TypeId::OBJECT, known.array].contains(&ty) || types.ancestors(ty).any(|class| class == known.value_type);
    !(is_root || types.is_interface(ty) || types.is_array(ty) || types.is_delegate(ty))
}
