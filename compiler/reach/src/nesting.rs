//! Bounds generic recursion, which would otherwise give a program endless instantiations.
//!
//! Depth alone does not show recursion, since a program may spell out a deeply nested type. A method that turns up at
//! one depth after another does.

use cilc_import::{Context, Problem};
use cilc_types::{MethodDefId, MethodId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, Result};

/// Instantiations nested this deep or more are counted, per method.
const COUNTED_DEPTH: u32 = 5;
/// A recursive method stops here.
pub const MAX_RECURSIVE_DEPTH: u32 = 12;
/// A method counts as recursive once it has been compiled at this many of the counted depths.
const RECURSIVE_DEPTHS: usize = 6;
/// A method that recurses in several ways multiplies at each level.
const MAX_DEEP_INSTANTIATIONS: usize = 1000;
/// With enough ways to recurse, even the first few levels are too many to compile, or to refuse one by one.
pub const MAX_NESTED_INSTANTIATIONS: usize = 25_000;

#[derive(Default)]
pub struct Nesting {
    deep: FxHashMap<MethodDefId, Admitted>,
    /// For the program's own methods: how many were asked for with type arguments that have arguments themselves.
    nested: FxHashMap<MethodDefId, usize>,
}

#[derive(Default)]
struct Admitted {
    count: usize,
    depths: FxHashSet<u32>,
}

/// Whether a method has to be [admitted](Nesting::admit). The runtime's helpers do not recurse, and each serves many
/// methods that have limits of their own.
pub fn is_deep(cx: &Context, method: MethodId) -> bool {
    cx.types.method_nesting_depth(method) >= COUNTED_DEPTH
        && cx.types.method_definition(method).is_some_and(|definition| definition.assembly != cx.options.support)
}

impl Nesting {
    /// To be called once for each method. Fails when there is no point in going on.
    pub fn count(&mut self, cx: &Context, method: MethodId) -> Result<()> {
        let definition = cx.types.method_definition(method).filter(|definition| !cx.is_platform(definition.assembly));
        let Some(definition) = definition.filter(|_| cx.types.method_nesting_depth(method) >= 2) else { return Ok(()) };
        let count = self.nested.entry(definition).or_default();
        *count += 1;
        if *count > MAX_NESTED_INSTANTIATIONS { Err(Error::Exploded(cx.types.method_display(method))) } else { Ok(()) }
    }

    /// To be called once for each method that is deep.
    pub fn admit(&mut self, types: &TypeSystem, method: MethodId) -> std::result::Result<(), Problem> {
        let (depth, definition) = (types.method_nesting_depth(method), types.method_definition(method));
        let Admitted { count, depths } = self.deep.entry(definition.expect("a deep method has one")).or_default();
        let goes_deeper = depth > MAX_RECURSIVE_DEPTH && depths.len() >= RECURSIVE_DEPTHS && !depths.contains(&depth);
        if goes_deeper || *count == MAX_DEEP_INSTANTIATIONS {
            return Err(Problem::TooDeep(depth));
        }
        *count += 1;
        depths.insert(depth);
        Ok(())
    }
}
