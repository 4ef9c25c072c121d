//! Decides which of an open program's functions are left as IL. That cuts off all that lies behind them.
//!
//! The application is compiled, and so is library code unless only the way to a throw leads there. The framework is too
//! large for that: a method that no profile has seen run is compiled only if a chain of such methods leads to it from
//! the application, or a short one from another library. Nor is a method compiled for a branch that the framework's
//! profile never saw taken. Each node has the greatest *allowance* that any path gives it.

use std::cell::RefCell;

use cilc_ir::{BlockHeat, BlockId, Function, Heat, Op, Operand, SecondaryMap, SymbolId};
use cilc_items::{Code, DataItem, Item};
use cilc_metadata::flags::method_impl;
use cilc_types::MethodId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use crate::reached::Node;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allowance(u8);

#[derive(Default)]
pub struct Allowances {
    granted: FxHashMap<Node, Allowance>,
    /// Where a node's allowance goes on to.
    flows: FxHashMap<Node, Vec<(Node, Flow)>>,
    /// The functions whose allowance is too small so far.
    postponed: FxHashSet<SymbolId>,
    standings: RefCell<SecondaryMap<MethodId, Option<Standing>>>,
}

#[derive(Clone, Copy)]
enum Flow {
    Fixed(Allowance),
    Same,
    Lesser,
    Answer { selector: Node, receiver: Node, overrider: Overrider },
}

/// What the profile says of the type that answers a virtual call.
#[derive(Clone, Copy)]
enum Overrider {
    /// The override goes by who calls, and by who made the object.
    Familiar,
    /// It goes by who made the object.
    Unfamiliar,
    /// The framework makes such objects in case they are needed, and none was. What they inherit from a generic class is
    /// familiar only from other instantiations.
    Idle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Application,
    Runtime,
    Library,
    /// Of the framework, and seen by a profile.
    Familiar,
    Unfamiliar,
}

impl Allowance {
    /// Enough for all but the unfamiliar.
    pub const USUAL: Allowance = Allowance(1);
    /// Enough for a chain of three unfamiliar methods.
    pub const LIBRARY: Allowance = Allowance(4);
    pub const WHOLE: Allowance = Allowance(u8::MAX);
}

impl Allowances {
    fn of(&self, node: Node) -> Allowance {
        self.granted.get(&node).copied().unwrap_or_default()
    }

    fn through(&self, from: Node, flow: Flow) -> Allowance {
        match (flow, self.of(from)) {
            (Flow::Fixed(allowance), _) | (Flow::Same, allowance) | (Flow::Lesser, allowance @ Allowance::WHOLE) => {
                allowance
            }
            (Flow::Lesser, Allowance(own)) => Allowance(own.saturating_sub(1)).max(Allowance::USUAL),
            (Flow::Answer { selector, receiver, overrider }, _) => {
                match (overrider, self.of(selector), self.of(receiver)) {
                    (Overrider::Idle, _, made) if made <= Allowance::USUAL => Allowance::default(),
                    (Overrider::Unfamiliar, called, made) if called >= Allowance::USUAL => made,
                    (_, called, made) => called.min(made),
                }
            }
        }
    }
}

impl Search<'_> {
    pub(super) fn standing(&self, method: MethodId) -> Standing {
        *self.allowances.standings.borrow_mut()[method].get_or_insert_with(|| self.find_standing(method))
    }

    fn find_standing(&self, method: MethodId) -> Standing {
        let (cx, assembly) = (self.cx, self.cx.types.method_assembly(method));
        match assembly {
            _ if assembly == cx.options.input || self.request.reflection.favored_projects.contains(&assembly) => {
                Standing::Application
            }
            _ if assembly == cx.options.support => Standing::Runtime,
            _ if !cx.is_platform(assembly) => Standing::Library,
            _ if matches!(cx.bindings.binding(method), Ok(cilc_framework::Binding::Replaced(_))) => Standing::Runtime,
            _ if self.has_run(method) => Standing::Familiar,
            _ => Standing::Unfamiliar,
        }
    }

    fn has_run(&self, method: MethodId) -> bool {
        let key = self.reached.keys.of(self.cx, &Code::Method(method));
        self.request
            .own_profile
            .into_iter()
            .chain([self.request.framework_profile])
            .any(|it| it.of_method(key).is_some())
    }

    /// By the framework's profile. The program's own may have seen others run, so this does not judge what that has.
    fn blocks_that_ran(&self, symbol: SymbolId, function: &Function) -> Option<SecondaryMap<BlockId, bool>> {
        let Item::Code(code @ Code::Method(_)) = self.cx.item(symbol) else { return None };
        let key = self.reached.keys.of(self.cx, &code);
        let is_own = self.request.own_profile.is_some_and(|own| own.of_method(key).is_some());
        let counts = self.request.framework_profile.of_method(key).filter(|it| !is_own && !it.branches.is_empty())?;
        Some(cilc_profile::blocks_that_ran(function, cilc_profile::il_of(self.cx, &code), &counts.branches))
    }

    /// Says whether a function is to be compiled. If not, it is visited again when its allowance grows.
    pub(super) fn admit(&mut self, symbol: SymbolId, code: &Code) -> bool {
        // The run-time compiler cannot bind a P/Invoke at link time.
        let compiles_libraries = self.request.reflection.has_source_lines || !self.request.direct_imports.is_empty();
        let is_small = |method| self.cx.types.method_impl_flags(method) & method_impl::AGGRESSIVE_INLINING != 0;
        let needed = match *code {
            _ if !self.reached.is_open => return true,
            Code::Method(method) | Code::Unboxing(method) => match self.standing(method) {
                Standing::Application | Standing::Runtime => return true,
                Standing::Library if compiles_libraries => return true,
                Standing::Unfamiliar if !is_small(method) => Allowance(Allowance::USUAL.0 + 1),
                _ => Allowance::USUAL,
            },
            // Every delegate type has one, and few are ever combined.
            Code::Multicast(_) => Allowance::WHOLE,
            _ => return true,
        };
        let is_enough = self.allowances.of(Node::Symbol(symbol)) >= needed;
        self.allowances.postponed.extend((!is_enough).then_some(symbol));
        self.reached.deferrable.extend(matches!(code, Code::Method(_)).then_some(symbol));
        is_enough
    }

    pub(super) fn grant(&mut self, node: Node, allowance: Allowance) {
        if !self.reached.is_open || allowance <= self.allowances.of(node) {
            return;
        }
        let (all, mut pending) = (&mut self.allowances, vec![(node, allowance)]);
        while let Some((node, allowance)) = pending.pop() {
            if allowance <= all.of(node) {
                continue;
            }
            all.granted.insert(node, allowance);
            if matches!(node, Node::Symbol(symbol) if all.postponed.remove(&symbol)) {
                self.queue.push_back(node);
            }
            pending.extend(all.flows.get(&node).into_iter().flatten().map(|&(to, flow)| (to, all.through(node, flow))));
        }
    }

    fn add_flow(&mut self, from: Node, to: Node, flow: Flow) {
        if !matches!(flow, Flow::Fixed(_)) {
            self.allowances.flows.entry(from).or_default().push((to, flow));
        }
        self.grant(to, self.allowances.through(from, flow));
    }

    /// Passes a function's allowance on to what it mentions, and to the types that it has the runtime construct.
    pub(super) fn allow_mentions(&mut self, symbol: SymbolId, function: &Function, constructs: &[Node]) {
        let standing = match self.cx.item(symbol) {
            _ if !self.reached.is_open => return,
            Item::Code(Code::Method(method) | Code::Filter(method, _)) => Some(self.standing(method)),
            _ => None,
        };
        let flow = match standing {
            Some(Standing::Application) => Flow::Fixed(Allowance::WHOLE),
            Some(Standing::Library) => Flow::Fixed(Allowance::LIBRARY),
            Some(Standing::Runtime | Standing::Familiar) => Flow::Fixed(Allowance::USUAL),
            Some(Standing::Unfamiliar) => Flow::Lesser,
            None => Flow::Same,
        };
        let (heat, mut usual, mut exceptional) = (BlockHeat::of(function).heat, constructs.to_vec(), Vec::new());
        let has_run = (standing == Some(Standing::Familiar)).then(|| self.blocks_that_ran(symbol, function)).flatten();
        for (id, block) in &function.blocks {
            let is_unusual = heat[id] == Heat::Exceptional || has_run.as_ref().is_some_and(|has_run| !has_run[id]);
            let mentions = if is_unusual { &mut exceptional } else { &mut usual };
            for inst in &block.insts {
                inst.op.for_each_symbol(&mut |used| mentions.push(Node::Symbol(used)));
                mentions.extend(self.allocated_by(&inst.op));
            }
            block.terminator.for_each_operand(&mut |operand| mentions.extend(operand.as_symbol().map(Node::Symbol)));
        }
        for &to in &usual {
            self.add_flow(Node::Symbol(symbol), to, flow);
            self.resumption_started_by(to).inspect(|&rest| self.add_flow(Node::Symbol(symbol), rest, flow));
        }
        if standing == Some(Standing::Application) {
            exceptional.into_iter().for_each(|to| self.grant(to, Allowance::USUAL));
        }
    }

    /// The body of an async method, given the call that starts it. The builder's methods between the two are familiar,
    /// so they would pass on no more than the usual allowance.
    fn resumption_started_by(&self, callee: Node) -> Option<Node> {
        let (types, Node::Symbol(callee)) = (self.cx.types, callee) else { return None };
        let Item::Code(Code::Method(start)) = self.cx.item(callee) else { return None };
        let ("Start", &[machine]) = (types.method_name(start), types.method_args(start)) else { return None };
        Some(Node::Symbol(self.cx.symbol(Code::Method(types.methods_named(machine, "MoveNext").next()?))))
    }

    pub(super) fn allow_answer(&mut self, selector: SymbolId, receiver: Node, target: SymbolId) {
        let overrider = match self.cx.item(target) {
            _ if !self.reached.is_open => return,
            Item::Code(Code::Method(method)) if self.is_idle(receiver, method) => Overrider::Idle,
            Item::Code(code @ (Code::Method(_) | Code::Unboxing(_)))
                if self.request.framework_profile.has_type_of(self.reached.keys.of(self.cx, &code)) =>
            {
                Overrider::Familiar
            }
            _ => Overrider::Unfamiliar,
        };
        let selector = Node::Symbol(selector);
        for from in [selector, receiver] {
            self.add_flow(from, Node::Symbol(target), Flow::Answer { selector, receiver, overrider });
        }
    }

    fn is_idle(&self, receiver: Node, inherited: MethodId) -> bool {
        let (types, Node::Constructed(class)) = (self.cx.types, receiver) else { return false };
        let own = || types.methods(class).filter(|&method| types.is_virtual(method));
        types.type_args(class).is_empty()
            && !types.type_args(types.method_owner(inherited)).is_empty()
            && own().next().is_some()
            && own().all(|method| self.standing(method) == Standing::Unfamiliar)
    }

    pub(super) fn allocated_by(&self, op: &Op) -> Option<Node> {
        let (Op::NewObject { method_table: Operand::Symbol(table), .. }
        | Op::NewArray { method_table: Operand::Symbol(table), .. }) = *op
        else {
            return None;
        };
        if let Item::Data(DataItem::Type(ty)) = self.cx.item(table) { Some(Node::Constructed(ty)) } else { None }
    }
}
