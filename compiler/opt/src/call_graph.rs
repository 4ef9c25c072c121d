//! Who mentions whom, and the order of inlining that follows from it.

use cilc_ir::{BlockHeat, ControlFlow, Function, Heat, Loop, Op, Operand, Program, SecondaryMap, SymbolId, Terminator};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::Functions;
use crate::facts::Facts;
use crate::hotness::Node;
use crate::inline::{Setting, may_inline, size_of_function};

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Mention {
    Call(Heat),
    /// A call that is never inlined: to a thrower or an initializer.
    SlowPath,
    Address,
}

#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Summary {
    pub mentions: Vec<(SymbolId, Mention)>,
    /// In roughly machine instructions.
    pub size: u32,
    pub has_loop: bool,
    pub node: Node,
    /// The callees of each loop that makes no object, and no indirect call.
    pub plain_loops: Vec<Vec<SymbolId>>,
}

pub struct CallGraph<'p> {
    program: &'p Program,
    /// Only functions have one.
    summaries: SecondaryMap<SymbolId, Option<Box<Summary>>>,
    mention_counts: SecondaryMap<SymbolId, u32>,
}

impl<'p> CallGraph<'p> {
    pub fn new(program: &'p Program, functions: impl Iterator<Item = (SymbolId, Summary)>) -> CallGraph<'p> {
        let summaries = SecondaryMap::from_iter(functions.map(|(id, summary)| (id, Some(Box::new(summary)))));
        let in_code = summaries.values().flatten().flat_map(|summary| &summary.mentions).map(|&(target, _)| target);
        let mut mention_counts = SecondaryMap::new();
        in_code.chain(mentions_in_data(program)).for_each(|target| mention_counts[target] += 1);
        CallGraph { program, summaries, mention_counts }
    }

    /// Whether just one place in the program mentions a function, and native code cannot name it.
    pub fn has_one_caller(&self, id: SymbolId) -> bool {
        self.mention_counts[id] == 1 && !self.program.symbols[id].exported
    }

    pub fn summary(&self, id: SymbolId) -> Option<&Summary> {
        self.summaries[id].as_deref()
    }

    pub fn functions(&self) -> impl Iterator<Item = SymbolId> {
        self.summaries.iter().filter_map(|(id, summary)| summary.as_ref().and(Some(id)))
    }

    /// What needs code even if no function calls it. A symbol may come more than once, or be no function.
    pub fn roots(&self, helpers: &[SymbolId]) -> Vec<SymbolId> {
        let symbols = &self.program.symbols;
        let exported = symbols.keys().filter(|&id| symbols[id].exported);
        mentions_in_data(self.program)
            .chain(exported)
            .chain(helpers.iter().chain(&self.program.run_time_roots).copied())
            .collect()
    }

    /// The functions that can call themselves by direct calls that do not lead to a throw.
    pub fn recursive_functions(&self) -> SecondaryMap<SymbolId, bool> {
        let is_edge = |_, _, heat| heat > Heat::Exceptional;
        let mut is_recursive = SecondaryMap::new();
        for component in self.components(&is_edge) {
            let calls_itself = |&id: &SymbolId| self.callees(id, &is_edge).any(|callee| callee == id);
            if component.len() > 1 || component.iter().any(calls_itself) {
                component.into_iter().for_each(|id| is_recursive[id] = true);
            }
        }
        is_recursive
    }

    /// Groups the functions so that what each is likely to inline is in an earlier group, unless the two form a cycle.
    pub fn levels(&self, functions: &Functions, for_size: bool) -> Vec<Vec<SymbolId>> {
        let is_edge =
            |caller: SymbolId, id: SymbolId, heat| match (&functions[caller], &functions[id], self.summary(id)) {
                (Some(caller), Some(callee), Some(summary)) => {
                    let (tier, usage, is_only_call) = (caller.tier, caller.usage, self.has_one_caller(id));
                    let is_open = self.program.address_list.is_some();
                    let setting = Setting { tier, usage, heat, depth: 0, for_size, is_only_call, is_open };
                    may_inline(setting, callee, summary.size)
                }
                _ => false,
            };
        let (mut levels, mut level_of) = (Vec::<Vec<SymbolId>>::new(), SecondaryMap::<SymbolId, Option<usize>>::new());
        for component in self.components(&is_edge) {
            let below =
                component.iter().flat_map(|&id| self.callees(id, &is_edge)).filter_map(|callee| level_of[callee]);
            let level = below.max().map_or(0, |highest| highest + 1);
            levels.resize(levels.len().max(level + 1), Vec::new());
            for id in component {
                level_of[id] = Some(level);
                levels[level].push(id);
            }
        }
        levels
    }

    fn callees(
        &self,
        id: SymbolId,
        is_edge: &impl Fn(SymbolId, SymbolId, Heat) -> bool,
    ) -> impl Iterator<Item = SymbolId> {
        let mentions = self.summaries[id].iter().flat_map(|summary| &summary.mentions);
        mentions.filter_map(move |&(callee, how)| {
            matches!(how, Mention::Call(heat) if is_edge(id, callee, heat)).then_some(callee)
        })
    }

    /// The strongly connected components, each after those that it calls.
    fn components(&self, is_edge: &impl Fn(SymbolId, SymbolId, Heat) -> bool) -> Vec<Vec<SymbolId>> {
        let mut graph = DiGraph::<SymbolId, ()>::default();
        let nodes = SecondaryMap::from_iter(self.functions().map(|id| (id, Some(graph.add_node(id)))));
        for (id, caller) in nodes.iter().filter_map(|(id, &node)| Some((id, node?))) {
            self.callees(id, is_edge).filter_map(|id| nodes[id]).for_each(|it| _ = graph.add_edge(caller, it, ()));
        }
        let symbols = |nodes: Vec<NodeIndex>| nodes.into_iter().map(|node| graph[node]).collect();
        kosaraju_scc(&graph).into_iter().map(symbols).collect()
    }
}

/// Without those in an open program's list of all addresses.
pub fn mentions_in_data(program: &Program) -> impl Iterator<Item = SymbolId> {
    let data = program.symbols.keys().filter(|&id| Some(id) != program.address_list).filter_map(|id| program.data(id));
    data.flat_map(|data| &data.pointers).map(|pointer| pointer.target)
}

fn callees_if_plain(function: &Function, blocks: &BlockHeat, each: &Loop) -> Option<Vec<SymbolId>> {
    let usual = each.blocks.iter().filter(|&&id| blocks.heat[id] > Heat::Rare);
    let callees = usual.flat_map(|&id| &function.blocks[id].insts).filter_map(|inst| match inst.op {
        Op::Call(ref call) => Some(call.callee.as_symbol()),
        Op::NewObject { .. } | Op::NewArray { .. } => Some(None),
        _ => None,
    });
    callees.collect()
}

impl Summary {
    pub fn symbols_mut(&mut self) -> impl Iterator<Item = &mut SymbolId> {
        let Summary { mentions, size: _, has_loop: _, node, plain_loops } = self;
        mentions.iter_mut().map(|(id, _)| id).chain(node.symbols_mut()).chain(plain_loops.iter_mut().flatten())
    }

    pub fn of(facts: &Facts, function: &Function) -> Summary {
        let blocks = BlockHeat::of(function);
        let has_loop = blocks.may_repeat.values().any(|&may| may);
        let loops = if has_loop { ControlFlow::of(function).loops() } else { Vec::new() };
        let mut summary = Summary {
            size: size_of_function(function, &blocks),
            node: Node::of(function, &blocks, &loops),
            plain_loops: loops.iter().filter_map(|each| callees_if_plain(function, &blocks, each)).collect(),
            ..Summary::default()
        };
        for &id in &blocks.order {
            let (block, heat) = (&function.blocks[id], blocks.heat[id]);
            summary.has_loop |= heat == Heat::InLoop;
            let mut mention =
                |operand: &Operand, how| summary.mentions.extend(operand.as_symbol().map(|symbol| (symbol, how)));
            for (call, _) in block.calls() {
                mention(&call.callee, Mention::Call(heat));
                call.args.iter().for_each(|arg| mention(arg, Mention::Address));
            }
            for inst in &block.insts {
                match inst.op {
                    Op::Call(_) => {}
                    Op::Check { thrower: callee, .. } | Op::EnsureInitialized { initializer: callee, .. } => {
                        mention(&Operand::Symbol(callee), Mention::SlowPath)
                    }
                    Op::Dispatch { selector, .. } => {
                        facts.only_target(selector).inspect(|&only| mention(&Operand::Symbol(only), Mention::Address));
                    }
                    ref other => other.for_each_operand(&mut |operand| mention(operand, Mention::Address)),
                }
            }
            if !matches!(block.terminator, Terminator::TailCall(_)) {
                block.terminator.for_each_operand(&mut |operand| mention(operand, Mention::Address));
            }
        }
        summary
    }
}
