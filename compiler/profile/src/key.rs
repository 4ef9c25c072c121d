//! Names a method in a way that all its instantiations share, and that survives a patch which leaves its branches alone.

use std::cell::RefCell;
use std::fmt;

use cilc_framework::Binding;
use cilc_import::Context;
use cilc_items::Code;
use cilc_types::{MethodDefId, MethodId};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh64::{Xxh64, xxh64};

/// The high half is a hash of the name of its type. Zero is that of any function which has no method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MethodKey(pub u64);

#[derive(Default)]
pub struct Keys(RefCell<FxHashMap<MethodDefId, MethodKey>>);

impl MethodKey {
    pub(crate) fn of_type(self) -> u32 {
        (self.0 >> u32::BITS) as u32
    }
}

impl fmt::Display for MethodKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Keys {
    pub fn of(&self, cx: &Context, code: &Code) -> MethodKey {
        let (method, role) = match *code {
            Code::Method(method) => (method, 0),
            Code::Unboxing(method) => (method, 1),
            Code::StaticDelegate(method) => (method, 2),
            Code::Filter(method, _) => (method, 3),
            _ => return MethodKey::default(),
        };
        let Some(definition) = cx.types.method_definition(method) else { return MethodKey::default() };
        MethodKey(self.0.borrow_mut().entry(definition).or_insert_with(|| key(cx, method)).0 ^ role)
    }
}

/// The IL that a function's offsets refer to. Empty for a stub.
pub fn il_of(cx: &Context, code: &Code) -> &'static [u8] {
    let (Code::Method(method) | Code::Filter(method, _)) = *code else { return &[] };
    let source =
        if let Ok(Binding::Replaced(replacement)) = cx.bindings.binding(method) { replacement } else { method };
    cx.types.body(source).ok().flatten().map_or(&[], |body| body.code)
}

fn key(cx: &Context, method: MethodId) -> MethodKey {
    let (types, il) = (cx.types, il_of(cx, &Code::Method(method)));
    let owner = types.definition(types.method_owner(method)).map(|owner| types.definition_full_name(owner));
    let mut hash = Xxh64::new((types.param_count(method) << u32::BITS | il.len()) as u64);
    hash.update(types.method_name(method).as_bytes());
    for (offset, instruction) in cilc_metadata::decode(il).unwrap_or_default() {
        instruction
            .targets()
            .iter()
            .for_each(|target| hash.update([offset, *target].map(u32::to_le_bytes).as_flattened()));
    }
    MethodKey(xxh64(owner.unwrap_or_default().as_bytes(), 0) << u32::BITS | hash.digest() >> u32::BITS)
}
