//! Class propagation: which exact classes a reference can have.
//!
//! `constraints` and `solver` follow references through the parameters, results, fields and statics of the whole
//! program, once, and leave the answers as annotations. `local` then answers for any value of a function, however that
//! has been changed by inlining.

mod constraints;
mod local;
mod solver;

use cilc_ir::{Annotation, ClassSet, EntityRef, Function, Program, SymbolId, World};
use rustc_hash::FxHashMap;

use self::constraints::{Constraints, Nodes};
pub use self::local::classes_of;
use self::solver::Solution;
use crate::Functions;

/// A reference that can have more classes than this is taken to have any.
const MAX_CLASSES: usize = 8;

pub struct Inferred {
    nodes: Nodes,
    solution: Solution,
}

/// `helpers` may be called with anything.
pub fn infer(program: &Program, functions: &Functions, helpers: &[SymbolId]) -> Inferred {
    if program.hierarchy.world == World::Unknown {
        return Inferred { nodes: Nodes::default(), solution: Solution::default() };
    }
    let (nodes, system) = Constraints::collect(program, functions, helpers);
    Inferred { nodes, solution: system.solve() }
}

impl Inferred {
    /// Replaces what the importer said of references by what has been inferred.
    pub fn annotate(&self, id: SymbolId, function: &mut Function) {
        function.annotations.retain(|_, about| !matches!(about, Annotation::Declared(_) | Annotation::FieldOf(_)));
        let params = function.values.keys().take(function.signature.params.len());
        let brings_in = |inst: &&cilc_ir::Inst| matches!(inst.op, cilc_ir::Op::Load(..) | cilc_ir::Op::Call(_));
        let results = function.insts().filter(brings_in).flat_map(|inst| inst.results.iter().copied());
        let inferred = params.chain(results).filter_map(|value| {
            let set = self.solution.classes(self.nodes.of_value(id, value.index())?)?;
            Some((value, Annotation::Classes(set.clone())))
        });
        let inferred: Vec<_> = inferred.collect();
        function.annotations.extend(inferred);
    }

    /// For each function, the classes of its first result.
    pub fn results(&self) -> FxHashMap<SymbolId, ClassSet> {
        self.nodes.results().filter_map(|(id, node)| Some((id, self.solution.classes(node)?.clone()))).collect()
    }
}
