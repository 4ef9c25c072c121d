//! The attributes and metadata that tell LLVM what .NET guarantees. `docs/memory-model.md` says why each is true.
//!
//! Regions become a TBAA tree. `Any` is the parent of those that can be written; the fixed ones stand apart, so no
//! store disturbs them. Their loads are also `!invariant.load`, so no call does.

use std::cell::RefCell;

use cilc_ir::Region;
use inkwell::attributes::Attribute;
use inkwell::context::Context;
use inkwell::values::MetadataValue;
use rustc_hash::FxHashMap;

use crate::raw::Node;

/// The attribute on a call to a type's initializer. Its value is the name of the type's state.
pub const INITIALIZES: &str = "cilc-initializes";
/// The attribute on a call that has no effect, and always returns.
pub const PURE: &str = "cilc-pure";

/// What a load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Region(Region),
    /// The word that `EnsureInitialized` tests.
    InitializationState,
}

pub struct Annotations<'ctx> {
    context: &'ctx Context,
    tags: RefCell<FxHashMap<Place, Node<'ctx>>>,
    places: RefCell<FxHashMap<Node<'ctx>, Place>>,
    tbaa: u32,
    invariant: (u32, Node<'ctx>),
    relaxed: (u32, Node<'ctx>),
    length_range: (u32, Node<'ctx>),
    non_null: (u32, Node<'ctx>),
    prof: u32,
    /// The weights of a branch that is likely false, and likely true.
    weights: [Node<'ctx>; 2],
}

impl<'ctx> Annotations<'ctx> {
    pub fn new(context: &'ctx Context) -> Self {
        let int = |value: u64| context.i32_type().const_int(value, false).into();
        let weights =
            |a, b| Node::of(context.metadata_node(&[context.metadata_string("branch_weights").into(), int(a), int(b)]));
        let empty = Node::of(context.metadata_node(&[]));
        Annotations {
            context,
            tags: RefCell::default(),
            places: RefCell::default(),
            tbaa: context.get_kind_id("tbaa"),
            invariant: (context.get_kind_id("invariant.load"), empty),
            relaxed: (context.get_kind_id("cilc.relaxed"), empty),
            length_range: (context.get_kind_id("range"), Node::of(context.metadata_node(&[int(0), int(1 << 31)]))),
            non_null: (context.get_kind_id("nonnull"), empty),
            prof: context.get_kind_id("prof"),
            weights: [weights(1, 1 << 20), weights(1 << 20, 1)],
        }
    }

    /// An attribute that LLVM knows, with its number if it takes one.
    pub fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub fn flag(&self, name: &str) -> Attribute {
        self.attribute(name, 0)
    }

    pub fn mark_likely(&self, branch: Node<'ctx>, outcome: bool) {
        branch.set_metadata(self.prof, self.weights[usize::from(outcome)]);
    }

    /// Gives a branch or switch the counts of its successors, in LLVM's order.
    pub fn mark_counted(&self, terminator: Node<'ctx>, counts: &[u64]) {
        // Weights have 32 bits, and to LLVM a zero would mean impossible instead of not seen.
        let scale = counts.iter().max().map_or(1, |most| most / (1 << 30) + 1);
        let weights = counts.iter().map(|count| self.context.i32_type().const_int(count / scale + 1, false).into());
        let name = self.context.metadata_string("branch_weights").into();
        let fields: Vec<_> = [name].into_iter().chain(weights).collect();
        terminator.set_metadata(self.prof, Node::of(self.context.metadata_node(&fields)));
    }

    pub fn mark_place(&self, access: Node<'ctx>, place: Place) {
        let tag = *self.tags.borrow_mut().entry(place).or_insert_with(|| self.new_tag(place));
        access.set_metadata(self.tbaa, tag);
    }

    /// What an access touches, unless the optimiser has lost track of that.
    pub fn place_of(&self, access: Node<'ctx>) -> Option<Place> {
        self.places.borrow().get(&access.metadata(self.tbaa)?).copied()
    }

    /// Says whether a load gives one value for as long as its address is valid.
    pub fn set_invariant(&self, load: Node<'ctx>, is_invariant: bool) {
        set_flag(load, self.invariant, is_invariant);
    }

    pub fn is_invariant(&self, load: Node<'ctx>) -> bool {
        load.metadata(self.invariant.0).is_some()
    }

    /// A mark of our own, for a shared access that is not atomic for the moment.
    pub fn set_relaxed(&self, access: Node<'ctx>, is_relaxed: bool) {
        set_flag(access, self.relaxed, is_relaxed);
    }

    pub fn is_relaxed(&self, access: Node<'ctx>) -> bool {
        access.metadata(self.relaxed.0).is_some()
    }

    pub fn mark_non_temporal(&self, access: Node<'ctx>) {
        let one = self.context.metadata_node(&[self.context.i32_type().const_int(1, false).into()]);
        access.set_metadata(self.context.get_kind_id("nontemporal"), Node::of(one));
    }

    pub fn mark_loaded_value(&self, load: Node<'ctx>, region: Region) {
        if region.is_fixed() {
            self.set_invariant(load, true);
        }
        match region {
            Region::Length if load.int_width() == Some(32) => {
                load.set_metadata(self.length_range.0, self.length_range.1)
            }
            Region::TypeWord if load.is_pointer() => load.set_metadata(self.non_null.0, self.non_null.1),
            _ => {}
        }
    }

    fn new_tag(&self, place: Place) -> Node<'ctx> {
        let ty = self.alias_type(place).into();
        let tag = Node::of(self.context.metadata_node(&[ty, ty, self.context.i64_type().const_zero().into()]));
        self.places.borrow_mut().insert(tag, place);
        tag
    }

    fn alias_type(&self, place: Place) -> MetadataValue<'ctx> {
        let context = self.context;
        let (name, parent) = match place {
            Place::Region(region) if region != Region::Any && !region.is_fixed() => {
                (format!("{region:?}"), self.alias_type(Place::Region(Region::Any)))
            }
            _ => {
                let name = if let Place::Region(region) = place { format!("{region:?}") } else { format!("{place:?}") };
                (name, context.metadata_node(&[context.metadata_string("cilc").into()]))
            }
        };
        let zero = context.i64_type().const_zero();
        context.metadata_node(&[context.metadata_string(&name).into(), parent.into(), zero.into()])
    }
}

fn set_flag<'ctx>(inst: Node<'ctx>, (kind, empty): (u32, Node<'ctx>), is_set: bool) {
    if is_set { inst.set_metadata(kind, empty) } else { inst.remove_metadata(kind) }
}
