//! The code that reflection calls, and that its delegates hold.

use std::arch::naked_asm;

use cilc_abi::open::Entry;
use cilc_data::root_list::Root;
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{MethodId, TypeId, TypeSystem};

use super::{method_handle, method_of};
use crate::dispatch;
use crate::failure::{Out, Outcome, Result, answer};
use crate::late_tables::{ClassAddress, SelectorAddress};
use crate::vm::Vm;

/// How many integers and pointers a call passes in registers.
const INTEGER_REGISTERS: usize = 6;

fn is_overridable(types: &TypeSystem, method: MethodId) -> bool {
    let owner = types.method_owner(method);
    types.is_virtual(method)
        && !types.is_static(method)
        && (types.is_interface(owner) || !(types.is_final(method) || types.is_sealed(owner)))
}

fn address(vm: &Vm, method: MethodId, entry: Entry) -> Result<usize> {
    let types = vm.types;
    let owner = types.method_owner(method);
    let method = match owner == TypeId::STRING && types.method_name(method) == ".ctor" {
        true => types.find_method_with_params(owner, "Ctor", types.signature(method)?.params)?,
        false => method,
    };
    let is_instance = !types.is_static(method);
    // The framework's methods are compiled on the promise that `this` is not null.
    let needs_check = is_instance && vm.cx.is_trusted(types.method_assembly(method));
    let code = match entry {
        Entry::Selector if !is_overridable(types, method) => return Ok(0),
        Entry::Selector => return Ok(vm.address(Selector::Method(types.slot_declaration(method)?))),
        Entry::Shift => return Ok(shift(vm, method)),
        Entry::Invoker => Code::invoker(types, method)?,
        Entry::OnObject if is_instance => Code::for_object(types, method),
        Entry::Open if needs_check || is_overridable(types, method) => Code::VirtualCall(method),
        Entry::FunctionPointer if is_instance && types.is_virtual(method) => Code::for_object(types, method),
        Entry::FunctionPointer
            if types.has_attribute(method, "System.Runtime.InteropServices", "UnmanagedCallersOnlyAttribute") =>
        {
            Code::NativeEntry(method)
        }
        Entry::Direct | Entry::OnObject | Entry::Open | Entry::FunctionPointer => Code::Method(method),
    };
    // These stubs have no names of their own in a root list, and are compiled along with a method that is in one.
    if matches!(code, Code::Invoker(_)) && vm.compiled_address(&code.clone().into()).is_none() {
        vm.record(Root::Method(method));
    }
    Ok(vm.address(code))
}

/// Most signatures can share one of two thunks, which spares these delegates the compiling of one.
fn shift(vm: &Vm, invoke: MethodId) -> usize {
    match vm.cx.integer_arguments(invoke) {
        Some((..=INTEGER_REGISTERS, 0)) => shift_registers as *const () as usize,
        Some((..=INTEGER_REGISTERS, _)) => shift_after_result as *const () as usize,
        _ => vm.address(Code::OpenDelegate(vm.types.method_owner(invoke))),
    }
}

/// Where a delegate has `_methodPtrAux`: after the method table, `_target`, `_methodBase` and `_methodPtr`.
const AUXILIARY_OFFSET: usize = 32;

// SAFETY: only managed code calls these, with a delegate as `this` and no integer on the stack. They keep the vector
// registers and the stack as they are, and touch no register that a callee must save.
#[unsafe(naked)]
unsafe extern "C" fn shift_registers() {
    naked_asm!(
        "mov r11, [rdi + {}]", "mov rdi, rsi", "mov rsi, rdx", "mov rdx, rcx", "mov rcx, r8", "mov r8, r9", "jmp r11",
        const AUXILIARY_OFFSET
    )
}

#[unsafe(naked)]
unsafe extern "C" fn shift_after_result() {
    naked_asm!(
        "mov r11, [rsi + {}]", "mov rsi, rdx", "mov rdx, rcx", "mov rcx, r8", "mov r8, r9", "jmp r11",
        const AUXILIARY_OFFSET
    )
}

#[unsafe(no_mangle)]
extern "C" fn cilc_method_entry(handle: usize, entry: Entry, found: Out<usize>) -> Outcome {
    answer(found, |vm| address(vm, method_of(vm, handle)?, entry))
}

/// What an object of this type runs for a selector. It takes `this` as an object.
///
/// The runtime's C# cannot import `cilc_dispatch` itself, which compiled code declares with other promises.
#[unsafe(no_mangle)]
extern "C" fn cilc_method_override(class: ClassAddress, selector: SelectorAddress) -> usize {
    dispatch::cilc_dispatch(class, selector)
}

/// Where a P/Invoke keeps the address of its native function, once it has one.
#[unsafe(no_mangle)]
extern "C" fn cilc_method_import_cell(handle: usize, cell: Out<usize>) -> Outcome {
    answer(cell, |vm| Ok(vm.address(DataItem::ImportCell(method_of(vm, handle)?))))
}

/// The method that some code runs. Null if that is not known.
#[unsafe(no_mangle)]
extern "C" fn cilc_method_at(code: usize, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        Ok(match vm.item_at(code) {
            Some(Item::Code(
                Code::Method(method)
                | Code::Unboxing(method)
                | Code::VirtualCall(method)
                | Code::DynamicDispatch(method),
            )) => method_handle(vm, method),
            _ => 0,
        })
    })
}
