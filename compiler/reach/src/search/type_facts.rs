//! What type descriptors refer to, and which types the runtime's own code may box or instantiate.

use cilc_data::{compared_fields, overrides_equality};
use cilc_import::Context;
use cilc_items::{Code, DataItem};
use cilc_metadata::flags;
use cilc_types::{MethodId, TypeId};

use super::Search;
use crate::Result;
use crate::reached::{Demands, Node, Reached, Reason};

/// Descriptors of types nested deeper than this do not list their interfaces, which may nest without end.
const MAX_LISTING_DEPTH: u32 = 20;

impl Search<'_> {
    pub(super) fn visit_descriptor(&mut self, node: Node, ty: TypeId) {
        let types = self.cx.types;
        let uses = Reason::new(node, "refers to");
        self.reached.types.push(ty);
        let definition = types.definition(ty).map(|_| types.generic_definition(ty));
        let related =
            [types.base(ty), types.element_type(ty), definition, definition.and_then(|_| types.declaring_type(ty))];
        for other in related.into_iter().flatten().chain(types.type_args(ty).iter().copied()) {
            self.need(DataItem::Type(other), uses);
        }
        self.need(DataItem::Assembly(types.type_assembly(ty)), uses);
        if types.is_interface(ty) && types.has_variance(ty) && !types.is_open(ty) {
            self.reached.variant_interfaces.insert(types.generic_definition(ty));
        }
        if types.is_enum(ty) && !types.is_open(ty) {
            self.reach(Node::Constructed(ty), Reason::new(node, "lets the framework box"));
        }
    }

    /// A method of `Cilc.Demands`.
    pub(super) fn demand(&self, name: &str) -> Result<MethodId> {
        let types = self.cx.types;
        Ok(types.find_method(types.find_type(self.cx.options.support, "Cilc.Demands")?, name, 0)?)
    }

    /// Applies the rules that depend on the program as a whole. Runs whenever the queue is empty.
    pub(super) fn add_type_facts(&mut self) -> Result<()> {
        let cx = self.cx;
        let marker = |name| -> Result<Option<Node>> {
            Ok(self.reached.symbol(cx, Code::Method(self.demand(name)?)).map(Node::Symbol))
        };
        let demands = Demands {
            all_interfaces: marker("AllInterfaces")?,
            boxed_elements: marker("BoxedElements")?,
            activation: marker("Activation")?,
            frame_details: marker("FrameDetails")?,
            il_offsets: marker("ILOffsets")?,
            new_array_types: self.reached.symbol(cx, DataItem::ArrayTemplate { vector: true }).map(Node::Symbol),
        };
        let constraints_reader = marker("GenericParameters")?.and(marker("Constraints")?);
        self.reached.demands = demands;
        if let Some(reader) = constraints_reader {
            self.need(Code::Method(self.demand("Metadata")?), Reason::new(reader, "may need"));
        }
        for ty in self.reached.types.clone() {
            let describes = Reason::new(Node::Symbol(cx.symbol(DataItem::Type(ty))), "refers to");
            for interface in listed_interfaces(cx, &self.reached, ty) {
                self.need(DataItem::Type(interface), describes);
            }
            if !cx.types.is_open(ty) {
                self.add_facts_of_closed_type(ty, describes);
            }
        }
        Ok(())
    }

    fn add_facts_of_closed_type(&mut self, ty: TypeId, describes: Reason) {
        let (cx, types, demands) = (self.cx, self.cx.types, self.reached.demands);
        let has_typeof = self.reached.symbol(cx, DataItem::TypeObject(ty)).is_some();
        if has_typeof && cx.needs_initializer(ty) && !cx.is_platform(types.type_assembly(ty)) {
            self.need(Code::Initializer(ty), describes);
        }
        if let Some(demand) =
            demands.new_array_types.filter(|_| types.is_array(ty) || (has_typeof && types.is_value_type(ty)))
        {
            self.construct_at_run_time(ty, demand);
        }
        if let Some(demand) = demands.activation.filter(|_| has_typeof) {
            self.construct_at_run_time(ty, demand);
        }
        // An open program can box a struct of any type.
        let is_constructed = self.reached.is_constructed(ty);
        let fields = if is_constructed || self.reached.is_open { compared_fields(types, ty) } else { Vec::new() };
        for &(_, field_type) in &fields {
            self.need(DataItem::Type(field_type), describes);
        }
        if !is_constructed {
            return;
        }
        if let (Some(demand), Some(constructor)) = (demands.activation, types.default_constructor(ty))
            && (has_typeof || !cx.is_platform(types.type_assembly(ty)))
        {
            self.need(Code::Method(constructor), Reason::new(demand, "may call"));
        }
        let element =
            types.element_type(ty).filter(|&element| types.is_value_type(element) && !is_internal(cx, element));
        if let (Some(element), Some(_)) = (element, demands.boxed_elements) {
            self.construct_at_run_time(element, Node::Constructed(ty));
        }
        for (_, field_type) in fields {
            let is_struct = types.is_value_type(field_type) && types.scalar(field_type).is_none();
            if is_struct
                && !is_internal(cx, ty)
                && (!cx.is_platform(types.type_assembly(ty)) || !overrides_equality(types, ty))
            {
                self.construct_at_run_time(field_type, Node::Constructed(ty));
            }
        }
    }

    pub(super) fn construct_at_run_time(&mut self, ty: TypeId, from: Node) {
        let types = self.cx.types;
        let ty = types.nullable_inner(ty).unwrap_or(ty);
        let is_object = types.is_value_type(ty) || types.is_reference_type(ty);
        if is_object
            && ty != TypeId::VOID
            && !types.is_abstract(ty)
            && !types.is_byref_like(ty)
            && types.object_layout(ty).is_ok()
        {
            self.reach(Node::Constructed(ty), Reason::new(from, "lets the framework construct"));
        }
    }
}

/// Whether this is a type of the framework that programs cannot name.
pub(super) fn is_internal(cx: &Context, ty: TypeId) -> bool {
    use flags::type_def::{NESTED_PUBLIC, PUBLIC, VISIBILITY_MASK};
    let is_hidden = |ty| !matches!(cx.types.type_flags(ty) & VISIBILITY_MASK, PUBLIC | NESTED_PUBLIC);
    cx.is_platform(cx.types.type_assembly(ty))
        && std::iter::successors(Some(ty), |&ty| cx.types.declaring_type(ty)).any(is_hidden)
}

/// The interfaces in a type's method table: those that a cast can ask about.
pub fn listed_interfaces(cx: &Context, reached: &Reached, ty: TypeId) -> Vec<TypeId> {
    let types = cx.types;
    if types.nullable_inner(ty).is_some() || types.nesting_depth(ty) > MAX_LISTING_DEPTH {
        return Vec::new();
    }
    let all = reached.demands.all_interfaces.is_some();
    // Casts of vectors to their generic interfaces go by the element type.
    let source = if types.is_array(ty) && !all { types.known().array } else { ty };
    let may_vary = |interface| {
        types.type_args(interface).iter().any(|&argument| types.is_reference_type(argument))
            && reached.variant_interfaces.contains(&types.generic_definition(interface))
    };
    let is_asked =
        |&interface: &TypeId| all || may_vary(interface) || reached.symbol(cx, DataItem::Type(interface)).is_some();
    types.interfaces(source).iter().copied().filter(is_asked).collect()
}
