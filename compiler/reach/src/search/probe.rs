//! Reads generic code that reflection will instantiate, and compiles what it calls whatever its type arguments are.
//!
//! The generic code itself is then a thin layer for the run-time compiler, over code from LLVM.

use cilc_framework::Binding;
use cilc_items::{Code, DataItem, Selector};
use cilc_metadata::Instruction;
use cilc_types::{AssemblyId, Dispatch, FieldId, MethodDefId, MethodId, TypeDefId, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use super::allowance::Standing;
use crate::reached::{Node, Reason};

#[derive(Default)]
pub struct Probes {
    types: FxHashSet<TypeDefId>,
    methods: FxHashSet<MethodDefId>,
    pending: Vec<(Node, MethodId)>,
    /// The virtual methods that such code calls with its type parameters, by their types.
    virtuals: FxHashMap<TypeDefId, Vec<(Node, MethodDefId)>>,
}

impl Search<'_> {
    /// Does nothing unless the type has type parameters.
    pub(super) fn probe_type(&mut self, from: Node, ty: TypeId) {
        let types = self.cx.types;
        for owner in types.ancestors(ty).filter(|&owner| types.is_open(owner) && !types.is_interface(owner)) {
            if types.definition(owner).is_some_and(|definition| self.probes.types.insert(definition)) {
                let is_way_in = |&method: &MethodId| {
                    types.is_virtual(method) || matches!(types.method_name(method), ".ctor" | ".cctor")
                };
                types.methods(owner).filter(is_way_in).for_each(|method| self.probe_method(from, method));
            }
        }
    }

    pub(super) fn probe_method(&mut self, from: Node, method: MethodId) {
        let types = self.cx.types;
        if let Some(definition) =
            types.method_definition(method).filter(|&definition| self.probes.methods.insert(definition))
            && let Ok(open) = types.open_method(definition)
            && self.standing(open) != Standing::Unfamiliar
            && matches!(self.cx.bindings.binding(open), Ok(Binding::Own))
        {
            self.probes.pending.push((from, open));
        }
    }

    /// Runs whenever the queue is empty.
    pub(super) fn run_probes(&mut self) {
        loop {
            while let Some((from, method)) = self.probes.pending.pop() {
                self.read(from, method);
            }
            self.guess_overrides();
            if self.probes.pending.is_empty() {
                return;
            }
        }
    }

    fn read(&mut self, from: Node, method: MethodId) {
        use Instruction::*;
        let (types, context) = (self.cx.types, self.cx.types.context(method));
        let code = types.body(method).ok().flatten().and_then(|body| cilc_metadata::decode(body.code).ok());
        for (_, instruction) in code.unwrap_or_default() {
            match instruction {
                Call(token) | LoadFunction(token) if let Ok(callee) = types.resolve_method(context, token) => {
                    self.guess(from, callee)
                }
                NewObject(token) if let Ok(constructor) = types.resolve_method(context, token) => {
                    self.guess(from, constructor);
                    self.probe_type(from, types.method_owner(constructor));
                }
                CallVirtual(token) | LoadVirtualFunction(token)
                    if let Ok(callee) = types.resolve_method(context, token) =>
                {
                    self.guess(from, callee);
                    self.follow_virtual_call(from, callee);
                }
                LoadStatic(token) | LoadStaticAddress(token) if let Ok(field) = types.resolve_field(context, token) => {
                    self.prepare_static(from, field)
                }
                _ => {}
            }
        }
        self.follow_typeofs(from, method, &|ty| types.is_generic_definition(ty) || !types.is_open(ty));
    }

    fn follow_virtual_call(&mut self, from: Node, callee: MethodId) {
        let types = self.cx.types;
        let Some(Ok(declaration)) = types.is_virtual(callee).then(|| types.slot_declaration(callee)) else { return };
        let definitions = types.definition(types.method_owner(declaration)).zip(types.method_definition(declaration));
        if !types.is_open_method(declaration) {
            self.need(Selector::Method(declaration), Reason::new(from, "may have reflection make"));
        } else if let Some((owner, method)) = definitions
            // Too many types have the core library's interfaces.
            && owner.assembly != AssemblyId::CORELIB
        {
            let called = self.probes.virtuals.entry(owner).or_default();
            if called.iter().all(|it| it.1 != method) {
                called.push((from, method));
            }
        }
    }

    fn prepare_static(&mut self, from: Node, field: FieldId) {
        let (types, reason) = (self.cx.types, Reason::new(from, "may have reflection use"));
        if !types.is_open(field.owner) && types.is_static_field(field) && types.field_data(field) == Ok(None) {
            self.need(DataItem::Static(field), reason);
            if self.cx.needs_initializer(field.owner) {
                self.need(DataItem::InitializationState(field.owner), reason);
                self.add_run_time_root(Code::Initializer(field.owner), reason, super::Allowance::USUAL);
            }
        }
    }

    /// A class that is not generic may override a generic method, or a method of a generic class.
    fn guess_overrides(&mut self) {
        let types = self.cx.types;
        for ty in self.reached.types.clone().into_iter().filter(|&ty| types.type_args(ty).is_empty()) {
            if self.probes.virtuals.is_empty() || !self.reached.is_constructed(ty) {
                continue;
            }
            for supertype in types.ancestors(ty).chain(types.interfaces(ty).iter().copied()) {
                let called = types.definition(supertype).and_then(|owner| self.probes.virtuals.get(&owner)).cloned();
                for (from, method) in called.unwrap_or_default() {
                    if let Ok(Dispatch::Resolved(target)) =
                        types.resolve_virtual(ty, types.method_on(supertype, method))
                        && types.type_args(types.method_owner(target)).is_empty()
                    {
                        self.guess(from, target);
                    }
                }
            }
        }
    }
}
