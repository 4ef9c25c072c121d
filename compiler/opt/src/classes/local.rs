//! The classes of one value, from the allocations, data and annotations that merge into it.

use cilc_ir::{Annotation, ClassSet, Function, Operand, SymbolId};
use smallvec::SmallVec;

use super::MAX_CLASSES;
use crate::facts::Facts;
use crate::sources::{MAX_MERGED_VALUES, Source, Sources};

/// `None` if the reference can have any class, or is always null. `resolve` gives what has replaced an operand that
/// `sources` still names.
pub fn classes_of(
    reference: Operand,
    function: &Function,
    sources: &Sources,
    facts: &Facts,
    resolve: impl Fn(Operand) -> Operand,
) -> Option<ClassSet> {
    let (mut classes, mut is_proof) = (SmallVec::<[SymbolId; MAX_CLASSES]>::new(), true);
    // Each origin comes with the last type test that it has to pass.
    let (mut origins, mut next) = (SmallVec::<[_; 8]>::from_slice(&[(reference, None)]), 0);
    while let Some(&(operand, test)) = origins.get(next) {
        next += 1;
        let mut follow = |earlier: &[Operand], test: Option<SymbolId>| {
            for origin in earlier.iter().map(|&operand| (resolve(operand), test)) {
                if !origins.contains(&origin) {
                    origins.push(origin);
                }
            }
            (origins.len() <= MAX_MERGED_VALUES).then_some(())
        };
        let may_pass = |&class: &SymbolId| test.is_none_or(|tested| facts.passes(class, tested) != Some(false));
        match (operand, sources.get(operand)) {
            (Operand::NULL, _) => {}
            (Operand::Symbol(object), _) => classes.extend(Some(facts.class_of_data(object)?).filter(may_pass)),
            (_, Source::Allocation { class, .. }) => classes.extend(Some(class.as_symbol()?).filter(may_pass)),
            (_, Source::Merge(_)) => follow(sources.arguments(operand), test)?,
            (_, Source::Select { if_true, if_false }) => follow(&[if_true, if_false], test)?,
            (_, Source::IsInstance { object, tested }) => follow(&[object], Some(tested))?,
            (_, source) => {
                let set = known_classes(operand, source, function, facts)?;
                classes.extend(set.classes.iter().copied().filter(may_pass));
                is_proof &= set.is_proof;
            }
        }
    }
    Some(ClassSet::new(classes, is_proof)).filter(|set| (1..=MAX_CLASSES).contains(&set.classes.len()))
}

/// What the whole program says of a value that comes from outside the function.
fn known_classes<'a>(
    operand: Operand,
    source: Source,
    function: &'a Function,
    facts: &'a Facts,
) -> Option<&'a ClassSet> {
    // A call that has become direct since may have fewer results than its annotation allows.
    let of_callee = if let Source::Call(callee) = source { facts.result(callee) } else { None };
    let annotated = if let Some(Annotation::Classes(set)) = function.annotation(operand) { Some(set) } else { None };
    of_callee.into_iter().chain(annotated).min_by_key(|set| (!set.is_proof, set.classes.len()))
}
