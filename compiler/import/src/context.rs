//! What all imports of one program share: the symbols handed out so far, and caches.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use cilc_framework::Bindings;
use cilc_ir::{Builder, Data, EntityRef, Function, Operand, SecondaryMap, Signature, SymbolId, ValueId};
use cilc_items::{Code, DataItem, Helper, Item, SymbolTable};
use cilc_target::Features;
use cilc_types::{AssemblyId, Dispatch, FieldId, MethodDefId, MethodId, TypeId, TypeSystem, Unloaded};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chains::Chains;
use crate::convention::Shape;
use crate::decoded::Decoded;
use crate::emit::Expander;
use crate::environment::Environment;
use crate::error::{Failure, Result, invalid};
use crate::frozen::{Frozen, Preinitializer};
use crate::repr::Repr;
use crate::views::View;

/// How long a chain of getters is followed for a constant.
const MAX_GETTER_CHAIN: usize = 16;

pub struct Options {
    /// The assembly being compiled.
    pub input: AssemblyId,
    /// The runtime's C#.
    pub support: AssemblyId,
    /// The instruction sets that the program may use.
    pub features: Features,
    /// Gives the user's variables slots that always hold their values, for a debugger.
    pub keep_variables: bool,
}

pub struct Context<'t> {
    pub types: &'t TypeSystem,
    pub bindings: &'t Bindings<'t>,
    pub options: Options,
    /// Without one, every static constructor runs with the program.
    pub preinitializer: Option<Box<dyn Preinitializer>>,
    /// Whether code gets the polls by which `ControlledExecution` stops it.
    pub polls_for_aborts: Cell<bool>,
    pub(crate) environment: Box<dyn Environment>,
    pub(crate) expander: Expander,
    pub(crate) input_reads: Cell<usize>,
    /// All instantiations of a method have the same.
    pub(crate) trace_names: RefCell<FxHashMap<MethodDefId, (Option<String>, u32)>>,
    pub(crate) generic_bodies: RefCell<FxHashMap<MethodDefId, Rc<Decoded>>>,
    /// The contents of each [`DataItem::Lambda`].
    pub(crate) lambdas: RefCell<FxHashMap<FieldId, Data>>,
    pub(crate) items: RefCell<SymbolTable>,
    pub(crate) reprs: RefCell<SecondaryMap<TypeId, Option<Repr>>>,
    pub(crate) shapes: RefCell<SecondaryMap<MethodId, Option<Rc<Shape>>>>,
    pub(crate) helpers: RefCell<FxHashMap<Helper, MethodId>>,
    /// Whether each method is worth examining for a constant result.
    pub(crate) may_be_constant: RefCell<FxHashMap<MethodId, bool>>,
    pub(crate) constant_results: Chains<MethodId, Operand, MAX_GETTER_CHAIN>,
}

/// A function, with what the IR alone does not say about its needs.
pub struct Imported {
    pub function: Function,
    /// Types that it has the runtime allocate.
    pub constructs: Vec<TypeId>,
    /// The ways in which it uses objects as types that they may not have.
    pub views: Vec<View>,
    /// The type of each delegate that it makes, and the code that invoking that runs.
    pub delegates: Vec<(TypeId, SymbolId)>,
    /// Each address that it takes of a flag or an enum in an object of the framework. No other code touches those.
    pub states: Vec<(ValueId, FieldId)>,
    /// Set if the function only throws, because the real one could not be built.
    pub failure: Option<Failure>,
}

impl Context<'_> {
    /// What stands in for an instance method of a class that has no instances, and so can only be called on null.
    pub fn call_on_null(&self, method: MethodId, throw_null_reference: SymbolId) -> Function {
        let mut ir = Builder::new(self.shape(method).map(|shape| shape.signature.clone()).unwrap_or_default());
        ir.call(
            Operand::Symbol(throw_null_reference),
            Signature { never_returns: true, ..Signature::default() },
            Vec::new(),
        );
        (ir.function.cold, ir.function.signature.never_returns) = (true, true);
        ir.function
    }

    pub fn symbol(&self, item: impl Into<Item>) -> SymbolId {
        self.items.borrow_mut().intern(item.into())
    }

    /// The symbol of an item that has been mentioned.
    pub fn existing_symbol(&self, item: impl Into<Item>) -> Option<SymbolId> {
        self.items.borrow().find(&item.into())
    }

    pub fn item(&self, symbol: SymbolId) -> Item {
        self.items.borrow().get(symbol).clone()
    }

    /// Whether the item is another for each instantiation of a canonical method.
    pub fn is_canonical(&self, symbol: SymbolId) -> bool {
        self.items.borrow().get(symbol).types(self.types).any(|ty| self.types.is_canonical(ty))
    }

    pub fn name(&self, symbol: SymbolId) -> String {
        self.items.borrow().name(self.types, symbol)
    }

    pub fn symbol_count(&self) -> usize {
        self.items.borrow().count()
    }

    /// A type of the runtime's `Cilc` namespace.
    pub fn support_type(&self, name: &str) -> Result<TypeId> {
        Ok(self.types.find_type(self.options.support, &format!("Cilc.{name}"))?)
    }

    /// Whether an abort can reach the code. An open program may come to call `ControlledExecution` even if it has no polls.
    pub(crate) fn may_be_aborted(&self) -> bool {
        self.polls_for_aborts.get() || self.environment.admits_unseen_code()
    }

    pub fn helper(&self, helper: Helper) -> Result<MethodId> {
        if let Some(&method) = self.helpers.borrow().get(&helper) {
            return Ok(method);
        }
        let method = helper.method(self.types, self.options.support)?;
        self.helpers.borrow_mut().insert(helper, method);
        Ok(method)
    }

    /// What a virtual call of `method` runs on an object of this type. A type that lacks the method's interface can only
    /// have claimed it through `IDynamicInterfaceCastable`.
    pub fn implementation(&self, receiver: TypeId, method: MethodId) -> Result<Code> {
        let (types, owner) = (self.types, self.types.method_owner(method));
        if types.is_interface(owner) && !types.can_cast(receiver, owner) {
            return Ok(Code::DynamicDispatch(method));
        }
        let thrower = match types.resolve_virtual(receiver, method) {
            Ok(Dispatch::Resolved(target)) => return Ok(Code::for_object(types, target)),
            Ok(Dispatch::Ambiguous) => Helper::ThrowAmbiguousImplementation,
            Ok(Dispatch::Abstract | Dispatch::NotFound) | Err(_) => Helper::ThrowEntryPointNotFound,
        };
        Ok(Code::Method(self.helper(thrower)?))
    }

    /// Whether the type has a static constructor that must run when the program does.
    pub fn needs_initializer(&self, ty: TypeId) -> bool {
        self.types.static_constructor(ty).is_some() && self.frozen(ty).is_none()
    }

    /// Whether code is being imported for a static constructor that runs at compile time.
    pub fn is_interpreting(&self) -> bool {
        self.preinitializer.as_ref().is_some_and(|constructors| constructors.is_running())
    }

    /// The state of a type whose static constructor has been run at compile time.
    pub fn frozen(&self, ty: TypeId) -> Option<Rc<Frozen>> {
        self.preinitializer.as_ref()?.frozen(self, ty)
    }

    /// The same, for the type in a [`DataItem::Frozen`].
    pub fn frozen_objects(&self, holder: TypeId) -> Rc<Frozen> {
        self.frozen(holder).expect("only a type that is frozen has frozen objects")
    }

    /// What a static field holds when the program starts, if its type's constructor has already run.
    pub fn frozen_field(&self, field: FieldId) -> Option<Data> {
        self.frozen(field.owner)?.fields.get(&field).cloned()
    }

    /// The contents of a [`DataItem::Lambda`].
    pub fn lambda(&self, cache: FieldId) -> Option<Data> {
        self.lambdas.borrow().get(&cache).cloned()
    }

    /// The first contents stay. Says whether they are these.
    pub fn define_lambda(&self, cache: FieldId, data: Data) -> bool {
        *self.lambdas.borrow_mut().entry(cache).or_insert_with(|| data.clone()) == data
    }

    /// For the few intrinsics that look into the input on behalf of the runtime's C#.
    pub(crate) fn read_input(&self) -> AssemblyId {
        self.input_reads.update(|count| count + 1);
        self.options.input
    }

    /// How often that has happened.
    pub fn input_reads(&self) -> usize {
        self.input_reads.get()
    }

    /// The exact type of data that is an object.
    pub fn class_of(&self, item: &DataItem) -> Option<TypeId> {
        match *item {
            DataItem::Frozen(holder, index) => Some(self.frozen_objects(holder).objects[index as usize].ty),
            DataItem::Lambda(cache) => self.types.field_type(cache).ok(),
            DataItem::Literal(_) => Some(TypeId::STRING),
            DataItem::TypeObject(_) => Some(self.types.known().runtime_type),
            _ => None,
        }
    }

    /// For a dynamic method whose id will be used again.
    pub fn forget(&self, method: MethodId) {
        self.shapes.borrow_mut()[method] = None;
    }

    /// See [`SymbolTable::visit_collectible`].
    pub fn visit_collectible(&self, symbol: SymbolId, visit: &mut dyn FnMut(AssemblyId)) {
        self.items.borrow().visit_collectible(self.types, symbol, visit);
    }

    /// Drops all that mentions what is about to be unloaded. Gives its symbols, which will serve other items.
    pub fn unload(&self, unloaded: &Unloaded) -> FxHashSet<SymbolId> {
        let Unloaded { assemblies, types, methods } = unloaded;
        let is_gone = |&symbol: &SymbolId| {
            let mut is_gone = false;
            self.visit_collectible(symbol, &mut |assembly| is_gone |= assemblies.contains(&assembly));
            is_gone
        };
        let symbols = FxHashSet::from_iter((0..self.symbol_count()).map(SymbolId::new).filter(is_gone));
        symbols.iter().for_each(|&symbol| self.items.borrow_mut().remove(symbol));
        types.iter().for_each(|&ty| self.reprs.borrow_mut()[ty] = None);
        methods.iter().for_each(|&method| self.forget(method));
        self.trace_names.borrow_mut().retain(|method, _| !assemblies.contains(&method.assembly));
        self.generic_bodies.borrow_mut().retain(|method, _| !assemblies.contains(&method.assembly));
        self.may_be_constant.borrow_mut().retain(|method, _| !methods.contains(method));
        self.constant_results.retain(|method| !methods.contains(method));
        symbols
    }

    pub(crate) fn invoke_method(&self, delegate: TypeId) -> Result<MethodId> {
        Ok(self.types.find_method_where(delegate, "Invoke", |method| !self.types.is_static(method))?)
    }

    pub(crate) fn repr(&self, ty: TypeId) -> Result<Repr> {
        cached(&self.reprs, ty, || Repr::of(self.types, ty))
    }

    pub(crate) fn shape(&self, method: MethodId) -> Result<Rc<Shape>> {
        cached(&self.shapes, method, || {
            let signature = self.types.signature(method)?;
            if !signature.has_this && !self.types.is_static(method) {
                return invalid!(
                    "{} is not static, yet its signature has no `this`",
                    self.types.method_display(method)
                );
            }
            let this = signature.has_this.then(|| self.types.this_type(method));
            self.shape_of(this.into_iter().chain(signature.params.iter().copied()), signature.return_type)
        })
    }

    pub(crate) fn shape_of(&self, params: impl Iterator<Item = TypeId>, result: TypeId) -> Result<Rc<Shape>> {
        let param = |ty| if ty == TypeId::VOID { invalid!("a parameter is void") } else { Ok((ty, self.repr(ty)?)) };
        Ok(Rc::new(Shape::new(params.map(param).collect::<Result<_>>()?, (result, self.repr(result)?))))
    }
}

fn cached<K: EntityRef, V: Clone>(
    cache: &RefCell<SecondaryMap<K, Option<V>>>,
    key: K,
    compute: impl FnOnce() -> Result<V>,
) -> Result<V> {
    if let Some(value) = &cache.borrow()[key] {
        return Ok(value.clone());
    }
    let value = compute()?;
    cache.borrow_mut()[key] = Some(value.clone());
    Ok(value)
}
