//! Class propagation: which exact classes a reference can have.
//!
//! `flows`, `constraints` and `solver` follow references through the parameters, results, fields and statics of the whole
//! program, once, and leave the answers as annotations. `local` then answers for any value of a function, however that
//! has been changed by inlining.

mod constraints;
mod flows;
mod local;
mod solver;

use cilc_ir::{Annotation, ClassSet, EntityRef, Function, Program, SymbolId, ValueId, World};
use rustc_hash::FxHashMap;

use self::constraints::{Constraints, Nodes};
pub use self::flows::Flows;
pub use self::local::classes_of;
use self::solver::Solution;
use crate::Functions;

/// A reference that can have more classes than this is taken to have any.
const MAX_CLASSES: usize = 8;

pub struct Inferred {
    nodes: Nodes,
    solution: Solution,
}

/// What has been inferred of the references that come into one function.
pub type Incoming = Vec<(ValueId, ClassSet)>;

/// `helpers` may be called with anything.
pub fn infer(program: &Program, functions: &Functions, flows: &[(SymbolId, &Flows)], helpers: &[SymbolId]) -> Inferred {
    if program.hierarchy.world == World::Unknown {
        return Inferred { nodes: Nodes::default(), solution: Solution::default() };
    }
    let (nodes, system) = Constraints::collect(program, functions, flows, helpers);
    Inferred { nodes, solution: system.solve() }
}

/// Replaces what the importer said of references by what has been inferred.
pub fn annotate(function: &mut Function, incoming: Incoming) {
    function.annotations.retain(|_, about| !matches!(about, Annotation::Declared(_) | Annotation::FieldOf(_)));
    function.annotations.extend(incoming.into_iter().map(|(value, set)| (value, Annotation::Classes(set))));
}

impl Inferred {
    pub fn incoming(&self, id: SymbolId, flows: &Flows) -> Incoming {
        let classes = |value: ValueId| self.solution.classes(self.nodes.of_value(id, value.index())?);
        flows.brought_in.iter().filter_map(|&value| Some((value, classes(value)?.clone()))).collect()
    }

    /// For each function, the classes of its first result.
    pub fn results(&self) -> FxHashMap<SymbolId, ClassSet> {
        self.nodes.results().filter_map(|(id, node)| Some((id, self.solution.classes(node)?.clone()))).collect()
    }
}
