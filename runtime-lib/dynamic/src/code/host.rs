//! What the importer and the optimiser may know of the running program.

use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;

use cilc_abi::object::LENGTH_OFFSET;
use cilc_data::is_dynamically_castable;
use cilc_import::{Context, Frozen, Preinitializer, Settled};
use cilc_ir::{Function, Inlining, Op, SymbolId};
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_metadata::flags::method_impl;
use cilc_opt::Host;
use cilc_types::{FieldId, MethodId, TypeId, TypeKind};

use super::source;
use crate::vm::{self, Vm};

// The bytes of CIL above which a callee is not even imported.
const MAX_LIBRARY_CANDIDATE: usize = 120;
const MAX_OWN_CANDIDATE: usize = 300;
const MAX_HOT_CANDIDATE: usize = 600;
const MAX_AGGRESSIVE_CANDIDATE: usize = 4000;

/// Gives the importer the values of `static readonly` fields, while it works for the optimiser.
pub struct Statics {
    pub vm: Weak<Vm>,
    pub are_wanted: Rc<Cell<bool>>,
}

impl Preinitializer for Statics {
    fn frozen(&self, _: &Context, _: TypeId) -> Option<Rc<Frozen>> {
        None
    }

    fn settled(&self, cx: &Context, field: FieldId) -> Option<Settled> {
        let types = cx.types;
        let is_fixed = self.are_wanted.get() && types.is_init_only(field) && !types.is_thread_static(field);
        let vm = self
            .vm
            .upgrade()
            .filter(|_| is_fixed && cx.needs_initializer(field.owner) && types.field_data(field) == Ok(None))?;
        let ty = types
            .field_type(field)
            .ok()
            .filter(|_| has_run(&vm, cx.symbol(DataItem::InitializationState(field.owner))))?;
        let (size, mut bits) = (types.layout(ty).ok()?.size as usize, [0; 8]);
        // SAFETY: the field has that size, and no longer changes.
        bits.get_mut(..size)?.copy_from_slice(unsafe {
            std::slice::from_raw_parts(vm.address(DataItem::Static(field)) as *const u8, size)
        });
        let value = usize::from_le_bytes(bits);
        if !types.is_reference_type(ty) || value == 0 {
            return (value == 0 || types.scalar(ty).is_some()).then_some(Settled::Bits(value as u64));
        }
        // SAFETY: the field keeps the object alive, and even the smallest has room for a length.
        let (table, length) =
            unsafe { ((value as *const usize).read(), ((value + LENGTH_OFFSET as usize) as *const i32).read()) };
        let class = vm.type_of(table);
        Some(Settled::Object {
            class,
            length: (class == TypeId::STRING || matches!(types.kind(class), TypeKind::Vector(_))).then_some(length),
        })
    }

    fn is_running(&self) -> bool {
        false
    }
}

impl Host for Vm {
    fn import(&self, symbol: SymbolId) -> Option<Function> {
        vm::speculate(|| inline_candidate(self, symbol))
    }

    fn target(&self, class: SymbolId, selector: SymbolId) -> Option<SymbolId> {
        let Item::Selector(Selector::Method(method)) = self.cx.item(selector) else { return None };
        vm::speculate(|| {
            let class =
                type_of(self, class).filter(|&class| self.types.can_cast(class, self.types.method_owner(method)))?;
            let code = self.cx.implementation(class, method).ok()?;
            // A helper that throws in the place of a missing method has another signature.
            (self.cx.deferred_signature(&code)? == self.cx.deferred_signature(&Code::Method(method))?)
                .then(|| self.cx.symbol(code))
        })
    }

    fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool> {
        let (class, tested) = type_of(self, class).zip(type_of(self, tested))?;
        let is_plain = !is_dynamically_castable(self.types, class) && self.types.nullable_inner(tested).is_none();
        vm::speculate(|| is_plain.then(|| self.types.can_cast(class, tested)))
    }
}

fn type_of(vm: &Vm, symbol: SymbolId) -> Option<TypeId> {
    if let Item::Data(DataItem::Type(ty)) = vm.cx.item(symbol) { Some(ty) } else { None }
}

fn inline_candidate(vm: &Vm, symbol: SymbolId) -> Option<Function> {
    let code = match vm.cx.item(symbol) {
        Item::Code(code @ Code::Method(method)) if is_small(vm, method, vm.compiler.has_counts(symbol)) => code,
        Item::Code(code @ (Code::Unboxing(_) | Code::StaticDelegate(_))) => code,
        _ => return None,
    };
    let mut function = Some(source::import(vm, &code, None)).filter(|imported| imported.failure.is_none())?.function;
    // Only compiled code can name most of the runtime's symbols.
    let mut is_linkable = true;
    function.for_each_symbol(&mut |used| {
        is_linkable &= !matches!(vm.cx.item(used), Item::External(ref name) if !vm.can_link(name))
    });
    vm.compiler.apply_counts(vm, symbol, &code, &mut function);
    drop_finished_initializers(vm, &mut function);
    (is_linkable && function.inlining != Inlining::Never).then_some(function)
}

fn is_small(vm: &Vm, method: MethodId, is_hot: bool) -> bool {
    let limit = match vm.types.method_impl_flags(method) {
        hints if hints & (method_impl::NO_INLINING | method_impl::NO_OPTIMIZATION) != 0 => return false,
        hints if hints & method_impl::AGGRESSIVE_INLINING != 0 => MAX_AGGRESSIVE_CANDIDATE,
        _ if is_hot => MAX_HOT_CANDIDATE,
        _ if vm.cx.is_platform(vm.types.method_assembly(method)) => MAX_LIBRARY_CANDIDATE,
        _ => MAX_OWN_CANDIDATE,
    };
    vm.types.body(method).is_ok_and(|body| body.is_some_and(|body| body.code.len() <= limit))
}

pub fn drop_finished_initializers(vm: &Vm, function: &mut Function) {
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| !matches!(inst.op, Op::EnsureInitialized { state, .. } if has_run(vm, state)));
    }
}

fn has_run(vm: &Vm, state: SymbolId) -> bool {
    if vm.cx.is_canonical(state) {
        return false;
    }
    // SAFETY: the symbol is that of such a word, which stays zero once it is.
    unsafe { AtomicU32::from_ptr(vm.address_of(state) as *mut u32) }.load(Acquire) == 0
}
