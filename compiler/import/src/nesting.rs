//! Bounds generic recursion, which would otherwise give a program endless instantiations.
//!
//! Depth alone does not show recursion, since a program may spell out a deeply nested type. A method that turns up at
//! one depth after another does.

use std::cell::RefCell;

use cilc_types::{MethodDefId, MethodId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Problem, Result};

/// Instantiations nested this deep or more are counted, per method.
const COUNTED_DEPTH: u32 = 5;
/// A recursive method stops here.
const MAX_RECURSIVE_DEPTH: u32 = 12;
/// A method counts as recursive once it has been compiled at this many of the counted depths.
const RECURSIVE_DEPTHS: usize = 6;
/// A method that recurses in several ways multiplies at each level.
const MAX_DEEP_INSTANTIATIONS: usize = 1000;

#[derive(Default)]
pub struct Nesting {
    deep: RefCell<FxHashMap<MethodDefId, Admitted>>,
}

#[derive(Default)]
struct Admitted {
    methods: FxHashSet<MethodId>,
    depths: FxHashSet<u32>,
}

impl Nesting {
    pub fn admit(&self, types: &TypeSystem, method: MethodId) -> Result<()> {
        let depth = types.method_nesting_depth(method);
        let Some(definition) = types.method_definition(method).filter(|_| depth >= COUNTED_DEPTH) else {
            return Ok(());
        };
        let mut deep = self.deep.borrow_mut();
        let Admitted { methods, depths } = deep.entry(definition).or_default();
        let goes_deeper = depth > MAX_RECURSIVE_DEPTH && depths.len() >= RECURSIVE_DEPTHS && !depths.contains(&depth);
        if (goes_deeper || methods.len() == MAX_DEEP_INSTANTIATIONS) && !methods.contains(&method) {
            return Err(Problem::TooDeep(depth));
        }
        methods.insert(method);
        depths.insert(depth);
        Ok(())
    }
}
