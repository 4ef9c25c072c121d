//! Says why something is in the program, in the names that its source has.

use cilc_import::{Context, Problem};
use cilc_ir::{IlOffset, SymbolId};
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{AssemblyId, Error as LoadError, MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::reached::{Functions, Node, Reached};
use crate::{assembly_location, unavailable};

/// One link of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    /// What the step before does to this one.
    pub reason: &'static str,
}

/// A reachable method that throws where `dotnet` might not, as one does that could not be compiled.
#[derive(Clone, Debug)]
pub struct Warning {
    pub kind: WarningKind,
    pub method: String,
    pub problem: String,
    /// What makes it reachable, root first.
    pub chain: Vec<String>,
    /// Where in its method the problem is.
    pub at: Option<IlOffset>,
    /// The method itself, then those of the chain, backwards.
    pub methods: Vec<MethodId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    InvalidProgram,
    MissingAssembly,
    MissingMember,
    Unsupported,
    /// The method compiles, but generates or loads code.
    NewCode,
    /// The method compiles, but asks for the file of an assembly, which has none.
    AssemblyLocation,
}

/// The methods and types of the reachability graph. Thunks and data are skipped over.
pub struct Reasons {
    entries: Vec<Link>,
    /// The entry of each node, or of the nearest one before it that has one.
    nearest: FxHashMap<Node, Option<usize>>,
}

struct Link {
    subject: Subject,
    /// See [`Step::reason`].
    edge: &'static str,
    from: Option<usize>,
}

/// Most builds need the names of none.
#[derive(Clone, Copy)]
enum Subject {
    Method(MethodId),
    Instances(TypeId),
    TypeObject(TypeId),
    ObjectInStatics(TypeId),
    VirtualCall(MethodId),
}

impl Reasons {
    pub fn new(cx: &Context, reached: &Reached) -> Reasons {
        let mut reasons = Reasons { entries: Vec::new(), nearest: FxHashMap::default() };
        // The edge that led into a run of unnamed nodes says more than the one that leads out.
        let mut pending_edges: FxHashMap<Node, &'static str> = FxHashMap::default();
        for &node in &reached.nodes {
            let reason = reached.reasons[&node];
            let from = reason.from.and_then(|from| reasons.nearest[&from]);
            let edge = reason
                .from
                .and_then(|from| pending_edges.get(&from).copied())
                .filter(|_| reason.edge == "uses")
                .unwrap_or(reason.edge);
            let Some(subject) = Subject::of(cx, node) else {
                pending_edges.insert(node, edge);
                reasons.nearest.insert(node, from);
                continue;
            };
            reasons.nearest.insert(node, Some(reasons.entries.len()));
            reasons.entries.push(Link { subject, edge, from });
        }
        reasons
    }

    /// The number of methods and types.
    pub fn count(&self) -> usize {
        self.methods_and_types().count()
    }

    pub fn names(&self, types: &TypeSystem) -> Vec<String> {
        self.methods_and_types().map(|(_, subject)| subject.name(types)).collect()
    }

    /// For each method or type with this name, the chain that makes it reachable, root first.
    pub fn chains_to(&self, types: &TypeSystem, name: &str) -> Vec<Vec<Step>> {
        let matching = self.methods_and_types().filter(|(_, subject)| is_called(&subject.name(types), name));
        matching.map(|(index, _)| self.chain(types, index)).collect()
    }

    /// Without what only lies on the way to one.
    fn methods_and_types(&self) -> impl Iterator<Item = (usize, Subject)> {
        let subjects = self.entries.iter().map(|link| link.subject).enumerate();
        subjects.filter(|(_, subject)| !matches!(subject, Subject::ObjectInStatics(_) | Subject::VirtualCall(_)))
    }

    /// What leads to a method of the runtime's own C#, as far as the last step outside that.
    pub fn chain_into_runtime(&self, cx: &Context, node: Node) -> Vec<Step> {
        let is_runtime = |method| cx.types.method_assembly(method) == cx.options.support;
        let mut backwards = std::iter::successors(self.nearest[&node], |&index| self.entries[index].from);
        let last = backwards.find(|&index| !self.entries[index].subject.method().is_some_and(is_runtime));
        last.or(self.nearest[&node]).map(|last| self.chain(cx.types, last)).unwrap_or_default()
    }

    fn chain(&self, types: &TypeSystem, last: usize) -> Vec<Step> {
        let backwards = std::iter::successors(Some(last), |&index| self.entries[index].from);
        let step = |link: &Link| Step { name: link.subject.name(types), reason: link.edge };
        let mut steps: Vec<Step> = backwards.map(|index| step(&self.entries[index])).collect();
        steps.reverse();
        steps
    }

    pub fn warnings(
        &self,
        cx: &Context,
        reached: &Reached,
        functions: &Functions,
        projects: &[AssemblyId],
    ) -> Vec<Warning> {
        let failed = reached.failures.iter().filter_map(|(symbol, failure)| {
            let kind = match failure.problem {
                Problem::InvalidProgram(_) | Problem::VarArgs | Problem::Load(LoadError::BadImage { .. }) => {
                    WarningKind::InvalidProgram
                }
                Problem::Load(LoadError::MissingAssembly { .. } | LoadError::LeftOut { .. }) => {
                    WarningKind::MissingAssembly
                }
                Problem::Load(LoadError::InvalidLayout { .. }) => return None,
                Problem::Load(_) | Problem::AbstractInstance => WarningKind::MissingMember,
                Problem::Unsupported(_) => WarningKind::Unsupported,
                Problem::TooDeep(_) | Problem::NotShareable => return None,
            };
            self.warning(cx.types, *symbol, kind, failure.to_string(), failure.at)
        });
        let uses = unavailable::uses(cx, reached, functions, projects).into_iter();
        let refused =
            uses.filter_map(|it| self.warning(cx.types, it.function, WarningKind::NewCode, it.problem, Some(it.at)));
        let readers = assembly_location::readers(cx, reached, projects).into_iter();
        let empty = readers.filter_map(|it| {
            self.warning(cx.types, it.function, WarningKind::AssemblyLocation, it.problem, Some(it.at))
        });
        failed.chain(refused).chain(empty).collect()
    }

    fn warning(
        &self,
        types: &TypeSystem,
        symbol: SymbolId,
        kind: WarningKind,
        problem: String,
        at: Option<IlOffset>,
    ) -> Option<Warning> {
        let last = self.nearest[&Node::Symbol(symbol)]?;
        let mut chain: Vec<String> = self.chain(types, last).into_iter().map(|step| step.name).collect();
        let backwards = std::iter::successors(Some(last), |&index| self.entries[index].from);
        let methods = backwards.filter_map(|index| self.entries[index].subject.method()).collect();
        Some(Warning { kind, method: chain.pop()?, problem, chain, at, methods })
    }
}

impl Subject {
    fn of(cx: &Context, node: Node) -> Option<Subject> {
        Some(match node {
            Node::Constructed(ty) => Subject::Instances(ty),
            Node::Symbol(symbol) => match cx.item(symbol) {
                Item::Code(Code::Method(method)) => Subject::Method(method),
                Item::Data(DataItem::TypeObject(ty)) => Subject::TypeObject(ty),
                Item::Data(DataItem::Frozen(holder, _)) => Subject::ObjectInStatics(holder),
                Item::Selector(Selector::Method(method)) => Subject::VirtualCall(method),
                _ => return None,
            },
        })
    }

    fn method(self) -> Option<MethodId> {
        if let Subject::Method(method) = self { Some(method) } else { None }
    }

    fn name(self, types: &TypeSystem) -> String {
        match self {
            Subject::Method(method) => types.method_display(method),
            Subject::Instances(ty) => types.type_display(ty),
            Subject::TypeObject(ty) => format!("typeof({})", types.type_display(ty)),
            Subject::ObjectInStatics(holder) => format!("an object in the statics of {}", types.type_display(holder)),
            Subject::VirtualCall(method) => format!("a virtual call of {}", types.method_display(method)),
        }
    }
}

/// Whether `query` is the end of `name`, from a dot on. It may leave out the parameters, and all type arguments.
fn is_called(name: &str, query: &str) -> bool {
    let name = name.strip_prefix("typeof(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(name);
    let name = if query.contains('(') { name } else { name.split_once('(').map_or(name, |(before, _)| before) };
    let ends_with_query =
        |name: &str| name.strip_suffix(query).is_some_and(|before| before.is_empty() || before.ends_with(['.', '+']));
    ends_with_query(name) || ends_with_query(&without_type_arguments(name))
}

fn without_type_arguments(name: &str) -> String {
    let mut depth = 0_u32;
    let outside = |&character: &char| {
        let was_outside = depth == 0;
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    name.chars().filter(outside).collect()
}

#[cfg(test)]
mod tests {
    use super::is_called;

    #[test]
    fn a_query_may_leave_out_the_namespace_the_type_arguments_and_the_parameters() {
        let name = "System.Collections.Generic.List<int>.Add(int)";
        for query in ["Add", "List.Add", "List<int>.Add", "List<int>.Add(int)", name] {
            assert!(is_called(name, query), "{query}");
        }
        for query in ["dd", "List<long>.Add", "Add(long)", "List"] {
            assert!(!is_called(name, query), "{query}");
        }
    }
}
