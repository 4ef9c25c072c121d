//! What all imports of one program share: the symbols handed out so far, and caches.

use std::cell::RefCell;
use std::rc::Rc;

use cilc_framework::{Binding, Bindings};
use cilc_ir::{Builder, Data, EntityRef, Function, Operand, SecondaryMap, Signature, SymbolId, Terminator};
use cilc_items::{Code, DataItem, Helper, Item, SymbolTable};
use cilc_metadata::flags;
use cilc_target::Features;
use cilc_types::{AssemblyId, Dispatch, FieldId, MethodDefId, MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::convention::Shape;
use crate::error::{Failure, Result, invalid};
use crate::frozen::{Frozen, Preinitializer};
use crate::il::Decoded;
use crate::nesting::Nesting;
use crate::repr::Repr;
use crate::stubs;
use crate::views::View;

/// Methods with more CIL than this are not examined for a constant result.
const MAX_CONSTANT_METHOD_BYTES: usize = 512;
/// How many methods may be waiting to learn whether the next one is constant.
const MAX_CONSTANT_METHOD_DEPTH: usize = 16;

/// What the code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    /// A program whose every type and method is known when it is compiled.
    Closed,
    /// The compiled part of a program that can make more of both as it runs.
    Open,
    /// The interpreter of such a program.
    RunTime,
}

impl World {
    pub fn is_open(self) -> bool {
        self != World::Closed
    }
}

pub struct Options {
    pub world: World,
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
    pub nesting: Nesting,
    /// All instantiations of a method have the same.
    pub(crate) trace_names: RefCell<FxHashMap<MethodDefId, (Option<String>, u32)>>,
    pub(crate) generic_bodies: RefCell<FxHashMap<MethodDefId, Rc<Decoded>>>,
    items: RefCell<SymbolTable>,
    reprs: RefCell<SecondaryMap<TypeId, Option<Repr>>>,
    shapes: RefCell<SecondaryMap<MethodId, Option<Rc<Shape>>>>,
    helpers: RefCell<FxHashMap<Helper, MethodId>>,
    constant_results: RefCell<FxHashMap<MethodId, Option<Operand>>>,
    constant_depth: std::cell::Cell<usize>,
    thread_static_positions: RefCell<FxHashMap<FieldId, usize>>,
}

/// A function, with what the IR alone does not say about its needs.
pub struct Imported {
    pub function: Function,
    /// Types that it has the runtime allocate.
    pub constructs: Vec<TypeId>,
    /// The ways in which it uses objects as types that they may not have.
    pub views: Vec<View>,
    pub delegates: DelegateUses,
    /// Set if the function only throws, because the real one could not be built.
    pub failure: Option<Failure>,
}

/// What a function does with delegates, from which the targets of their calls can be guessed.
#[derive(Default)]
pub struct DelegateUses {
    /// The type of each delegate made, and the code that invoking it runs.
    pub made: Vec<(TypeId, SymbolId)>,
    /// The callee of each invocation, and the delegate's type.
    pub invoked: Vec<(cilc_ir::ValueId, TypeId)>,
}

impl<'t> Context<'t> {
    pub fn new(types: &'t TypeSystem, bindings: &'t Bindings<'t>, options: Options) -> Context<'t> {
        Context {
            types,
            bindings,
            options,
            preinitializer: None,
            nesting: Nesting::default(),
            trace_names: RefCell::default(),
            generic_bodies: RefCell::default(),
            items: RefCell::default(),
            reprs: RefCell::default(),
            shapes: RefCell::default(),
            helpers: RefCell::default(),
            constant_results: RefCell::default(),
            constant_depth: 0.into(),
            thread_static_positions: RefCell::default(),
        }
    }

    /// Builds a function. Fails only if the runtime's C# lacks what is needed even to report a failure.
    pub fn import(&self, code: &Code) -> std::result::Result<Imported, Failure> {
        stubs::build(self, code).or_else(|failure| stubs::build_failure(self, code, failure))
    }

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

    /// What stands in for a method that an open program leaves to its interpreter.
    pub fn defer(&self, method: MethodId) -> Imported {
        stubs::deferred(self, method)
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

    pub fn name(&self, symbol: SymbolId) -> String {
        self.items.borrow().name(self.types, symbol)
    }

    pub fn symbol_count(&self) -> usize {
        self.items.borrow().count()
    }

    /// Whether an assembly is the framework's or the runtime's own.
    pub fn is_system(&self, assembly: AssemblyId) -> bool {
        assembly == self.options.support || self.types.is_framework(assembly)
    }

    /// A type of the runtime's `Cilc` namespace.
    pub(crate) fn support_type(&self, name: &str) -> Result<TypeId> {
        Ok(self.types.find_type(self.options.support, &format!("Cilc.{name}"))?)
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

    /// The exact type of data that is an object.
    pub fn class_of(&self, item: &DataItem) -> Option<TypeId> {
        match *item {
            DataItem::Frozen(holder, index) => Some(self.frozen_objects(holder).objects[index as usize].ty),
            DataItem::Literal(_) => Some(TypeId::STRING),
            DataItem::TypeObject(_) => Some(self.types.known().runtime_type),
            _ => None,
        }
    }

    /// Numbers the thread statics that were not compiled.
    pub(crate) fn thread_static_position(&self, field: FieldId) -> usize {
        let mut positions = self.thread_static_positions.borrow_mut();
        let next = positions.len();
        *positions.entry(field).or_insert(next)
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

    /// The number or object that a method returns, if it does nothing else. Only replaced methods and static ones
    /// without parameters are examined: such getters guard most of the framework's alternative code paths.
    pub(crate) fn constant_result(&self, method: MethodId) -> Option<Operand> {
        if let Some(&known) = self.constant_results.borrow().get(&method) {
            return known;
        }
        if self.preinitializer.as_ref().is_some_and(|preinitializer| preinitializer.is_running()) {
            return None;
        }
        let types = self.types;
        let is_word = |ty| types.scalar(ty).is_some() || types.is_reference_type(ty);
        let candidate = types.method_impl_flags(method) & flags::method_impl::NO_INLINING == 0
            && types.signature(method).is_ok_and(|signature| is_word(signature.return_type))
            && (types.is_static(method) && types.param_count(method) == 0
                || matches!(self.bindings.binding(method), Ok(Binding::Replaced(_) | Binding::Constant(_))))
            && types
                .body(method)
                .is_ok_and(|body| body.is_none_or(|body| body.code.len() <= MAX_CONSTANT_METHOD_BYTES));
        if self.constant_depth.get() == MAX_CONSTANT_METHOD_DEPTH {
            return None;
        }
        // Until the answer is in, a recursive call finds none.
        self.constant_results.borrow_mut().insert(method, None);
        if !candidate {
            return None;
        }
        self.constant_depth.update(|depth| depth + 1);
        let imported = stubs::build(self, &Code::Method(method));
        self.constant_depth.update(|depth| depth - 1);
        let entry = &imported.ok()?.function.blocks[Function::ENTRY];
        let Terminator::Return(results) = &entry.terminator else { return None };
        let result = results
            .first()
            .copied()
            .filter(|result| entry.insts.is_empty() && matches!(result, Operand::Const(..) | Operand::Symbol(_)));
        self.constant_results.borrow_mut().insert(method, result);
        result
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
