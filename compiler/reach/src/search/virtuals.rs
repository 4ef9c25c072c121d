//! Matches the selectors that are called with the types that are constructed.

use cilc_data::is_dynamically_castable;
use cilc_framework::chained_select;
use cilc_ir::SymbolId;
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Search;
use crate::Result;
use crate::reached::{Node, Reason, Receiver, meeting_point};

/// Selectors, by the class or interface through which they may meet receivers.
#[derive(Default)]
pub struct Index {
    selectors: FxHashMap<TypeId, Vec<Question>>,
    /// In the same way, each receiver with its supertypes that meet there.
    receivers: FxHashMap<TypeId, Vec<(Receiver, Supertypes)>>,
    /// The classes whose objects may claim any interface at run time.
    dynamic_classes: Vec<TypeId>,
}

type Supertypes = SmallVec<[TypeId; 2]>;

#[derive(Clone, Copy)]
struct Question {
    /// In [`crate::Reached::answers`].
    position: usize,
    selector: Selector,
    owner: TypeId,
}

impl Question {
    /// All instantiations of a variant interface meet, and nearly all of those pairs fail this quick test.
    fn may_concern(self, types: &TypeSystem, receiver: Receiver, supertypes: &[TypeId]) -> bool {
        supertypes.iter().any(|&supertype| types.is_variant_of(supertype, self.owner))
            || !matches!(receiver, Receiver::Type(ty) if !types.is_array(ty))
    }
}

impl Receiver {
    /// For a template, an array type that answers as it does.
    fn example(self, types: &TypeSystem, element: TypeId) -> TypeId {
        match self {
            Receiver::Type(ty) => ty,
            Receiver::ArrayTemplate { vector: true } => types.vector_of(element),
            Receiver::ArrayTemplate { vector: false } => types.array_of(element, 2),
        }
    }
}

impl Search<'_> {
    pub(super) fn add_selector(&mut self, symbol: SymbolId, selector: Selector) -> Result<()> {
        let types = self.cx.types;
        let owner = match selector {
            Selector::Method(method) => types.method_owner(method),
            Selector::MulticastInvoker => types.known().multicast_delegate,
        };
        let (position, point) = (self.reached.answers.len(), meeting_point(types, owner));
        let question = Question { position, selector, owner };
        self.reached.answers.push((symbol, Vec::new()));
        self.virtuals.selectors.entry(point).or_default().push(question);
        let met = self.virtuals.receivers.get(&point).into_iter().flatten();
        let receivers = Vec::from_iter(met.filter(|it| question.may_concern(types, it.0, &it.1)).map(|it| it.0));
        self.virtuals.dynamic_classes.clone().into_iter().for_each(|class| self.answer_dynamically(position, class));
        receivers.into_iter().try_for_each(|receiver| self.answer(position, selector, receiver, true))
    }

    pub(super) fn add_receiver(&mut self, receiver: Receiver) -> Result<()> {
        let types = self.cx.types;
        let ty = receiver.example(types, TypeId::OBJECT);
        if !types.is_interface(ty) && is_dynamically_castable(types, ty) {
            self.virtuals.dynamic_classes.push(ty);
            (0..self.reached.answers.len()).for_each(|position| self.answer_dynamically(position, ty));
        }
        let supertypes = types.ancestors(ty).chain(types.interfaces(ty).iter().copied());
        let supertypes = Vec::from_iter(supertypes.map(|supertype| (meeting_point(types, supertype), supertype)));
        for &(point, _) in &supertypes {
            let receivers = self.reached.receivers.entry(point).or_default();
            if receivers.last() != Some(&receiver) {
                receivers.push(receiver);
                let meeting: Supertypes = supertypes.iter().filter(|it| it.0 == point).map(|it| it.1).collect();
                let asked = self.virtuals.selectors.get(&point).into_iter().flatten().copied();
                let questions = Vec::from_iter(asked.filter(|it| it.may_concern(types, receiver, &meeting)));
                self.virtuals.receivers.entry(point).or_default().push((receiver, meeting));
                questions.into_iter().try_for_each(|it| self.answer(it.position, it.selector, receiver, false))?;
            }
        }
        Ok(())
    }

    /// Answers for a method of an interface that the class does not have of its own.
    fn answer_dynamically(&mut self, position: usize, class: TypeId) {
        let types = self.cx.types;
        let Item::Selector(Selector::Method(method)) = self.cx.item(self.reached.answers[position].0) else { return };
        let owner = types.method_owner(method);
        if types.is_interface(owner) && !types.can_cast(class, owner) {
            let reason = Reason::new(Node::Constructed(class), "answers a virtual call with");
            let target = self.need(Code::DynamicDispatch(method), reason);
            self.reached.answers[position].1.push((Receiver::Type(class), target));
        }
    }

    /// The reason recorded is whichever of the two came last.
    fn answer(&mut self, position: usize, selector: Selector, receiver: Receiver, selector_is_new: bool) -> Result<()> {
        let code = match (selector, receiver) {
            (Selector::Method(method), _) => self.implementation(receiver, method)?,
            (Selector::MulticastInvoker, Receiver::Type(delegate)) => Some(Code::Multicast(delegate)),
            (Selector::MulticastInvoker, Receiver::ArrayTemplate { .. }) => None,
        };
        let Some(code) = code else { return Ok(()) };
        let reason = match receiver {
            _ if selector_is_new => Reason::new(Node::Symbol(self.reached.answers[position].0), "may run"),
            Receiver::Type(ty) if self.cx.types.is_interface(ty) => {
                Reason::new(Node::Symbol(self.cx.symbol(DataItem::Type(ty))), "answers a virtual call with")
            }
            Receiver::Type(ty) => Reason::new(Node::Constructed(ty), "answers a virtual call with"),
            Receiver::ArrayTemplate { vector } => Reason::new(
                Node::Symbol(self.cx.symbol(DataItem::ArrayTemplate { vector })),
                "answers a virtual call with",
            ),
        };
        let target = self.cx.symbol(code);
        self.mention(Node::Symbol(target), reason);
        let maker = match receiver {
            Receiver::Type(ty) if !self.cx.types.is_interface(ty) => Node::Constructed(ty),
            _ => Node::Symbol(self.cx.symbol(receiver.table())),
        };
        self.allow_answer(self.reached.answers[position].0, maker, target);
        self.reached.answers[position].1.push((receiver, target));
        Ok(())
    }

    fn implementation(&self, receiver: Receiver, method: MethodId) -> Result<Option<Code>> {
        let types = self.cx.types;
        let owner = types.method_owner(method);
        let element = if types.is_vector_interface(owner) { types.type_args(owner)[0] } else { TypeId::OBJECT };
        let ty = receiver.example(types, element);
        // An interface is a receiver only for interface calls on the dynamically castable objects that it serves.
        if !types.can_cast(ty, owner)
            || types.is_byref_like(ty)
            || (types.is_interface(ty) && !types.is_interface(owner))
        {
            return Ok(None);
        }
        Ok(Some(match self.cx.implementation(ty, method)? {
            Code::Method(target) => {
                Code::Method(chained_select(types, self.cx.options.support, target)?.unwrap_or(target))
            }
            code => code,
        }))
    }
}
