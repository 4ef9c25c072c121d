//! Bounds generic recursion, which would otherwise give a program endless instantiations.
//!
//! Depth alone does not show recursion, since a program may spell out a deeply nested type. A method that turns up at
//! one depth after another does.

use std::cell::{Cell, RefCell};

use cilc_types::{MethodDefId, MethodId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;
use crate::error::{Problem, Result};

/// Instantiations nested this deep or more are counted, per method.
const COUNTED_DEPTH: u32 = 5;
/// A recursive method stops here.
const MAX_RECURSIVE_DEPTH: u32 = 12;
/// A method counts as recursive once it has been compiled at this many of the counted depths.
const RECURSIVE_DEPTHS: usize = 6;
/// A method that recurses in several ways multiplies at each level.
const MAX_DEEP_INSTANTIATIONS: usize = 1000;
/// With enough ways to recurse, even the first few levels are too many to compile, or to refuse one by one.
pub const MAX_NESTED_INSTANTIATIONS: usize = 25_000;

#[derive(Default)]
pub struct Nesting {
    deep: RefCell<FxHashMap<MethodDefId, Admitted>>,
    /// Of the program's own methods: all that were asked for with type arguments that have arguments themselves.
    nested: RefCell<FxHashMap<MethodDefId, FxHashSet<MethodId>>>,
    exploded: Cell<Option<MethodId>>,
}

#[derive(Default)]
struct Admitted {
    methods: FxHashSet<MethodId>,
    depths: FxHashSet<u32>,
}

impl Nesting {
    /// A method with more than [`MAX_NESTED_INSTANTIATIONS`], after which there is no point in going on.
    pub fn exploded(&self) -> Option<MethodId> {
        self.exploded.get()
    }

    fn count(&self, definition: MethodDefId, method: MethodId) {
        let mut nested = self.nested.borrow_mut();
        let methods = nested.entry(definition).or_default();
        if methods.insert(method) && methods.len() > MAX_NESTED_INSTANTIATIONS {
            self.exploded.set(Some(method));
        }
    }

    pub(crate) fn admit(&self, cx: &Context, method: MethodId) -> Result<()> {
        let types = cx.types;
        let depth = types.method_nesting_depth(method);
        // The runtime's helpers do not recurse, and each serves many methods that have limits of their own.
        let Some(definition) = types.method_definition(method).filter(|id| id.assembly != cx.options.support) else {
            return Ok(());
        };
        if depth >= 2 && !cx.is_system(definition.assembly) {
            self.count(definition, method);
        }
        if depth < COUNTED_DEPTH {
            return Ok(());
        }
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
