//! Bounds generic recursion, which would otherwise give a program endless instantiations.

use std::cell::RefCell;

use cilc_types::{MethodDefId, MethodId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Problem, Result};

/// No method is compiled with its type arguments nested deeper.
const MAX_DEPTH: u32 = 12;
/// A method that recurses in several ways multiplies at each level, so from this depth its instantiations are counted.
const COUNTED_DEPTH: u32 = 5;
const MAX_DEEP_INSTANTIATIONS: usize = 1000;

#[derive(Default)]
pub struct Nesting {
    deep: RefCell<FxHashMap<MethodDefId, FxHashSet<MethodId>>>,
}

impl Nesting {
    pub fn admit(&self, types: &TypeSystem, method: MethodId) -> Result<()> {
        let depth = types.method_nesting_depth(method);
        let Some(definition) = types.method_definition(method).filter(|_| depth >= COUNTED_DEPTH) else {
            return Ok(());
        };
        let mut deep = self.deep.borrow_mut();
        let admitted = deep.entry(definition).or_default();
        if depth > MAX_DEPTH || (admitted.len() == MAX_DEEP_INSTANTIATIONS && !admitted.contains(&method)) {
            return Err(Problem::TooDeep(depth));
        }
        admitted.insert(method);
        Ok(())
    }
}
