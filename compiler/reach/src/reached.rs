//! What the search finds. No later phase changes it.

use cilc_data::generated::Digest;
use cilc_import::{Context, Failure, Overlaps};
use cilc_ir::{Function, SecondaryMap, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_profile::Keys;
use cilc_types::{TypeId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

/// The functions as they were imported. They are apart from [`Reached`], since later phases make others of them.
/// One that is left to the run-time compiler has none.
pub type Functions = SecondaryMap<SymbolId, Option<Box<Function>>>;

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

/// Something that has a dispatch table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Receiver {
    Type(TypeId),
    /// Stands for every array type that is made at run time.
    ArrayTemplate {
        vector: bool,
    },
}

/// Which of the costly facts some reachable code reads, each with the node that does. See `Demands.cs`.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    pub all_interfaces: Option<Node>,
    pub boxed_elements: Option<Node>,
    pub activation: Option<Node>,
    pub frame_details: Option<Node>,
    pub il_offsets: Option<Node>,
    pub new_array_types: Option<Node>,
}

#[derive(Default)]
pub struct Reached {
    /// The program carries metadata and a run-time compiler.
    pub is_open: bool,
    /// Code outside the program may bring objects of classes that it never constructs.
    pub has_unknown_classes: bool,
    /// Each symbol with its name, in the order of the names.
    pub symbols: Vec<(SymbolId, String)>,
    /// Every type that has a descriptor, in the same order.
    pub types: Vec<TypeId>,
    /// For each selector, the code that each receiver runs.
    pub answers: Vec<(SymbolId, Vec<(Receiver, SymbolId)>)>,
    /// The code that delegates of each type are made with, as far as it is known.
    pub delegate_targets: FxHashMap<TypeId, Vec<SymbolId>>,
    pub demands: Demands,
    pub overlaps: Overlaps,
    /// Set if the search was given up because the program cannot be closed.
    pub opened_by: Option<Node>,
    /// Only for an open program.
    pub carried: crate::Carried,
    /// See [`cilc_ir::Program::run_time_roots`].
    pub run_time_roots: FxHashSet<SymbolId>,
    /// See [`cilc_ir::Program::deferrable`].
    pub deferrable: FxHashSet<SymbolId>,
    /// The methods that a training run generated, by rising digest.
    pub generated: Vec<(Digest, SymbolId)>,
    pub keys: Keys,
    /// See [`crate::Opened::stale_roots`].
    pub stale_roots: Vec<usize>,
    /// In the order found.
    pub(crate) nodes: Vec<Node>,
    pub(crate) reasons: FxHashMap<Node, Reason>,
    pub(crate) failures: Vec<(SymbolId, Failure)>,
    /// The receivers that may be instances of each class or interface, by its [`meeting_point`].
    pub(crate) receivers: FxHashMap<TypeId, Vec<Receiver>>,
    /// The generic definitions of the variant interfaces that have a descriptor.
    pub(crate) variant_interfaces: FxHashSet<TypeId>,
}

impl Reached {
    /// The symbol of an item that the program needs.
    pub fn symbol(&self, cx: &Context, item: impl Into<Item>) -> Option<SymbolId> {
        cx.existing_symbol(item).filter(|&symbol| self.reasons.contains_key(&Node::Symbol(symbol)))
    }

    /// In the order of their names.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.symbols.iter().map(|&(symbol, _)| symbol)
    }

    /// In the order found.
    pub(crate) fn found_symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.nodes.iter().filter_map(|node| if let Node::Symbol(symbol) = *node { Some(symbol) } else { None })
    }

    pub fn is_constructed(&self, ty: TypeId) -> bool {
        self.reasons.contains_key(&Node::Constructed(ty))
    }

    /// Every receiver that can be cast to a class or interface, among others if it is variant.
    pub fn receivers_of(&self, types: &TypeSystem, ty: TypeId) -> &[Receiver] {
        self.receivers.get(&meeting_point(types, ty)).map_or(&[], Vec::as_slice)
    }
}

impl Reason {
    pub fn new(from: Node, edge: &'static str) -> Reason {
        Reason { from: Some(from), edge }
    }
}

impl Receiver {
    /// The data that holds its dispatch table.
    pub fn table(self) -> DataItem {
        match self {
            Receiver::Type(ty) => DataItem::Type(ty),
            Receiver::ArrayTemplate { vector } => DataItem::ArrayTemplate { vector },
        }
    }
}

/// Types that are not equal may still be cast to a variant interface, or to one of a vector's.
pub fn meeting_point(types: &TypeSystem, ty: TypeId) -> TypeId {
    if types.has_variance(ty) || types.is_vector_interface(ty) { types.generic_definition(ty) } else { ty }
}
