//! The worklist: which symbols a program needs, and why.
//!
//! Four kinds of edge are conditional. An override waits until its selector is called and its type constructed
//! (`virtuals`). An instance method of a framework class waits until there can be an instance. Costly type facts
//! wait until code that reads them is reached (`type_facts`). And the code for a state waits until that is stored (`states`).
//!
//! An open program leaves some functions as IL (`allowance`), and adds what reflection may run (`hints`, `probe`).
//!
//! A deeply nested instantiation waits until nothing else is left, and then takes its turn by depth and name. So the
//! limits on generic recursion refuse the same methods, whichever was found first.

mod allowance;
mod frozen;
mod hints;
mod interop;
mod open;
mod probe;
mod states;
mod type_facts;
mod virtuals;

use std::collections::VecDeque;

use cilc_import::{Context, Failure, Imported, Problem, View};
use cilc_ir::{Function, SymbolId, TypeSearch};
use cilc_items::{Catch, Code, DataItem, Helper, Item};
use cilc_types::{Error as LoadError, MethodId, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use self::allowance::Allowance;
pub use self::type_facts::listed_interfaces;
use crate::endings::Endings;
use crate::nesting::{self, Nesting};
use crate::reached::{Functions, Node, Reached, Reason, Receiver};
use crate::{Error, Openness, Request, Result, Roots, linkage};

struct Search<'s> {
    cx: &'s Context<'s>,
    request: &'s Request<'s>,
    /// The program is closed so far, and need not stay so.
    may_open: bool,
    reached: Reached,
    functions: Functions,
    queue: VecDeque<Node>,
    endings: Endings<'s>,
    nesting: Nesting,
    /// The instantiations that are nested deeply enough to have to take turns.
    deep: Vec<(SymbolId, MethodId)>,
    /// The classes that some object is, or is used as, an instance of.
    inhabited: FxHashSet<TypeId>,
    waiting_for_instance: FxHashMap<TypeId, Vec<SymbolId>>,
    virtuals: virtuals::Index,
    allowances: allowance::Allowances,
    hints: hints::Hints,
    /// For each of [`Reached::generated`].
    generated_frames: Vec<cilc_data::generated::Frame>,
    probes: probe::Probes,
    states: states::States,
    /// How many of the types that have a descriptor have been examined for being dynamic implementations.
    examined_types: usize,
}

pub fn run(cx: &Context, request: &Request) -> Result<(Reached, Functions)> {
    let has_unknown_classes = matches!(request.roots, Roots::Methods(_));
    let may_open = !request.is_open && request.reflection.openness == Openness::AsNeeded && !has_unknown_classes;
    let mut search = Search {
        cx,
        may_open,
        request,
        reached: Reached { is_open: request.is_open, has_unknown_classes, ..Reached::default() },
        functions: Functions::new(),
        queue: VecDeque::new(),
        endings: Endings::new(request.imports),
        nesting: Nesting::default(),
        deep: Vec::new(),
        inhabited: FxHashSet::default(),
        waiting_for_instance: FxHashMap::default(),
        virtuals: virtuals::Index::default(),
        allowances: Default::default(),
        hints: Default::default(),
        generated_frames: Vec::new(),
        probes: Default::default(),
        states: Default::default(),
        examined_types: 0,
    };
    search.add_roots(request)?;
    let opening = may_open
        .then(|| search.demand("Metadata"))
        .transpose()?
        .map(|demand| Node::Symbol(cx.symbol(Code::Method(demand))));
    while !search.queue.is_empty() || search.visit_shallowest()? {
        while let Some(node) = if request.is_depth_first { search.queue.pop_back() } else { search.queue.pop_front() } {
            if Some(node) == opening {
                request.imports.finish(cx, std::iter::empty());
                return Ok((Reached { opened_by: opening, ..search.reached }, Functions::new()));
            }
            search.visit(node)?;
        }
        search.run_probes();
        search.enter_new_states();
        search.add_type_facts()?;
        search.add_interop_facts()?;
    }
    if !request.is_open {
        search.stand_in_for_waiting()?;
    }
    search.name_generated_frames();
    search.keep_what_was_asked_for();
    if request.reflection.defers_app {
        search.defer_app();
    }
    tracing::info!(nodes = search.reached.nodes.len(), types = search.reached.types.len(), "reached");
    Ok(search.finish())
}

impl Search<'_> {
    fn add_roots(&mut self, request: &Request) -> Result<()> {
        let (cx, roots, root) = (self.cx, request.roots, Reason { from: None, edge: "needed by the runtime" });
        if let Roots::Methods(methods) = roots {
            methods
                .iter()
                .for_each(|&method| _ = self.need(Code::Method(method), Reason { from: None, edge: "asked for" }));
        } else {
            for export in cx.bindings.exports().iter().filter(|export| roots.needs_runtime_entry(export.symbol)) {
                self.need(Code::RuntimeEntry(export.method), root);
            }
            self.need(DataItem::Program, root);
        }
        if let Roots::Exports(exports) = roots {
            exports.iter().for_each(|&(method, _)| {
                _ = self.need(Code::NativeEntry(method), Reason { from: None, edge: "exported" })
            });
        }
        self.need(DataItem::Assembly(cx.options.input), root);
        let searchers =
            [TypeSearch::Parents, TypeSearch::Interfaces, TypeSearch::Rules, TypeSearch::Cast].map(Helper::searcher);
        for helper in [Helper::ThrowNullReference].into_iter().chain(searchers) {
            self.need(Code::Method(cx.helper(helper)?), root);
        }
        for ty in [TypeId::STRING, cx.types.known().runtime_type] {
            self.reach(Node::Constructed(ty), root);
        }
        if request.is_open { self.add_open_roots(&request.reflection, root) } else { Ok(()) }
    }

    /// Gives a body to each method of a class that has no instances.
    fn stand_in_for_waiting(&mut self) -> Result<()> {
        let null_reference = self.cx.symbol(Code::Method(self.cx.helper(Helper::ThrowNullReference)?));
        let mut waiting: Vec<SymbolId> =
            std::mem::take(&mut self.waiting_for_instance).into_values().flatten().collect();
        waiting.sort_unstable();
        for symbol in waiting {
            let Item::Code(Code::Method(method)) = self.cx.item(symbol) else { unreachable!("only methods wait") };
            self.functions[symbol] = Some(Box::new(self.cx.call_on_null(method, null_reference)));
        }
        Ok(())
    }

    /// Puts what was found in the order of names, which unlike that of discovery survives an edit.
    fn finish(self) -> (Reached, Functions) {
        let Search { cx, request, mut reached, functions, .. } = self;
        reached.symbols = request.imports.finish(cx, reached.found_symbols());
        reached.symbols.sort_unstable_by(|(_, a), (_, b)| a.cmp(b));
        // The code that makes one may have been cut off.
        let is_reached = |&target: &SymbolId| reached.reasons.contains_key(&Node::Symbol(target));
        reached.delegate_targets.values_mut().for_each(|targets| targets.retain(is_reached));
        let described = |symbol| if let Item::Data(DataItem::Type(ty)) = cx.item(symbol) { Some(ty) } else { None };
        reached.types = reached.symbols().filter_map(described).collect();
        (reached, functions)
    }

    /// Visits the least nested of the instantiations that wait for their turn. Says whether there were any.
    fn visit_shallowest(&mut self) -> Result<bool> {
        let types = self.cx.types;
        let Some(depth) = self.deep.iter().map(|&(_, method)| types.method_nesting_depth(method)).min() else {
            return Ok(false);
        };
        let mut shallowest: Vec<_> =
            self.deep.extract_if(.., |&mut (_, method)| types.method_nesting_depth(method) == depth).collect();
        shallowest.sort_by_cached_key(|&(symbol, _)| self.cx.name(symbol));
        for (symbol, method) in shallowest {
            match self.nesting.admit(types, method) {
                Ok(()) => self.visit_function(symbol, &Code::Method(method))?,
                Err(_) if self.reached.is_open => {}
                Err(_) if self.may_open && !self.cx.is_platform(types.method_assembly(method)) => {
                    self.open_for(symbol)?
                }
                Err(problem) => self.refuse(symbol, method, problem)?,
            }
        }
        Ok(true)
    }

    fn reach(&mut self, node: Node, reason: Reason) {
        self.mention(node, reason);
        self.grant(node, Allowance::USUAL);
    }

    /// The same, with no allowance.
    fn mention(&mut self, node: Node, reason: Reason) {
        self.reached.reasons.entry(node).or_insert_with(|| {
            self.reached.nodes.push(node);
            self.queue.push_back(node);
            reason
        });
    }

    fn need(&mut self, item: impl Into<Item>, reason: Reason) -> SymbolId {
        let symbol = self.cx.symbol(item);
        self.reach(Node::Symbol(symbol), reason);
        symbol
    }

    fn visit(&mut self, node: Node) -> Result<()> {
        let symbol = match node {
            Node::Symbol(symbol) => symbol,
            Node::Constructed(ty) => {
                self.need(DataItem::Type(ty), Reason::new(node, "is described by"));
                self.inhabit(ty);
                return self.add_receiver(Receiver::Type(ty));
            }
        };
        let (uses, item) = (Reason::new(node, "uses"), self.cx.item(symbol));
        if self.reached.is_open {
            self.share_with_run_time(node, &item);
        }
        match item {
            Item::Code(ref code) if !self.admit(symbol, code) => {}
            Item::Code(Code::Method(method)) if self.lacks_instance(method) => {
                self.waiting_for_instance.entry(self.cx.types.method_owner(method)).or_default().push(symbol);
            }
            Item::Code(Code::Method(method)) => {
                self.nesting.count(self.cx, method)?;
                match nesting::is_deep(self.cx, method) {
                    true => self.deep.push((symbol, method)),
                    false => self.visit_function(symbol, &Code::Method(method))?,
                }
            }
            Item::Code(code) => self.visit_function(symbol, &code)?,
            Item::Selector(selector) => self.add_selector(symbol, selector)?,
            Item::Data(DataItem::Type(ty)) => self.visit_descriptor(node, ty),
            Item::Data(DataItem::TypeObject(ty) | DataItem::Catch(Catch::Class(ty))) => {
                self.need(DataItem::Type(ty), uses);
            }
            Item::Data(DataItem::Static(field)) => self.visit_static(node, field),
            Item::Data(DataItem::Frozen(holder, index)) => self.visit_frozen_object(node, holder, index),
            Item::Data(DataItem::Lambda(field)) => self.visit_lambda(node, field)?,
            Item::Data(DataItem::Catch(Catch::Filter(filter))) => self.reach(Node::Symbol(filter), uses),
            Item::Data(DataItem::ArrayTemplate { vector }) => {
                self.need(DataItem::Type(self.cx.types.known().array), uses);
                self.inhabit(self.cx.types.known().array);
                self.add_receiver(Receiver::ArrayTemplate { vector })?;
            }
            Item::Data(DataItem::ImportCell(method)) => {
                if let Some(target) = linkage::direct_target(self.cx, self.request.direct_imports, method) {
                    self.need(target, uses);
                }
            }
            Item::Data(_) | Item::External(_) | Item::ExternalThreadLocal(_) => {}
        }
        Ok(())
    }

    fn lacks_instance(&self, method: MethodId) -> bool {
        let types = self.cx.types;
        let owner = types.method_owner(method);
        // Arrays stand in for SZArrayHelper, and arrays and delegates for their own kind by variance.
        let is_plain_class = types.is_reference_type(owner)
            && !(types.is_interface(owner)
                || types.is_delegate(owner)
                || types.is_array(owner)
                || owner == types.known().sz_array_helper);
        is_plain_class
            && !self.reached.has_unknown_classes
            && !types.is_static(method)
            && self.cx.is_platform(types.method_assembly(method))
            && !self.inhabited.contains(&owner)
    }

    fn inhabit(&mut self, ty: TypeId) {
        for class in self.cx.types.ancestors(ty) {
            if !self.inhabited.insert(class) {
                break;
            }
            self.queue.extend(self.waiting_for_instance.remove(&class).into_iter().flatten().map(Node::Symbol));
        }
    }

    fn add_view(&mut self, view: View) {
        match view {
            View::SameLayout(class) | View::As(class) => self.inhabit(class),
            View::ByOffset(field) => self.states.allow_any(field),
            View::AsAnything => {}
        }
        self.reached.overlaps.add(self.cx, view);
    }

    /// Only the run-time compiler can follow a generic recursion as far as it really goes.
    fn open_for(&mut self, symbol: SymbolId) -> Result<()> {
        let demand = self.demand("Metadata")?;
        self.need(
            Code::Method(demand),
            Reason::new(Node::Symbol(symbol), "has ever larger type arguments, so it needs"),
        );
        Ok(())
    }

    fn refuse(&mut self, symbol: SymbolId, method: MethodId, problem: Problem) -> Result<()> {
        let thrower =
            self.cx.refuse(&Code::Method(method), problem).map_err(|failure| Error::Support(failure.to_string()))?;
        self.add_function(symbol, thrower);
        Ok(())
    }

    fn visit_function(&mut self, symbol: SymbolId, code: &Code) -> Result<()> {
        let imported = self.endings.take_import(symbol).map_or_else(|| self.request.imports.get(self.cx, code), Ok);
        let imported = imported.map_err(|failure| Error::Support(failure.to_string()))?;
        let lacks_assembly =
            |failure: &Failure| matches!(failure.problem, Problem::Load(LoadError::MissingAssembly { .. }));
        match *code {
            // By the time of the call, the program may have loaded the assembly, or have a handler that does.
            Code::Method(_) if self.reached.is_open && imported.failure.as_ref().is_some_and(lacks_assembly) => {
                self.reached.failures.extend(imported.failure.map(|failure| (symbol, failure)));
            }
            _ => self.add_function(symbol, imported),
        }
        Ok(())
    }

    fn add_function(
        &mut self,
        symbol: SymbolId,
        Imported { mut function, constructs, views, delegates, states, failure }: Imported,
    ) {
        function.cut_after_last_calls(|callee| callee != symbol && self.endings.never_returns(self.cx, callee));
        function.signature.never_returns = function.never_returns();
        // A loop that ends by a throw may be the program's main work.
        function.cold |= function.signature.never_returns && !function.has_loop();

        let function = self.follow_states(symbol, function, &states);
        self.follow_mentions(symbol, function, &Vec::from_iter(constructs.into_iter().map(Node::Constructed)));
        views.into_iter().for_each(|view| self.add_view(view));
        for (ty, target) in delegates {
            self.reached.delegate_targets.entry(ty).or_default().push(target);
        }
        self.reached.failures.extend(failure.map(|failure| (symbol, failure)));
    }

    /// Makes the function the symbol's. `constructs` are the types that it has the runtime allocate.
    fn follow_mentions(&mut self, symbol: SymbolId, function: Function, constructs: &[Node]) {
        let node = Node::Symbol(symbol);
        let allocated = Vec::from_iter(function.insts().filter_map(|inst| self.allocated_by(&inst.op)));
        allocated.iter().chain(constructs).for_each(|&made| self.mention(made, Reason::new(node, "constructs")));
        function.for_each_symbol(&mut |used| self.mention(Node::Symbol(used), Reason::new(node, "uses")));
        self.allow_mentions(symbol, &function, constructs);
        if self.reached.is_open {
            self.follow_hints(symbol, &function);
        }
        self.functions[symbol] = Some(Box::new(function));
    }
}
