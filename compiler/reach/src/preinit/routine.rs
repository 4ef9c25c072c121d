//! Decides how the sandbox carries out a call.

use cilc_import::{Context, Imported};
use cilc_items::{Code, Helper, Item};
use cilc_types::MethodId;

use crate::nesting::MAX_RECURSIVE_DEPTH;

pub enum Routine {
    Interpreted(Box<Imported>),
    /// The type tests are answered from the type system: their own code reads interface lists, which depend on the
    /// whole program, and writes a cache.
    IsInstance,
    IsCompatible,
    CheckArrayStore,
    ThreadId,
    RegisterFinalizer,
    AllocateObject,
    AllocateArray,
    MoveReferences,
    Refused,
}

pub fn choose_routine(cx: &Context, item: &Item) -> Routine {
    let types = cx.types;
    match item {
        Item::External(name) => match &**name {
            "cilc_allocate_object" => Routine::AllocateObject,
            "cilc_allocate_array" => Routine::AllocateArray,
            "cilc_move_references" => Routine::MoveReferences,
            _ => Routine::Refused,
        },
        Item::Code(Code::NativeCall(_) | Code::NativeEntry(_) | Code::RuntimeEntry(_)) => Routine::Refused,
        // Generic recursion would make ever larger types.
        &Item::Code(Code::Method(method)) if types.method_nesting_depth(method) > MAX_RECURSIVE_DEPTH => {
            Routine::Refused
        }
        &Item::Code(Code::Method(method)) if types.method_assembly(method) == cx.options.support => {
            match Helper::of_method(types, cx.options.support, method) {
                Some(
                    Helper::IsInstanceOfClass
                    | Helper::IsInstanceOfInterface
                    | Helper::IsInstanceOfAny
                    | Helper::TestCast,
                ) => Routine::IsInstance,
                Some(Helper::CheckArrayStore) => Routine::CheckArrayStore,
                Some(Helper::RegisterFinalizer) => Routine::RegisterFinalizer,
                _ => match (types.type_name(types.method_owner(method)), types.method_name(method)) {
                    ("Casts", "IsCompatible") => Routine::IsCompatible,
                    ("Helpers", name) if name.starts_with("Throw") => Routine::Refused,
                    _ => import(cx, &Code::Method(method)),
                },
            }
        }
        &Item::Code(Code::Method(method))
            if types.pinvoke_import(method).is_some_and(|import| import.library != "QCall") =>
        {
            Routine::Refused
        }
        &Item::Code(Code::Method(method))
            if types.method_name(method) == "get_CurrentManagedThreadId"
                && types.corelib_name(types.method_owner(method)) == Some(("System", "Environment")) =>
        {
            Routine::ThreadId
        }
        Item::Code(code) => import(cx, code),
        _ => Routine::Refused,
    }
}

fn import(cx: &Context, code: &Code) -> Routine {
    cx.import(code)
        .ok()
        .filter(|imported| imported.failure.is_none())
        .map(Box::new)
        .map_or(Routine::Refused, Routine::Interpreted)
}

/// Iterators, of LINQ and from `yield`, note their thread only to decide whether they can serve as their own enumerator.
pub fn is_iterator_plumbing(cx: &Context, method: MethodId) -> bool {
    let (types, name) = (cx.types, cx.types.method_name(method));
    let (owner, assembly) = (types.method_owner(method), types.method_assembly(method));
    let is_linq = types.is_framework(assembly) && types.assembly_name(assembly) == "System.Linq";
    (name == ".ctor" || name.ends_with("GetEnumerator")) && (is_linq || types.type_name(owner).starts_with('<'))
}
