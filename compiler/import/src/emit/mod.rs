//! The semantics of .NET's operations, as IR. The CIL walker, the intrinsics and the stubs all build on these.

mod addresses;
mod arithmetic;
mod arrays;
mod calls;
mod casts;
mod catching;
mod delegates;
mod expansion;
mod frame;
mod frozen;
mod memory;
mod objects;
mod sharing;
mod statics;
mod value;
mod views;

use cilc_abi::types::TYPE_DESC_TAG;
use cilc_ir::{Access, Annotation, Builder, CheckKind, Likely, Op, Operand, Signature, SymbolId, Terminator, ValueId};
use cilc_items::{Code, DataItem, Helper, Item};
use cilc_types::{AssemblyId, FieldId, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use crate::repr::Kind;
pub use calls::Callee;
pub use expansion::{DECLINED, DONE, Expanded, Expander, Expansion, Site, gives, gives_bool};
pub use memory::Place;
pub use value::{Fact, Storage, Value};

use crate::context::{Context, Imported};
use crate::error::Result;
use crate::views::View;

/// Bounds the cost of tracking what has been checked; the optimiser finds the rest.
const MAX_ESTABLISHED: usize = 16;

/// References checked for null, and initialisation states checked, on every path to some point.
pub type Established = SmallVec<[Operand; 4]>;

/// Whose code is being emitted, which decides what it is trusted with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// The application or one of its libraries.
    Program,
    Framework,
    /// The runtime's own C#.
    Runtime,
    /// The code has no CIL.
    Compiler,
}

pub struct Emitter<'c> {
    pub cx: &'c Context<'c>,
    pub types: &'c TypeSystem,
    pub ir: Builder,
    pub established: Established,
    pub author: Author,
    /// A type whose static constructor has run, or is running, whenever this code does.
    pub initialized_type: Option<TypeId>,
    /// The same for the initialiser of a module.
    own_module: Option<AssemblyId>,
    constructs: Vec<TypeId>,
    views: Vec<View>,
    /// For an address that the framework has stepped from another, that other.
    address_origins: FxHashMap<Operand, Operand>,
    /// The program's code has asked for the distance between two byrefs, which need not be in one object.
    pub measures_distances: bool,
    /// Of arrays and strings loaded from `static readonly` fields.
    known_lengths: FxHashMap<Operand, i32>,
    delegates: Vec<(TypeId, SymbolId)>,
    states: Vec<(ValueId, FieldId)>,
}

impl<'c> Emitter<'c> {
    pub fn new(cx: &'c Context<'c>, signature: Signature) -> Emitter<'c> {
        Emitter {
            cx,
            types: cx.types,
            ir: Builder::new(signature),
            established: Established::new(),
            author: Author::Compiler,
            initialized_type: None,
            own_module: None,
            constructs: Vec::new(),
            views: Vec::new(),
            address_origins: FxHashMap::default(),
            measures_distances: false,
            known_lengths: FxHashMap::default(),
            delegates: Vec::new(),
            states: Vec::new(),
        }
    }

    pub fn finish(self) -> Imported {
        let mut function = self.ir.function;
        self.cx.environment.simplify(&mut function);
        let Emitter { constructs, views, delegates, states, .. } = self;
        Imported { function, constructs, views, delegates, states, failure: None }
    }

    pub fn symbol(&self, item: impl Into<Item>) -> Operand {
        Operand::Symbol(self.cx.symbol(item))
    }

    /// The item whose address an operand is.
    pub fn item_of(&self, operand: Operand) -> Option<Item> {
        let Operand::Symbol(symbol) = operand else { return None };
        Some(self.cx.item(symbol))
    }

    pub fn type_handle(&mut self, ty: TypeId) -> Operand {
        let address = self.symbol(DataItem::Type(ty));
        match self.types.kind(ty) {
            TypeKind::Primitive(_) | TypeKind::Named(..) | TypeKind::Vector(_) | TypeKind::Array(..) => address,
            TypeKind::Canonical(_) => address,
            TypeKind::Pointer(_) | TypeKind::ByRef(_) | TypeKind::FunctionPointer(_) | TypeKind::Parameter(..) => {
                self.ir.field(address, TYPE_DESC_TAG)
            }
        }
    }

    /// Names a type in an annotation, which does not make it reachable.
    fn type_symbol(&self, ty: TypeId) -> SymbolId {
        self.cx.symbol(DataItem::Type(ty))
    }

    /// Notes the declared type of a reference that has just come into the function.
    fn declare(&mut self, value: Value) -> Value {
        if let (Kind::Object, Some(class)) = (value.kind, value.class().filter(|&class| class != TypeId::OBJECT)) {
            self.ir.annotate(value.operand, Annotation::Declared(self.type_symbol(class)));
        }
        value
    }

    /// `typeof(ty)`.
    pub fn type_object(&self, ty: TypeId) -> Value {
        Value::instance(self.symbol(DataItem::TypeObject(ty)), self.types.known().runtime_type)
    }

    pub fn literal(&self, text: impl IntoIterator<Item = u16>) -> Value {
        Value::instance(self.symbol(DataItem::Literal(text.into_iter().collect())), TypeId::STRING)
    }

    /// The text of a string literal.
    pub fn constant_text(&self, value: Value) -> Option<String> {
        let Item::Data(DataItem::Literal(text)) = self.item_of(value.operand)? else { return None };
        String::from_utf16(&text).ok()
    }

    pub fn text(&self, text: &str) -> Value {
        self.literal(text.encode_utf16())
    }

    /// Records that the runtime may box a value of this type.
    pub fn construct_later(&mut self, ty: TypeId) {
        self.constructs.extend(Some(ty).filter(|&ty| self.types.is_value_type(ty) && !self.types.is_byref_like(ty)));
    }

    /// Throws if the `Bool` is true.
    pub fn check(&mut self, kind: CheckKind, fails: Operand) -> Result<()> {
        if fails == Operand::bool(false) {
            return Ok(());
        }
        let thrower = self.cx.helper(Helper::thrower(kind))?;
        self.ir.effect(Op::Check { kind, fails, thrower: self.cx.symbol(Code::Method(thrower)) });
        Ok(())
    }

    fn establish(&mut self, operand: Operand) {
        if self.established.len() == MAX_ESTABLISHED {
            self.established.remove(0);
        }
        self.established.push(operand);
    }

    /// Runs what `body` emits only if the `Bool` is true.
    pub fn when(
        &mut self,
        condition: Operand,
        hint: Option<Likely>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match condition.as_unsigned() {
            Some(0) => return Ok(()),
            Some(_) => return body(self),
            None => {}
        }
        let (inside, after) = (self.ir.sibling_block(), self.ir.sibling_block());
        self.ir.branch(condition, inside, after, hint);
        self.ir.switch_to(inside);
        let established = self.established.clone();
        body(self)?;
        self.established = established;
        self.ir.jump(after);
        self.ir.switch_to(after);
        Ok(())
    }

    /// What `body` computes if the `Bool` is true, and `otherwise` if not.
    pub fn choose(
        &mut self,
        condition: Operand,
        otherwise: Operand,
        body: impl FnOnce(&mut Self) -> Result<Operand>,
    ) -> Result<Operand> {
        match condition.as_unsigned() {
            Some(0) => return Ok(otherwise),
            Some(_) => return body(self),
            None => {}
        }
        let ty = self.ir.type_of(otherwise);
        let result = Operand::Slot(self.ir.scalar_slot(ty));
        self.ir.store(result, otherwise, Access::ANY);
        self.when(condition, None, |this| {
            let value = body(this)?;
            this.ir.store(result, value, Access::ANY);
            Ok(())
        })?;
        Ok(self.ir.load(ty, result, Access::ANY))
    }

    /// Ends the current path after a call that does not return. Whatever is emitted next is dead.
    pub fn end_path(&mut self) {
        self.ir.terminate(Terminator::Unreachable);
        let dead = self.ir.sibling_block();
        self.ir.switch_to(dead);
    }

    /// Calls one of the runtime's helpers that always throw.
    pub fn throw_with(&mut self, helper: Helper, args: &[Value]) -> Result<()> {
        self.call_helper(helper, args)?;
        self.end_path();
        Ok(())
    }

    /// Throws a new exception of a class of the core library, with its default message if none is given.
    pub fn throw_new(&mut self, class: &str, message: Option<&str>) -> Result<()> {
        let class = self.types.corelib_type(class)?;
        let args: Vec<Value> = message.map(|message| self.text(message)).into_iter().collect();
        let constructor = self.types.find_method_with_params(class, ".ctor", &vec![TypeId::STRING; args.len()])?;
        let exception = self.construct(constructor, &args)?;
        self.throw_with(Helper::Throw, &[exception])
    }
}
