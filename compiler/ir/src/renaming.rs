//! Moves a function from one numbering of symbols to another.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Annotation, ClassSet, EntityRef, Function, Op, Operand, SymbolId};

/// Hashing is what visits all of a function.
struct Collector(Vec<SymbolId>);

impl Hasher for Collector {
    fn write(&mut self, _: &[u8]) {}

    fn write_i32(&mut self, symbol: i32) {
        self.0.push(SymbolId::new(symbol as usize));
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl Function {
    /// What [`Self::rename_symbols`] would replace, with repeats.
    pub fn named_symbols(&self) -> Vec<SymbolId> {
        let mut collector = Collector(Vec::new());
        self.hash(&mut collector);
        collector.0
    }

    /// Replaces every symbol that it names, whether or not its code needs that.
    pub fn rename_symbols(&mut self, mut rename: impl FnMut(SymbolId) -> SymbolId) {
        let mut visit = |id: &mut SymbolId| *id = rename(*id);
        self.inlined_calls.values_mut().for_each(|call| visit(&mut call.callee));
        self.for_each_operand_mut(|operand| {
            if let Operand::Symbol(id) = operand {
                visit(id);
            }
        });
        for block in self.blocks.values_mut() {
            block.catches.iter_mut().flatten().for_each(&mut visit);
            for inst in &mut block.insts {
                match &mut inst.op {
                    Op::Check { thrower: id, .. } | Op::IsInstance { tested: id, .. } => visit(id),
                    Op::EnsureInitialized { state, initializer } => {
                        [state, initializer].into_iter().for_each(&mut visit)
                    }
                    Op::Dispatch { selector, receiver, .. } => {
                        receiver.iter_mut().chain([selector]).for_each(&mut visit)
                    }
                    _ => {}
                }
            }
        }
        for annotation in self.annotations.values_mut() {
            match annotation {
                Annotation::Declared(id) | Annotation::FieldOf(id) | Annotation::DelegateCode(id) => visit(id),
                Annotation::Classes(set) => {
                    let mut classes = SmallVec::<[SymbolId; 8]>::from_slice(&set.classes);
                    classes.iter_mut().for_each(&mut visit);
                    // Many values share each set.
                    if *classes != *set.classes {
                        *set = ClassSet::new(classes, set.is_proof);
                    }
                }
                Annotation::Observed(observed) => {
                    Arc::make_mut(observed).targets.iter_mut().for_each(|(target, _)| visit(target))
                }
                Annotation::Fallback => {}
            }
        }
    }
}
