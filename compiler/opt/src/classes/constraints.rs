//! Turns a program into constraints on where its references flow.
//!
//! The analysis tells apart neither the calls of a function nor the objects that have a field. All virtual calls of one
//! selector share a node for each argument and result. Whatever it cannot follow, such as an array's element or what a
//! delegate is passed, has any class that its declared type allows.

use cilc_ir::{
    Annotation, Call, EntityRef, Function, Inst, Op, Operand, Program, Region, SecondaryMap, SymbolId, Terminator, Ty,
    World,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::solver::{Node, System};
use crate::Functions;
use crate::facts::class_of_data;
use crate::sources::{Source, Sources};

/// Another thread prepares this many functions while the ones before are being read.
const BATCH_SIZE: usize = 256;

/// The nodes of each function: one for each value, and then one for each result.
#[derive(Default)]
pub struct Nodes(SecondaryMap<SymbolId, Option<FunctionNodes>>);

#[derive(Clone, Copy)]
struct FunctionNodes {
    values: Node,
    results: Node,
    returns_pointer: bool,
}

/// A node that functions have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    /// By the class that declares it, and its offset.
    Field(SymbolId, u32),
    Static(SymbolId),
    /// By selector and position.
    Argument(SymbolId, usize),
    Result(SymbolId, usize),
}

pub struct Constraints<'p> {
    program: &'p Program,
    functions: &'p Functions,
    system: System<'p>,
    nodes: Nodes,
    shared: FxHashMap<Shared, Node>,
    /// The functions, selectors and statics whose address goes somewhere that is not followed.
    exposed: FxHashSet<SymbolId>,
    /// The classes that have a field of which that is true.
    exposed_classes: FxHashSet<SymbolId>,
    /// The position of `this` among the arguments of each selector that is called.
    receivers: FxHashMap<SymbolId, usize>,
}

/// The function whose instructions are being read.
struct Current<'a> {
    symbol: SymbolId,
    function: &'a Function,
    sources: Sources,
}

impl Nodes {
    pub fn of_value(&self, function: SymbolId, index: usize) -> Option<Node> {
        Some(Node(self.0[function]?.values.0 + index as u32))
    }

    fn of_result(&self, function: SymbolId, index: usize) -> Option<Node> {
        Some(Node(self.0[function]?.results.0 + index as u32))
    }

    /// The first result of each function, if that is a pointer.
    pub fn results(&self) -> impl Iterator<Item = (SymbolId, Node)> {
        self.0.iter().filter_map(|(id, nodes)| Some((id, nodes.filter(|nodes| nodes.returns_pointer)?.results)))
    }
}

impl<'p> Constraints<'p> {
    pub fn collect(program: &'p Program, functions: &'p Functions, helpers: &[SymbolId]) -> (Nodes, System<'p>) {
        let mut this = Constraints {
            program,
            functions,
            system: System::default(),
            nodes: Nodes::default(),
            shared: FxHashMap::default(),
            exposed: helpers.iter().copied().collect(),
            exposed_classes: FxHashSet::default(),
            receivers: FxHashMap::default(),
        };
        let all = || functions.iter().filter_map(|(id, function)| Some((id, function.as_deref()?)));
        for (id, function) in all() {
            let [values, results] =
                [function.values.len(), function.signature.results.len()].map(|count| this.system.add_nodes(count));
            let returns_pointer = function.signature.results.first() == Some(&Ty::Ptr);
            this.nodes.0[id] = Some(FunctionNodes { values, results, returns_pointer });
        }
        let prepare = |&(symbol, function): &_| Current { symbol, function, sources: Sources::of(function) };
        let mut ready = Vec::new();
        for batch in Vec::from_iter(all()).chunks(BATCH_SIZE).chain([&[][..]]) {
            let read = || ready.into_iter().for_each(|current| this.read_function(&current));
            ((), ready) = rayon::join(read, || batch.iter().map(prepare).collect::<Vec<_>>());
        }
        this.read_data();
        program.hierarchy.selectors.iter().for_each(|(&selector, answers)| this.join_targets(selector, answers));
        all().for_each(|(id, function)| this.seed_params(id, function));
        this.seed_shared();
        (this.nodes, this.system)
    }

    fn shared(&mut self, shared: Shared) -> Node {
        *self.shared.entry(shared).or_insert_with(|| self.system.add_nodes(1))
    }

    fn value(&self, current: &Current, value: cilc_ir::ValueId) -> Node {
        self.nodes.of_value(current.symbol, value.index()).expect("every function has nodes")
    }

    fn read_function(&mut self, current: &Current) {
        let function = current.function;
        for (&value, annotation) in &function.annotations {
            if let Annotation::Declared(ty) = annotation
                && let Some(declared) = self.program.hierarchy.declared.get(ty)
            {
                self.system.bound(self.value(current, value), declared);
            }
        }
        for block in function.blocks.values() {
            block.insts.iter().for_each(|inst| self.read_inst(current, inst));
            let own_result = |nodes: &Nodes, index| nodes.of_result(current.symbol, index);
            match &block.terminator {
                Terminator::Jump(target, args) => {
                    for (&arg, &param) in args.iter().zip(&function.blocks[*target].params) {
                        self.assign(current, arg, Some(self.value(current, param)));
                    }
                }
                Terminator::Return(results) => results
                    .iter()
                    .enumerate()
                    .for_each(|(index, &result)| self.assign(current, result, own_result(&self.nodes, index))),
                Terminator::TailCall(call) => {
                    let results: Vec<_> =
                        (0..call.signature.results.len()).filter_map(|index| own_result(&self.nodes, index)).collect();
                    self.read_call(current, call, &results);
                }
                other => other.for_each_operand(&mut |&operand| self.expose(current, operand)),
            }
        }
    }

    fn read_inst(&mut self, current: &Current, inst: &Inst) {
        let pointers = inst.results.iter().filter(|&&result| current.function.values[result] == Ty::Ptr);
        let result = pointers.map(|&result| self.value(current, result)).next();
        match (&inst.op, result) {
            (Op::Call(call), _) => {
                let results: Vec<_> = inst.results.iter().map(|&result| self.value(current, result)).collect();
                self.read_call(current, call, &results)
            }
            (&Op::Load(address, access), Some(result)) => match self.place(current, address, access.region) {
                Some(place) => self.system.flow(place, result),
                None => self.system.seed_any(result),
            },
            // Reading a reference as a number changes nothing.
            (Op::Load(..), None) => {}
            (&Op::Store { address, value, access }, _) if current.function.type_of(value) == Ty::Ptr => {
                let place = self.place(current, address, access.region);
                self.assign(current, value, place)
            }
            (&Op::NewObject { method_table: Operand::Symbol(class), .. }, Some(result))
            | (&Op::NewArray { method_table: Operand::Symbol(class), .. }, Some(result)) => {
                self.system.seed(result, [class])
            }
            (&Op::Select { if_true, if_false, .. }, Some(_)) => {
                [if_true, if_false].into_iter().for_each(|operand| self.assign(current, operand, result))
            }
            (&Op::IsInstance { object, tested, .. }, Some(node)) => {
                self.program.hierarchy.declared.get(&tested).inspect(|declared| self.system.bound(node, declared));
                self.assign(current, object, result)
            }
            (op, _) => {
                op.for_each_operand(&mut |&operand| self.expose(current, operand));
                result.inspect(|&result| self.system.seed_any(result));
            }
        }
    }

    /// The field or static that an access is to. Any other use of an address exposes what it points to.
    fn place(&mut self, current: &Current, address: Operand, region: Region) -> Option<Node> {
        let place = match (address, current.function.annotation(address), region) {
            (Operand::Symbol(field), _, Region::Static) => Shared::Static(field),
            (_, Some(&Annotation::FieldOf(class)), Region::Field(offset)) => Shared::Field(class, offset),
            _ => {
                self.expose(current, address);
                return None;
            }
        };
        Some(self.shared(place))
    }

    fn expose(&mut self, current: &Current, operand: Operand) {
        match (operand, current.sources.get(operand), current.function.annotation(operand)) {
            (Operand::Symbol(symbol), ..) | (_, Source::Dispatch { selector: symbol, .. }, _) => {
                _ = self.exposed.insert(symbol)
            }
            (_, Source::Offset { .. }, Some(&Annotation::FieldOf(class))) => _ = self.exposed_classes.insert(class),
            _ => {}
        }
    }

    /// The operand is copied to a node, or to somewhere that is not followed.
    fn assign(&mut self, current: &Current, operand: Operand, to: Option<Node>) {
        if current.function.type_of(operand) != Ty::Ptr || operand == Operand::NULL {
            return;
        }
        self.expose(current, operand);
        match (operand, to) {
            (_, None) => {}
            (Operand::Value(value), Some(to)) => self.system.flow(self.value(current, value), to),
            (_, Some(to)) => self.seed_with_object(to, operand.as_symbol()),
        }
    }

    fn seed_with_object(&mut self, node: Node, object: Option<SymbolId>) {
        match object.and_then(|object| class_of_data(self.program, object)) {
            Some(class) => self.system.seed(node, [class]),
            None => self.system.seed_any(node),
        }
    }

    fn read_call(&mut self, current: &Current, call: &Call, results: &[Node]) {
        let callee = call.callee.as_symbol().filter(|&callee| self.functions[callee].is_some());
        let (selector, receiver) = match current.sources.get(call.callee) {
            Source::Dispatch { object, selector, .. } => {
                (Some(selector), call.args.iter().position(|&arg| arg == object))
            }
            _ => (None, None),
        };
        self.receivers.extend(selector.zip(receiver));
        let is_pointer = |&(_, &arg): &(usize, &Operand)| current.function.type_of(arg) == Ty::Ptr;
        for (index, &arg) in
            call.args.iter().enumerate().filter(is_pointer).filter(|&(index, _)| Some(index) != receiver)
        {
            let of_selector = selector.map(|selector| self.shared(Shared::Argument(selector, index)));
            self.assign(current, arg, of_selector.or_else(|| self.nodes.of_value(callee?, index)));
        }
        for (index, &result) in
            results.iter().enumerate().filter(|&(index, _)| call.signature.results[index] == Ty::Ptr)
        {
            let of_selector = selector.map(|selector| self.shared(Shared::Result(selector, index)));
            match of_selector.or_else(|| self.nodes.of_result(callee?, index)) {
                Some(returned) => self.system.flow(returned, result),
                None => self.system.seed_any(result),
            }
        }
    }

    /// What static constructors left in objects and statics, and whose addresses other data has.
    fn read_data(&mut self) {
        let (program, hierarchy) = (self.program, &self.program.hierarchy);
        for (id, symbol) in program.symbols.iter() {
            self.exposed.extend(symbol.exported.then_some(id));
            let is_table = hierarchy.classes.contains_key(&id) || program.address_list == Some(id);
            let Some(data) = program.data(id).filter(|_| !is_table) else { continue };
            let class = class_of_data(program, id);
            for pointer in &data.pointers {
                self.exposed.insert(pointer.target);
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
            if self.exposed.contains(&selector) {
                self.exposed.insert(target);
            }
            for index in 0..function.signature.params.len() {
                let param = self.nodes.of_value(target, index).expect("every function has nodes");
                self.shared
                    .get(&Shared::Argument(selector, index))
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
                let nodes = self.nodes.of_result(target, index).zip(self.shared.get(&Shared::Result(selector, index)));
                nodes.inspect(|&(returned, &result)| self.system.flow(returned, result));
            }
        }
    }

    fn seed_params(&mut self, id: SymbolId, function: &Function) {
        let pointers = function.signature.params.iter().enumerate().filter(|(_, param)| param.ty == Ty::Ptr);
        for node in pointers.filter_map(|(index, _)| self.nodes.of_value(id, index)) {
            if self.exposed.contains(&id) {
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
                Shared::Static(field) if self.exposed.contains(&field) => self.system.seed_any(node),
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
