//! The life of a `DynamicMethod`, for `DynamicMethods.cs`: it is declared, gets its body when it is first called, and is
//! destroyed once the collector has found its resolver dead. Its id, handle and address then serve another.

use std::sync::{Mutex, PoisonError};

use cilc_data::generated;
use cilc_items::Code;
use cilc_metadata::{Cell, ClauseKind, MethodBody, NamedType, Table, Token, rewrite_signature};
use cilc_types::{AssemblyId, CallKind, DynamicMethod, MethodId, ScopeEntry, Signature, TokenTarget, TypeId};
use rustc_hash::FxHashMap;

use super::{Span, modules};
use crate::assemblies::Name;
use crate::failure::{Out, Outcome, Result, answer, attempt};
use crate::program;
use crate::reflection::{Handles, assembly_of, field_of, method_handle, method_of};
use crate::vm::{ArenaId, Vm};

/// The handles of the methods that have been destroyed, but not yet freed.
static DEAD: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct DynamicMethods {
    /// All belong to a type of their own, since the compiler trusts the code in the framework's modules.
    owner: Option<TypeId>,
    live: FxHashMap<MethodId, Declared>,
    by_serial: FxHashMap<u32, MethodId>,
    last_serial: u32,
    /// The serial of the latest method to use each of the build's [`cilc_abi::open::GeneratedMethod`]s.
    precompiled: FxHashMap<u32, u32>,
    unused: Vec<MethodId>,
}

pub struct Declared {
    /// As a stack trace has it.
    pub line: String,
    /// That of the module which the method was asked to be in.
    pub assembly: AssemblyId,
    /// Unlike its id, this is never that of another.
    pub serial: u32,
    /// What the type system's [`MethodBody`] borrows.
    encoded_body: Box<[u8]>,
}

/// What one token stands for.
#[repr(C)]
struct RawEntry {
    /// A handle, or where the characters or bytes start.
    address: usize,
    length: u32,
    /// The top byte of such a token, or zero for nothing.
    kind: u32,
}

impl DynamicMethods {
    pub fn get(&self, method: MethodId) -> Option<&Declared> {
        self.live.get(&method)
    }

    pub fn with_serial(&self, serial: u32) -> Option<MethodId> {
        self.by_serial.get(&serial).copied()
    }

    pub fn with_precompiled(&self, position: u32) -> Option<MethodId> {
        self.with_serial(*self.precompiled.get(&position)?)
    }

    fn new_id(&mut self, vm: &Vm) -> Result<MethodId> {
        if self.owner.is_none() {
            let manifest =
                [&[Cell::Number(0); 7][..], &[Cell::Bytes(b"Anonymously Hosted DynamicMethods Assembly")]].concat();
            let global_type = vm.types.type_definitions(modules::new_assembly(vm, &manifest, ArenaId::NONE)?).next();
            self.owner = global_type.map(|definition| vm.types.open_type(definition)).transpose()?;
        }
        Ok(self
            .unused
            .pop()
            .unwrap_or_else(|| vm.types.new_dynamic_method(self.owner.expect("every module has that type"))))
    }
}

/// `None` unless it is a dynamic method that has a description, and this run has a use for that.
pub fn describe(vm: &Vm, method: MethodId) -> Option<String> {
    let all = vm.dynamic_methods.borrow();
    let declared = all.get(method).filter(|_| vm.is_training || !program::generated().is_empty())?;
    let assembly =
        if declared.assembly == AssemblyId::CORELIB { "" } else { vm.types.assembly_name(declared.assembly) };
    let frame = generated::Frame { line: declared.line.clone(), assembly: assembly.to_owned() };
    generated::describe(vm.types, &*vm.types.dynamic_method(method)?, frame, &declared.encoded_body)
}

/// The code that the build made for a method of this description.
pub fn adopt_precompiled(vm: &Vm, method: MethodId, description: &str) -> Option<usize> {
    let position =
        program::generated().binary_search_by_key(&generated::digest(description), |known| known.digest).ok()?;
    let all = &mut *vm.dynamic_methods.borrow_mut();
    all.precompiled.insert(position as u32, all.get(method)?.serial);
    Some(program::generated()[position].code)
}

/// Has managed code call [`cilc_dynamic_method_define`]. The VM's lock must not be held.
pub fn ask_for_body(handle: usize) {
    unsafe extern "C" {
        fn cilc_complete_dynamic_method(handle: usize);
    }
    // SAFETY: no frame down to the caller in managed code has anything that must be dropped.
    unsafe { cilc_complete_dynamic_method(handle) }
}

/// `signature` is the result type, then the parameter types. `keeper` is the resolver, which must outlive any call.
#[unsafe(no_mangle)]
extern "C" fn cilc_dynamic_method_declare(
    module: usize,
    line: Name,
    signature: &Handles,
    keeper: usize,
    handle: Out<usize>,
) -> Outcome {
    answer(handle, |vm| {
        free_dead(vm)?;
        let (assembly, types) = (assembly_of(vm, module)?, signature.types(vm));
        let (call_kind, return_type, params) = (CallKind::Managed, types[0], &types[1..]);
        let signature = Signature { call_kind, has_this: false, params, return_type, suppresses_gc_transition: false };
        let mut all = vm.dynamic_methods.borrow_mut();
        let (method, serial) = (all.new_id(vm)?, all.last_serial + 1);
        all.last_serial = serial;
        all.by_serial.insert(serial, method);
        all.live
            .insert(method, Declared { line: line.text().to_owned(), assembly, serial, encoded_body: Box::default() });
        vm.types.set_dynamic_method(method, DynamicMethod { signature, body: None, scope: Vec::new(), symbol: None });
        vm.compiler.adopt(vm.cx.symbol(Code::Method(method)), keeper);
        Ok(method_handle(vm, method))
    })
}

/// `body` is as a file would have it. Of two threads' definitions, the first stays.
#[unsafe(no_mangle)]
extern "C" fn cilc_dynamic_method_define(handle: usize, body: &Span, entries: &Span) -> Outcome {
    attempt(|vm| {
        let method = method_of(vm, handle)?;
        let Some(declared) = vm.types.dynamic_method(method).filter(|declared| declared.body.is_none()) else {
            return Ok(());
        };
        // SAFETY: it is a span of those.
        let scope = read_scope(vm, unsafe { entries.elements() })?;
        let mut all = vm.dynamic_methods.borrow_mut();
        let encoded = &mut all.live.get_mut(&method).expect("it has been declared").encoded_body;
        *encoded = body.bytes().into();
        // SAFETY: the bytes last until the method is destroyed, and the type system then drops all that borrows them.
        let body = MethodBody::decode(unsafe { &*std::ptr::from_ref::<[u8]>(encoded) }, 0)?;
        vm.types.set_dynamic_method(
            method,
            DynamicMethod { signature: declared.signature, body: Some(body), scope, symbol: None },
        );
        Ok(())
    })
}

/// The types that signatures name by their handles get entries too, after the others.
fn read_scope(vm: &Vm, entries: &[RawEntry]) -> Result<Vec<ScopeEntry>> {
    const TEXT: u32 = 0x7000_0000;
    let type_entry = |ty| ScopeEntry::Member(TokenTarget::Type(ty));
    let mut added = Vec::new();
    let mut rename = |ty| match ty {
        NamedType::Token(token) => token,
        NamedType::Handle(handle) => {
            added.push(vm.find_type(handle as usize).map_or(ScopeEntry::Nothing, type_entry));
            Token::new(Table::TypeDef, (entries.len() + added.len() - 1) as u32)
        }
    };
    let read = |&RawEntry { address, length, kind }: &RawEntry| {
        let span = Span { start: address, length };
        Ok(match Token(kind).table() {
            // SAFETY: it is a span of characters.
            _ if kind == TEXT => ScopeEntry::Text(unsafe { span.elements() }.to_vec()),
            Some(Table::TypeDef) => type_entry(vm.type_of(address)),
            Some(Table::MethodDef) => ScopeEntry::Member(TokenTarget::Method(method_of(vm, address)?)),
            Some(Table::Field) => ScopeEntry::Member(TokenTarget::Field(field_of(vm, address)?)),
            // One that is malformed matters only if the body uses it.
            Some(Table::StandAloneSig) => {
                rewrite_signature(span.bytes(), &mut rename).map_or(ScopeEntry::Nothing, ScopeEntry::Signature)
            }
            _ => ScopeEntry::Nothing,
        })
    };
    let own = entries.iter().map(read).collect::<Result<Vec<_>>>()?;
    Ok(own.into_iter().chain(added).collect())
}

/// The work waits for the next declaration, since a thread that is busy compiling would starve the finalizers of the
/// VM's lock.
#[unsafe(no_mangle)]
extern "C" fn cilc_dynamic_method_destroy(handle: usize) {
    DEAD.lock().unwrap_or_else(PoisonError::into_inner).push(handle);
}

fn free_dead(vm: &Vm) -> Result<()> {
    let dead = std::mem::take(&mut *DEAD.lock().unwrap_or_else(PoisonError::into_inner));
    for handle in dead {
        let method = method_of(vm, handle)?;
        let clauses = vm.types.body(method)?.map(|body| body.clauses).unwrap_or_default();
        let filters =
            (0..clauses.len() as u16).filter_map(|clause| vm.cx.existing_symbol(Code::Filter(method, clause)));
        filters.chain([vm.cx.symbol(Code::Method(method))]).for_each(|symbol| vm.compiler.free(symbol));
        vm.types.remove_dynamic_method(method);
        vm.cx.forget(method);
        let all = &mut *vm.dynamic_methods.borrow_mut();
        all.live.remove(&method).inspect(|declared| _ = all.by_serial.remove(&declared.serial));
        // The importer would take the symbols of its filters for those of the next method.
        all.unused.extend(clauses.iter().all(|clause| !matches!(clause.kind, ClauseKind::Filter(_))).then_some(method));
    }
    Ok(())
}
