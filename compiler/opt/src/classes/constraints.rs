//! Joins the [`Flows`] of all functions with the program's data and hierarchy, as constraints for the solver.

use cilc_ir::{EntityRef, Function, Program, SecondaryMap, SymbolId, Ty, World};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flows::{Flow, Flows, Holder, Shared};
use super::solver::{Node, System};
use crate::Functions;
use crate::findings::class_of_data;

/// The nodes of each function: one for each value, and then one for each result.
#[derive(Default)]
pub struct Nodes(SecondaryMap<SymbolId, Option<FunctionNodes>>);

#[derive(Clone, Copy)]
struct FunctionNodes {
    values: Node,
    results: Node,
    end: Node,
    returns_pointer: bool,
}

pub struct Constraints<'p> {
    program: &'p Program,
    functions: &'p Functions,
    system: System<'p>,
    nodes: Nodes,
    shared: FxHashMap<Shared, Node>,
    /// The functions, selectors and statics whose address goes somewhere that is not followed.
    exposed: SecondaryMap<SymbolId, bool>,
    /// The classes that have a field of which that is true.
    exposed_classes: FxHashSet<SymbolId>,
    /// The position of `this` among the arguments of each selector that is called.
    receivers: FxHashMap<SymbolId, usize>,
}

impl Nodes {
    pub fn of_value(&self, function: SymbolId, index: usize) -> Option<Node> {
        let FunctionNodes { values, results, .. } = self.0[function]?;
        Some(Node(values.0 + index as u32)).filter(|&node| node < results)
    }

    fn of_result(&self, function: SymbolId, index: usize) -> Option<Node> {
        let FunctionNodes { results, end, .. } = self.0[function]?;
        Some(Node(results.0 + index as u32)).filter(|&node| node < end)
    }

    /// The first result of each function, if that is a pointer.
    pub fn results(&self) -> impl Iterator<Item = (SymbolId, Node)> {
        self.0.iter().filter_map(|(id, nodes)| Some((id, nodes.filter(|nodes| nodes.returns_pointer)?.results)))
    }
}

impl<'p> Constraints<'p> {
    /// Of the functions it reads only the signatures.
    pub fn collect(
        program: &'p Program,
        functions: &'p Functions,
        flows: &[(SymbolId, &Flows)],
        helpers: &[SymbolId],
    ) -> (Nodes, System<'p>) {
        let mut this = Constraints {
            program,
            functions,
            system: System::default(),
            nodes: Nodes::default(),
            shared: FxHashMap::default(),
            exposed: SecondaryMap::from_iter(helpers.iter().map(|&id| (id, true))),
            exposed_classes: FxHashSet::default(),
            receivers: FxHashMap::default(),
        };
        let all = || flows.iter().filter_map(|&(id, flows)| Some((id, functions[id].as_deref()?, flows)));
        for (id, function, flows) in all() {
            let counts = [flows.value_count as usize, function.signature.results.len(), 0];
            let [values, results, end] = counts.map(|count| this.system.add_nodes(count));
            let returns_pointer = function.signature.results.first() == Some(&Ty::Ptr);
            this.nodes.0[id] = Some(FunctionNodes { values, results, end, returns_pointer });
        }
        all().for_each(|(id, _, flows)| flows.flows.iter().for_each(|&flow| _ = this.add(id, flow)));
        this.read_data();
        program.hierarchy.selectors.iter().for_each(|(&selector, answers)| this.join_targets(selector, answers));
        all().for_each(|(id, function, _)| this.seed_params(id, function));
        this.seed_shared();
        (this.nodes, this.system)
    }

    /// Gives `None` if the flow leads to somewhere that is not followed.
    fn add(&mut self, function: SymbolId, flow: Flow) -> Option<()> {
        match flow {
            Flow::Copy(from, to) => match (self.node(function, from), self.node(function, to)?) {
                (Some(from), to) => self.system.flow(from, to),
                (None, to) => self.system.seed_any(to),
            },
            Flow::Address(object, to) => self.node(function, to).map(|to| self.seed_with_object(to, Some(object)))?,
            Flow::New(class, value) => self.system.seed(self.nodes.of_value(function, value.index())?, [class]),
            Flow::Anything(to) => self.node(function, to).map(|to| self.system.seed_any(to))?,
            Flow::Bound(ty, value) => {
                let declared = self.program.hierarchy.declared.get(&ty)?;
                self.system.bound(self.nodes.of_value(function, value.index())?, declared)
            }
            Flow::Expose(symbol) => self.exposed[symbol] = true,
            Flow::ExposeField(class) => _ = self.exposed_classes.insert(class),
            Flow::Receiver(selector, index) => _ = self.receivers.insert(selector, index as usize),
        }
        Some(())
    }

    /// `None` for a part of a function that the program does not have.
    fn node(&mut self, function: SymbolId, holder: Holder) -> Option<Node> {
        match holder {
            Holder::Value(value) => self.nodes.of_value(function, value.index()),
            Holder::OwnResult(index) => self.nodes.of_result(function, index as usize),
            Holder::Param(callee, index) => self.nodes.of_value(callee, index as usize),
            Holder::Result(callee, index) => self.nodes.of_result(callee, index as usize),
            Holder::Shared(shared) => Some(*self.shared.entry(shared).or_insert_with(|| self.system.add_nodes(1))),
        }
    }

    fn seed_with_object(&mut self, node: Node, object: Option<SymbolId>) {
        match object.and_then(|object| class_of_data(self.program, object)) {
            Some(class) => self.system.seed(node, [class]),
            None => self.system.seed_any(node),
        }
    }

    /// What static constructors left in objects and statics, and whose addresses other data has.
    fn read_data(&mut self) {
        let (program, hierarchy) = (self.program, &self.program.hierarchy);
        for (id, symbol) in program.symbols.iter() {
            self.exposed[id] |= symbol.exported;
            let is_table = hierarchy.classes.contains_key(&id) || program.address_list == Some(id);
            let Some(data) = program.data(id).filter(|_| !is_table) else { continue };
            let class = class_of_data(program, id);
            for pointer in &data.pointers {
                self.exposed[pointer.target] = true;
                let ancestors = class.into_iter().flat_map(|class| hierarchy.ancestors(class));
                for place in ancestors.map(|class| Shared::Field(class, pointer.offset)).chain([Shared::Static(id)]) {
                    if let Some(&node) = self.shared.get(&place) {
                        self.seed_with_object(node, Some(pointer.target).filter(|_| pointer.addend == 0));
                    }
                }
            }
        }
    }

    fn join_targets(&mut self, selector: SymbolId, answers: &[(SymbolId, SymbolId)]) {
        let mut by_target = answers.to_vec();
        by_target.sort_unstable_by_key(|&(_, target)| target);
        for answers in by_target.chunk_by(|a, b| a.1 == b.1) {
            let target = answers[0].1;
            let Some(function) = &self.functions[target] else { continue };
            self.exposed[target] |= self.exposed[selector];
            for index in 0..function.signature.params.len() {
                let param = self.nodes.of_value(target, index).expect("every function has nodes");
                self.shared
                    .get(&Shared::Argument(selector, index as u32))
                    .inspect(|&&argument| self.system.flow(argument, param));
                if self.receivers.get(&selector) != Some(&index) {
                    continue;
                }
                // A table that is only a template, or that an interface has, is not the type word of the receiver.
                match answers.iter().all(|(class, _)| self.program.hierarchy.classes.contains_key(class)) {
                    true => self.system.seed(param, answers.iter().map(|&(class, _)| class)),
                    false => self.system.seed_any(param),
                }
            }
            for index in 0..function.signature.results.len() {
                let nodes =
                    self.nodes.of_result(target, index).zip(self.shared.get(&Shared::Result(selector, index as u32)));
                nodes.inspect(|&(returned, &result)| self.system.flow(returned, result));
            }
        }
    }

    fn seed_params(&mut self, id: SymbolId, function: &Function) {
        let pointers = function.signature.params.iter().enumerate().filter(|(_, param)| param.ty == Ty::Ptr);
        for node in pointers.filter_map(|(index, _)| self.nodes.of_value(id, index)) {
            if self.exposed[id] {
                self.system.seed_any(node);
            } else if self.program.hierarchy.world != World::Closed {
                self.system.doubt(node);
            }
        }
    }

    fn seed_shared(&mut self) {
        let hierarchy = &self.program.hierarchy;
        for (&shared, &node) in &self.shared {
            match shared {
                Shared::Static(field) if self.exposed[field] => self.system.seed_any(node),
                Shared::Field(class, _) if self.exposed_classes.contains(&class) => self.system.seed_any(node),
                Shared::Field(class, _)
                    if hierarchy.classes.get(&class).is_none_or(|class| class.has_unseen_stores) =>
                {
                    self.system.doubt(node)
                }
                _ if hierarchy.world != World::Closed => self.system.doubt(node),
                _ => {}
            }
        }
    }
}
