//! What an open program compiles beyond what its entry point reaches, and what it leaves to the run-time compiler.

use cilc_data::root_list::Root;
use cilc_ir::SymbolId;
use cilc_items::{Code, DataItem, Item};
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};

use super::Search;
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
            self.need(Code::Method(types.open_method(import)?), root);
        }
        for helper in types.methods(types.find_type(cx.options.support, "Cilc.Helpers")?) {
            if !types.is_open_method(helper) {
                self.need(Code::Method(helper), root);
            }
        }
        for stub in Code::common_reflection_stubs(types) {
            self.need(stub, root);
        }
        for &assembly in [cx.options.input].iter().chain(reflection.whole_assemblies).chain(reflection.projects) {
            self.add_whole_assembly(assembly);
        }
        let listed = Reason { from: None, edge: "named in a root list" };
        for (position, line) in reflection.roots.iter().enumerate() {
            match line.resolve(types) {
                Some(Root::Type(ty)) => self.add_root_type(ty, listed),
                Some(Root::Method(method)) => self.add_root_method(method, listed),
                None => self.reached.stale_roots.push(position),
            }
        }
        Ok(())
    }

    /// All that needs no type arguments.
    fn add_whole_assembly(&mut self, assembly: AssemblyId) {
        let types = self.cx.types;
        let reason = Reason { from: None, edge: "its assembly is compiled whole" };
        let definitions = types.type_definitions(assembly).filter_map(|definition| types.open_type(definition).ok());
        for ty in definitions.filter(|&ty| !types.is_open(ty)) {
            self.add_root_type(ty, reason);
            let has_body = |method| matches!(types.body(method), Ok(Some(_))) && !types.is_open_method(method);
            let has_code = |&method: &MethodId| has_body(method) || is_invoke(types, method);
            types.methods(ty).filter(has_code).for_each(|method| self.add_root_method(method, reason));
        }
    }

    fn add_root_type(&mut self, ty: TypeId, reason: Reason) {
        let descriptor = self.need(DataItem::Type(ty), reason);
        self.construct_at_run_time(ty, Node::Symbol(descriptor));
    }

    fn add_root_method(&mut self, method: MethodId, reason: Reason) {
        self.inhabit(self.cx.types.method_owner(method));
        self.need(Code::Method(method), reason);
        if let Ok(stub) = Code::invoker(self.cx.types, method) {
            self.need(stub, reason);
        }
    }

    /// Adds what the run-time compiler needs in order to use the same statics as compiled code.
    pub(super) fn share_with_run_time(&mut self, node: Node, item: &Item) {
        let (cx, shares) = (self.cx, Reason::new(node, "shares with the run-time compiler"));
        let holder = match *item {
            Item::Data(DataItem::Static(field)) => {
                if cx.types.is_thread_static(field) {
                    self.need(Code::ThreadStatic(field), shares);
                }
                field.owner
            }
            // An expression tree names the methods that it will call by their handles.
            Item::Data(DataItem::MethodHandle(method)) if !cx.types.is_open_method(method) => {
                return self.add_root_method(method, Reason::new(node, "may be invoked through its handle"));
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

    /// Makes a method's symbol a way into the run-time compiler. What that mentions needs no visit.
    pub(super) fn defer(&mut self, symbol: SymbolId, method: MethodId) {
        let function = self.cx.defer(method).function;
        function.for_each_symbol(&mut |used| self.reach(Node::Symbol(used), Reason::new(Node::Symbol(symbol), "uses")));
        self.functions[symbol] = Some(Box::new(function));
    }

    /// See [`Reflection::defers_app`]. What the methods reach stays compiled, so calls cross in both directions.
    pub(super) fn defer_app(&mut self) {
        for symbol in self.reached.found_symbols().collect::<Vec<_>>() {
            if let Item::Code(Code::Method(method)) = self.cx.item(symbol)
                && !self.cx.is_platform(self.cx.types.method_assembly(method))
            {
                self.defer(symbol, method);
            }
        }
    }
}

fn is_invoke(types: &TypeSystem, method: MethodId) -> bool {
    types.is_delegate(types.method_owner(method)) && types.method_name(method) == "Invoke"
}
