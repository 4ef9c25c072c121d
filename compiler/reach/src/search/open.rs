//! What an open program compiles beyond what its entry point reaches, and what it leaves to the run-time compiler.

use cilc_abi::open::GENERATED_FRAME;
use cilc_abi::trace::method_flags;
use cilc_data::generated;
use cilc_data::root_list::{Line, Root};
use cilc_ir::{FrameDetail, TraceOrigin};
use cilc_items::{Code, DataItem, Item};
use cilc_profile::Profile;
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};

use super::Search;
use super::allowance::Allowance;
use crate::reached::{Node, Reason};
use crate::{Reflection, Result};

impl Search<'_> {
    pub(super) fn add_open_roots(&mut self, reflection: &Reflection, root: Reason) -> Result<()> {
        let (cx, types) = (self.cx, self.cx.types);
        self.need(DataItem::OpenProgram, root);
        self.need(DataItem::Literals, root);
        self.need(Item::External(cilc_abi::open::DISPATCH.into()), root);
        // The run-time compiler cannot find the runtime's symbols, and all its code needs the helpers.
        for import in cx.bindings.runtime_imports() {
            self.add_run_time_root(Code::Method(types.open_method(import)?), root, Allowance::USUAL);
        }
        for helper in types.methods(types.find_type(cx.options.support, "Cilc.Helpers")?) {
            if !types.is_open_method(helper) {
                self.add_run_time_root(Code::Method(helper), root, Allowance::USUAL);
            }
        }
        for stub in Code::common_reflection_stubs(types) {
            self.add_run_time_root(stub, root, Allowance::USUAL);
        }
        // The run-time compiler cannot bind a P/Invoke at link time.
        let projects =
            if self.request.direct_imports.is_empty() { reflection.favored_projects } else { reflection.projects };
        for &assembly in [cx.options.input].iter().chain(reflection.whole_assemblies).chain(projects) {
            self.add_whole_assembly(assembly);
        }
        let listed = Reason { from: None, edge: "named in a root list" };
        for (position, line) in reflection.roots.iter().enumerate() {
            match line.resolve(types) {
                Some(root) => self.add_root(root, listed, Allowance::WHOLE),
                None => self.reached.stale_roots.push(position),
            }
        }
        self.request.own_profile.inspect(|profile| self.add_training(profile));
        Ok(())
    }

    /// Adds what a training run had to compile for itself.
    fn add_training(&mut self, profile: &Profile) {
        let (types, reason) = (self.cx.types, Reason { from: None, edge: "run in training" });
        for root in profile.roots.iter().filter_map(|line| Line::parse(line)?.resolve(types)) {
            self.add_root(root, reason, Allowance::USUAL);
        }
        let Some(Ok(owner)) =
            types.type_definitions(self.cx.options.input).next().map(|global| types.open_type(global))
        else {
            return;
        };
        let mut descriptions = Vec::from_iter(profile.generated.iter().map(|text| (generated::digest(text), text)));
        descriptions.sort_unstable();
        for (digest, description) in descriptions {
            let Some((method, frame)) = generated::define(types, owner, description) else { continue };
            // The run-time compiler reports an invalid method as `dotnet` does.
            if self.cx.import(&Code::Method(method)).is_ok_and(|imported| imported.failure.is_none()) {
                let symbol = self.need(Code::Method(method), reason);
                self.reached.generated.push((digest, symbol));
                self.generated_frames.push(frame);
            }
        }
    }

    pub(super) fn name_generated_frames(&mut self) {
        for (position, (&(_, symbol), frame)) in
            (0..).zip(self.reached.generated.iter().zip(self.generated_frames.drain(..)))
        {
            let function = self.functions[symbol].as_deref_mut().expect("it was imported once already");
            let assembly = (!frame.assembly.is_empty()).then(|| &*frame.assembly.leak());
            let detail = Some(Box::new(FrameDetail { row: GENERATED_FRAME | position, ..FrameDetail::default() }));
            function.trace_name = Some(frame.line);
            function.trace_origin = TraceOrigin { assembly, flags: method_flags::NUMBERED, detail };
        }
    }

    /// What a root leads to is promised to be compiled, whatever the optimiser estimates. Generated code has no IL to stay as.
    pub(super) fn keep_what_was_asked_for(&mut self) {
        let Reflection { roots, whole_assemblies, .. } = self.request.reflection;
        if !roots.is_empty() || !whole_assemblies.is_empty() {
            self.reached.deferrable.clear();
        }
        self.reached.generated.iter().for_each(|(_, symbol)| _ = self.reached.deferrable.remove(symbol));
    }

    /// All that needs no type arguments.
    fn add_whole_assembly(&mut self, assembly: AssemblyId) {
        let types = self.cx.types;
        let reason = Reason { from: None, edge: "its assembly is compiled whole" };
        let record = self.need(DataItem::Assembly(assembly), reason);
        self.guess_attributes(Node::Symbol(record), assembly);
        let definitions = types.type_definitions(assembly).filter_map(|definition| types.open_type(definition).ok());
        for ty in definitions.filter(|&ty| !types.is_open(ty)) {
            self.add_root_type(ty, reason, Allowance::WHOLE);
            let has_body = |method| matches!(types.body(method), Ok(Some(_))) && !types.is_open_method(method);
            let has_code = |&method: &MethodId| has_body(method) || is_invoke(types, method);
            for method in types.methods(ty).filter(has_code) {
                self.add_root_method(method, reason, Allowance::WHOLE);
                if types.method_name(method) == ".ctor" {
                    self.add_services_of(Node::Symbol(self.cx.symbol(Code::Method(method))), method);
                }
            }
        }
    }

    fn add_root(&mut self, root: Root, reason: Reason, allowance: Allowance) {
        match root {
            Root::Type(ty) => self.add_root_type(ty, reason, allowance),
            Root::Method(method) => self.add_root_method(method, reason, allowance),
        }
    }

    pub(super) fn add_root_type(&mut self, ty: TypeId, reason: Reason, allowance: Allowance) {
        let descriptor = self.need(DataItem::Type(ty), reason);
        self.construct_at_run_time(ty, Node::Symbol(descriptor));
        self.grant(Node::Constructed(ty), allowance);
    }

    fn add_root_method(&mut self, method: MethodId, reason: Reason, allowance: Allowance) {
        self.add_run_time_root(Code::Method(method), reason, allowance);
        if let Ok(stub) = Code::invoker(self.cx.types, method) {
            self.add_run_time_root(stub, reason, allowance);
        }
    }

    pub(super) fn add_run_time_root(&mut self, code: Code, reason: Reason, allowance: Allowance) {
        if let Code::Method(method) = code {
            self.inhabit(self.cx.types.method_owner(method));
        }
        let symbol = self.need(code, reason);
        self.grant(Node::Symbol(symbol), allowance);
        self.reached.run_time_roots.insert(symbol);
    }

    /// Adds what the run-time compiler needs in order to use the same statics as compiled code.
    pub(super) fn share_with_run_time(&mut self, node: Node, item: &Item) {
        let (cx, shares) = (self.cx, Reason::new(node, "shares with the run-time compiler"));
        let holder = match *item {
            Item::Data(DataItem::Static(field)) => {
                if cx.types.is_thread_static(field) {
                    self.add_run_time_root(Code::ThreadStatic(field), shares, Allowance::USUAL);
                }
                field.owner
            }
            // A string's constructor has no code: another method makes the string.
            Item::Data(DataItem::MethodHandle(method))
                if cx.types.method_owner(method) == TypeId::STRING && cx.types.method_name(method) == ".ctor" =>
            {
                return;
            }
            // An expression tree names the methods that it will call by their handles.
            Item::Data(DataItem::MethodHandle(method)) if !cx.types.is_open_method(method) => {
                return self.add_root_method(
                    method,
                    Reason::new(node, "may be invoked through its handle"),
                    Allowance::LIBRARY,
                );
            }
            Item::Code(Code::Method(method)) => return self.follow_type_arguments(node, method),
            Item::Data(DataItem::Lambda(cache)) => {
                self.need(DataItem::Static(cache), shares);
                return;
            }
            Item::Data(DataItem::Frozen(holder, _)) => holder,
            // The run-time compiler is told not to run the constructor again, so all that it left must be there.
            Item::Data(DataItem::InitializationState(holder)) if let Some(frozen) = cx.frozen(holder) => {
                for field in cx.types.static_fields(holder).filter(|field| frozen.fields.contains_key(field)) {
                    self.need(DataItem::Static(field), shares);
                }
                return;
            }
            _ => return,
        };
        if cx.frozen(holder).is_some() {
            self.need(DataItem::InitializationState(holder), shares);
        }
    }

    /// See [`Reflection::defers_app`]. What the methods reach stays compiled, so calls cross in both directions.
    pub(super) fn defer_app(&mut self) {
        for symbol in self.reached.found_symbols().collect::<Vec<_>>() {
            if let Item::Code(Code::Method(method)) = self.cx.item(symbol)
                && !self.cx.is_platform(self.cx.types.method_assembly(method))
            {
                self.functions[symbol] = None;
            }
        }
    }
}

fn is_invoke(types: &TypeSystem, method: MethodId) -> bool {
    types.is_delegate(types.method_owner(method)) && types.method_name(method) == "Invoke"
}
