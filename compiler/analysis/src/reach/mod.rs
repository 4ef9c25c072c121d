//! The worklist: which symbols a program needs, and why.
//!
//! Three kinds of edge are conditional. An override waits until its selector is called and its type constructed
//! (`virtuals`). An instance method of a framework class waits until there can be an instance. And costly type facts
//! wait until code that reads them is reached (`type_facts`).

mod frozen;
mod interop;
mod open;
mod type_facts;
mod virtuals;

use std::collections::VecDeque;

use cilc_import::{Context, Failure, Imported, Overlaps, Problem, View};
use cilc_ir::{Function, Op, Operand, SecondaryMap, SymbolId, ValueId};
use cilc_items::{Catch, Code, DataItem, Helper, Item};
use cilc_types::{MethodId, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::type_facts::{Demands, listed_interfaces};
pub use self::virtuals::{Answers, Receiver};
use crate::{Error, Openness, Request, Result, Roots, endings, linkage};

/// CIL's `ret`, with which nearly every method that returns ends.
const RET: u8 = 0x2A;
/// A method this short may be a guard that a feature switch has left with nothing but its call to a thrower.
const MAX_GUARD_BYTES: usize = 16;
const MAX_GUARD_DEPTH: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Symbol(SymbolId),
    /// Instances of the type can exist.
    Constructed(TypeId),
}

#[derive(Clone, Copy)]
pub struct Reason {
    pub from: Option<Node>,
    /// What `from` does to the node.
    pub edge: &'static str,
}

#[derive(Default)]
pub struct Reached {
    /// In the order found, which depends on nothing but the inputs.
    pub nodes: Vec<Node>,
    pub reasons: FxHashMap<Node, Reason>,
    pub functions: SecondaryMap<SymbolId, Option<Box<Function>>>,
    pub failures: Vec<(SymbolId, Failure)>,
    /// Every type that has a descriptor.
    pub types: Vec<TypeId>,
    pub answers: Answers,
    /// The receivers that may be instances of each class or interface; see [`Reached::receivers_of`].
    receivers: FxHashMap<TypeId, Vec<Receiver>>,
    /// The code that delegates of each type are made with, as far as it is known.
    pub delegate_targets: FxHashMap<TypeId, Vec<SymbolId>>,
    /// In each function, the values that are the code of a delegate, with its type.
    pub delegate_calls: SecondaryMap<SymbolId, Vec<(ValueId, TypeId)>>,
    /// Whether code outside the program may bring objects of classes that it never constructs.
    pub has_unknown_classes: bool,
    pub demands: Demands,
    pub overlaps: Overlaps,
    /// Set if the search was given up because the program cannot be closed.
    pub opened_by: Option<Node>,
    /// See [`crate::Opened::stale_roots`].
    pub stale_roots: Vec<usize>,
    /// The generic definitions of the variant interfaces that have a descriptor.
    pub variant_interfaces: FxHashSet<TypeId>,
}

struct Search<'s> {
    cx: &'s Context<'s>,
    direct_imports: &'s [String],
    reached: Reached,
    queue: VecDeque<Node>,
    /// Functions imported early, to learn whether they return.
    previews: FxHashMap<SymbolId, Imported>,
    never_returns: FxHashMap<SymbolId, bool>,
    /// The classes that some object is, or is used as, an instance of.
    inhabited: FxHashSet<TypeId>,
    waiting_for_instance: FxHashMap<TypeId, Vec<SymbolId>>,
    virtuals: virtuals::Index,
    /// How many of the types that have a descriptor have been examined for being dynamic implementations.
    examined_types: usize,
}

pub fn run(cx: &Context, request: &Request) -> Result<Reached> {
    let roots = request.roots;
    let mut search = Search {
        cx,
        direct_imports: request.direct_imports,
        reached: Reached::default(),
        queue: VecDeque::new(),
        previews: FxHashMap::default(),
        never_returns: FxHashMap::default(),
        inhabited: FxHashSet::default(),
        waiting_for_instance: FxHashMap::default(),
        virtuals: virtuals::Index::default(),
        examined_types: 0,
    };
    let root = Reason { from: None, edge: "needed by the runtime" };
    if let Roots::Methods(methods) = roots {
        search.reached.has_unknown_classes = true;
        for &method in methods {
            search.need(Code::Method(method), Reason { from: None, edge: "asked for" });
        }
    } else {
        for export in cx.bindings.exports().iter().filter(|export| roots.needs_runtime_entry(export.symbol)) {
            search.need(Code::RuntimeEntry(export.method), root);
        }
        search.need(DataItem::Program, root);
    }
    if let Roots::Exports(exports) = roots {
        for &(method, _) in exports {
            search.need(Code::NativeEntry(method), Reason { from: None, edge: "exported" });
        }
    }
    search.need(DataItem::Assembly(cx.options.input), root);
    let null_reference = search.need(Code::Method(cx.helper(Helper::ThrowNullReference)?), root);
    for helper in crate::dispatch::type_tests::SPECIALIZED {
        search.need(Code::Method(cx.helper(helper)?), root);
    }
    for ty in [TypeId::STRING, cx.types.known().runtime_type] {
        search.reach(Node::Constructed(ty), root);
    }
    let may_open = request.reflection.openness == Openness::AsNeeded && !matches!(roots, Roots::Methods(_));
    let mut opening = None;
    if cx.options.world.is_open() {
        search.add_open_roots(&request.reflection, root)?;
    } else if may_open {
        opening = Some(Node::Symbol(cx.symbol(Code::Method(search.demand("Metadata")?))));
    }
    while !search.queue.is_empty() {
        while let Some(node) = search.queue.pop_front() {
            if Some(node) == opening {
                return Ok(Reached { opened_by: opening, ..search.reached });
            }
            search.visit(node)?;
            cx.nesting.exploded().map_or(Ok(()), |method| Err(Error::Exploded(cx.types.method_display(method))))?;
        }
        search.add_type_facts()?;
        search.add_interop_facts()?;
    }
    let mut waiting: Vec<SymbolId> = std::mem::take(&mut search.waiting_for_instance).into_values().flatten().collect();
    waiting.sort_unstable();
    for symbol in waiting {
        let Item::Code(Code::Method(method)) = cx.item(symbol) else { unreachable!("only methods wait") };
        if cx.options.world.is_open() {
            search.defer(symbol, method);
        } else {
            search.reached.functions[symbol] = Some(Box::new(cx.call_on_null(method, null_reference)));
        }
    }
    if request.reflection.interprets_app {
        search.defer_app();
    }
    tracing::info!(nodes = search.reached.nodes.len(), types = search.reached.types.len(), "reached");
    Ok(search.reached)
}

impl Reached {
    /// The symbol of an item that the program needs.
    pub fn symbol(&self, cx: &Context, item: impl Into<Item>) -> Option<SymbolId> {
        cx.existing_symbol(item).filter(|&symbol| self.reasons.contains_key(&Node::Symbol(symbol)))
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.nodes.iter().filter_map(|node| if let Node::Symbol(symbol) = *node { Some(symbol) } else { None })
    }

    /// In a build of cilc with debug assertions, which is what the tests use, checks all functions after a phase.
    pub fn verify_after(&self, cx: &Context, phase: &str) {
        for (id, function) in self.functions.iter().filter(|_| cfg!(debug_assertions)) {
            if let Some(Err(error)) = function.as_deref().map(cilc_ir::verify) {
                panic!("after {phase}, {} is invalid: {error}", cx.name(id));
            }
        }
    }

    pub fn is_constructed(&self, ty: TypeId) -> bool {
        self.reasons.contains_key(&Node::Constructed(ty))
    }
}

impl Reason {
    fn new(from: Node, edge: &'static str) -> Reason {
        Reason { from: Some(from), edge }
    }
}

impl Search<'_> {
    fn reach(&mut self, node: Node, reason: Reason) {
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
        if self.cx.options.world.is_open() {
            self.share_with_interpreter(node, &item);
        }
        match item {
            Item::Code(Code::Method(method)) if self.lacks_instance(method) => {
                self.waiting_for_instance.entry(self.cx.types.method_owner(method)).or_default().push(symbol);
            }
            Item::Code(code) => self.visit_function(symbol, &code)?,
            Item::Selector(selector) => self.add_selector(symbol, selector)?,
            Item::Data(DataItem::Type(ty)) => self.visit_descriptor(node, ty),
            Item::Data(DataItem::TypeObject(ty) | DataItem::Catch(Catch::Class(ty))) => {
                self.need(DataItem::Type(ty), uses);
            }
            Item::Data(DataItem::Static(field)) => self.visit_static(node, field),
            Item::Data(DataItem::Frozen(holder, index)) => self.visit_frozen_object(node, holder, index),
            Item::Data(DataItem::Catch(Catch::Filter(filter))) => self.reach(Node::Symbol(filter), uses),
            Item::Data(DataItem::ArrayTemplate { vector }) => {
                self.need(DataItem::Type(self.cx.types.known().array), uses);
                self.inhabit(self.cx.types.known().array);
                self.add_receiver(Receiver::ArrayTemplate { vector })?;
            }
            Item::Data(DataItem::ImportCell(method)) => {
                if let Some(target) = linkage::direct_target(self.cx, self.direct_imports, method) {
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
            && self.cx.is_system(types.method_assembly(method))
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
        if let View::SameLayout(class) | View::As(class) = view {
            self.inhabit(class);
        }
        self.reached.overlaps.add(self.cx, view);
    }

    fn is_left_to_interpreter(&self, imported: &Imported) -> bool {
        self.cx.options.world.is_open()
            && matches!(imported.failure, Some(Failure { problem: Problem::TooDeep(_), .. }))
    }

    fn import(&self, code: &Code) -> Result<Imported> {
        self.cx.import(code).map_err(|failure| Error::Support(failure.to_string()))
    }

    fn visit_function(&mut self, symbol: SymbolId, code: &Code) -> Result<()> {
        let imported = self.previews.remove(&symbol).map_or_else(|| self.import(code), Ok)?;
        if let Code::Method(method) = *code
            && self.is_left_to_interpreter(&imported)
        {
            self.defer(symbol, method);
            return Ok(());
        }
        let Imported { mut function, constructs, views, delegates, failure } = imported;
        endings::cut_after_last_calls(&mut function, |callee| callee != symbol && self.never_returns(callee, 0));
        function.signature.never_returns = endings::never_returns(&function);
        function.cold |= function.signature.never_returns && endings::only_throws(&function);

        let node = Node::Symbol(symbol);
        let allocated = function.blocks.values().flat_map(|block| &block.insts).filter_map(|inst| match inst.op {
            Op::NewObject { method_table: Operand::Symbol(table), .. }
            | Op::NewArray { method_table: Operand::Symbol(table), .. } => {
                if let Item::Data(DataItem::Type(ty)) = self.cx.item(table) { Some(ty) } else { None }
            }
            _ => None,
        });
        for ty in allocated.chain(constructs).collect::<Vec<_>>() {
            self.reach(Node::Constructed(ty), Reason::new(node, "constructs"));
        }
        function.for_each_symbol(&mut |used| self.reach(Node::Symbol(used), Reason::new(node, "uses")));
        views.into_iter().for_each(|view| self.add_view(view));
        for (ty, target) in delegates.made {
            self.reached.delegate_targets.entry(ty).or_default().push(target);
        }
        self.reached.delegate_calls[symbol] = delegates.invoked;
        self.reached.failures.extend(failure.map(|failure| (symbol, failure)));
        self.reached.functions[symbol] = Some(Box::new(function));
        Ok(())
    }

    /// Whether a function is known to end only by throwing. Only likely ones are imported to find out.
    fn never_returns(&mut self, symbol: SymbolId, depth: u32) -> bool {
        if let Some(function) = &self.reached.functions[symbol] {
            return function.signature.never_returns;
        }
        if let Some(&known) = self.never_returns.get(&symbol) {
            return known;
        }
        let Item::Code(code @ Code::Method(method)) = self.cx.item(symbol) else { return false };
        // Until the answer is in, a recursive call returns.
        self.never_returns.insert(symbol, false);
        let may_only_throw =
            |il: &[u8]| il.last() != Some(&RET) || (il.len() <= MAX_GUARD_BYTES && depth < MAX_GUARD_DEPTH);
        let is_likely = self.cx.types.body(method).is_ok_and(|body| body.is_some_and(|body| may_only_throw(body.code)));
        let preview = is_likely.then(|| self.import(&code).ok()).flatten();
        let Some(mut preview) = preview.filter(|preview| !self.is_left_to_interpreter(preview)) else { return false };
        endings::cut_after_last_calls(&mut preview.function, |callee| self.never_returns(callee, depth + 1));
        let answer = endings::never_returns(&preview.function);
        self.previews.insert(symbol, preview);
        self.never_returns.insert(symbol, answer);
        answer
    }
}
