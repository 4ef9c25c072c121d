//! Reads all of a program's code once, for the later steps. It is far larger than the processor's caches, so a second
//! reading would cost as much again.

use cilc_import::Overlaps;
use cilc_ir::{Annotation, Function, Op, SecondaryMap, Signature, SymbolId};
use cilc_reach::Functions;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aliasing;

#[derive(Default)]
pub struct Survey {
    /// The types that objects are tested for.
    pub tested: FxHashSet<SymbolId>,
    /// Those that references are declared with.
    pub declared: FxHashSet<SymbolId>,
    /// The classes that declare the fields which are used.
    pub owners: FxHashSet<SymbolId>,
    /// All that the code needs.
    pub mentioned: FxHashSet<SymbolId>,
    /// From the first call of each symbol that is not one of the functions, with no promises.
    pub signatures: FxHashMap<SymbolId, Signature>,
    pub has_tail_call_on_stack: bool,
}

impl Survey {
    /// Also [widens](aliasing::widen_regions) each function's regions.
    pub fn take(functions: &mut Functions, overlaps: &Overlaps) -> Survey {
        let is_present = SecondaryMap::from_iter(functions.iter().map(|(id, function)| (id, function.is_some())));
        let visit = |mut survey: Survey, function: &mut Box<Function>| {
            aliasing::widen_regions(overlaps, function);
            survey.add(function, &is_present);
            survey
        };
        let all = Vec::from_iter(functions.values_mut().flatten());
        all.into_par_iter().fold(Survey::default, visit).reduce(Survey::default, Survey::followed_by)
    }

    fn add(&mut self, function: &Function, is_present: &SecondaryMap<SymbolId, bool>) {
        for inst in function.insts() {
            match inst.op {
                Op::IsInstance { tested, .. } => _ = self.tested.insert(tested),
                Op::Dispatch { receiver, .. } => self.declared.extend(receiver),
                Op::Call(ref call) if let Some(callee) = call.callee.as_symbol().filter(|&it| !is_present[it]) => {
                    let own = || call.signature.clone();
                    let plain = || Signature { never_throws: false, never_returns: false, pure: false, ..own() };
                    self.signatures.entry(callee).or_insert_with(plain);
                }
                _ => {}
            }
        }
        for annotation in function.annotations.values() {
            match *annotation {
                Annotation::Declared(ty) => _ = self.declared.insert(ty),
                Annotation::FieldOf(class) => _ = self.owners.insert(class),
                _ => {}
            }
        }
        function.for_each_symbol(&mut |used| _ = self.mentioned.insert(used));
        self.has_tail_call_on_stack |= function.has_tail_call_on_stack();
    }

    fn followed_by(mut self, later: Survey) -> Survey {
        self.tested.extend(later.tested);
        self.declared.extend(later.declared);
        self.owners.extend(later.owners);
        self.mentioned.extend(later.mentioned);
        later.signatures.into_iter().for_each(|(callee, it)| _ = self.signatures.entry(callee).or_insert(it));
        self.has_tail_call_on_stack |= later.has_tail_call_on_stack;
        self
    }
}
