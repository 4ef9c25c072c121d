//! The machine on which one static constructor runs.

use std::rc::Rc;

use cilc_abi::object::{ARRAY_DATA_OFFSET, LENGTH_OFFSET};
use cilc_eval::{Block, Fault, Machine, Words};
use cilc_import::{Context, Frozen, Imported, View};
use cilc_ir::SymbolId;
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{Dispatch, MethodId, TypeId};
use rustc_hash::FxHashMap;

use super::memory::{Base, Named, Object, Word};
use super::routine::{Routine, choose_routine, is_iterator_plumbing};
use super::{Constructors, Refusal, Result};

/// Instructions, for one constructor.
const MAX_STEPS: usize = 5_000_000;
/// The same for a generic type, of which a program may have thousands of instantiations.
const MAX_GENERIC_STEPS: usize = 200_000;
/// Copying or clearing this many bytes counts as an instruction.
const BYTES_PER_STEP: u64 = 64;
const MAX_CALL_DEPTH: usize = 200;
/// Garbage included.
const MAX_ALLOCATED_BYTES: u64 = 4 << 20;
const MAX_STACK_BLOCK_BYTES: u64 = 64 << 10;

/// An id that no thread of the program has.
const NO_THREAD: u32 = u32::MAX;

pub struct Sandbox<'s> {
    pub cx: &'s Context<'s>,
    pub constructors: &'s Constructors,
    /// The type being initialised.
    pub ty: TypeId,
    pub heap: Vec<Object>,
    pub stack: Vec<Block<Base>>,
    /// The program's data that has been touched, this type's statics among it.
    pub named: FxHashMap<SymbolId, Named>,
    pub views: Vec<View>,
    pub finalizable: Vec<Word>,
    has_hollow_arrays: bool,
    steps_left: usize,
    bytes_left: u64,
    /// The functions that are running, outermost first.
    calls: Vec<SymbolId>,
}

impl<'s> Sandbox<'s> {
    pub fn new(cx: &'s Context<'s>, constructors: &'s Constructors, ty: TypeId) -> Sandbox<'s> {
        Sandbox {
            cx,
            constructors,
            ty,
            heap: Vec::new(),
            stack: Vec::new(),
            named: FxHashMap::default(),
            views: Vec::new(),
            finalizable: Vec::new(),
            steps_left: if cx.types.type_args(ty).is_empty() { MAX_STEPS } else { MAX_GENERIC_STEPS },
            has_hollow_arrays: false,
            bytes_left: MAX_ALLOCATED_BYTES,
            calls: Vec::new(),
        }
    }

    pub fn run(mut self, constructor: MethodId) -> Result<Frozen> {
        let code = self.cx.symbol(Code::Method(constructor));
        let result = match self.call(Word::address(Base::Symbol(code)), &[]) {
            _ if self.has_hollow_arrays => Err(Refusal::TooLarge),
            returned => returned.and_then(|_| self.freeze()),
        };
        if let (Err(_), Routine::Interpreted(imported)) = (&result, &*self.routine(code)) {
            self.constructors.settled.borrow_mut().extend(self.settled_fields(&imported.function));
        }
        result
    }

    pub fn address_of(&self, item: impl Into<Item>) -> Word {
        Word::address(Base::Symbol(self.cx.symbol(item)))
    }

    fn routine(&self, symbol: SymbolId) -> Rc<Routine> {
        if let Some(known) = self.constructors.routines.borrow().get(&symbol) {
            return known.clone();
        }
        let routine = Rc::new(choose_routine(self.cx, &self.cx.item(symbol)));
        self.constructors.routines.borrow_mut().insert(symbol, routine.clone());
        routine
    }

    fn interpret(&mut self, symbol: SymbolId, imported: &Imported, args: &[Word]) -> Result<Words<Base>> {
        if self.calls.len() == MAX_CALL_DEPTH {
            return Err(Refusal::TooLong);
        }
        for view in &imported.views {
            if !self.views.contains(view) {
                self.views.push(*view);
            }
        }
        let stack_height = self.stack.len();
        self.calls.push(symbol);
        let results = cilc_eval::run(self, &imported.function, args);
        self.calls.pop();
        self.stack.truncate(stack_height);
        results
    }

    fn is_in_iterator_plumbing(&self) -> bool {
        let caller = self.calls.last().map(|&symbol| self.cx.item(symbol));
        matches!(caller, Some(Item::Code(Code::Method(method))) if is_iterator_plumbing(self.cx, method))
    }

    /// Null is an instance of nothing.
    fn can_cast(&mut self, object: Word, target: TypeId) -> Result<bool> {
        if object == Word::ZERO {
            return Ok(false);
        }
        let (types, class) = (self.cx.types, self.class_of(object)?);
        let is_marker = |&interface| matches!(types.corelib_name(interface), Some((_, "IDynamicInterfaceCastable")));
        if types.interfaces(class).iter().any(is_marker) {
            return Err(Fault::Unsupported.into());
        }
        Ok(self.is_compatible(class, target))
    }

    fn is_compatible(&self, from: TypeId, to: TypeId) -> bool {
        self.cx.types.can_cast(from, to) || self.cx.types.nullable_inner(to) == Some(from)
    }

    fn class_of(&mut self, object: Word) -> Result<TypeId> {
        let method_table = self.load(object, 8)?;
        self.type_of_handle(method_table)
    }

    fn spend_on_bytes(&mut self, size: u64) -> Result<()> {
        self.spend((size / BYTES_PER_STEP) as usize)
    }
}

impl Machine for Sandbox<'_> {
    type Base = Base;
    type Error = Refusal;

    fn spend(&mut self, instructions: usize) -> Result<()> {
        self.steps_left = self.steps_left.checked_sub(instructions).ok_or(Refusal::TooLong)?;
        Ok(())
    }

    fn symbol(&mut self, symbol: SymbolId) -> Word {
        Word::address(Base::Symbol(symbol))
    }

    fn alignment(&self, base: Base) -> u64 {
        match base {
            Base::Stack(_) => 1,
            Base::Symbol(symbol)
                if !matches!(
                    self.cx.item(symbol),
                    Item::Data(DataItem::Type(_) | DataItem::Literal(_) | DataItem::Frozen(..))
                ) =>
            {
                1
            }
            _ => 8,
        }
    }

    fn load(&mut self, address: Word, size: u32) -> Result<Word> {
        match self.load_from_descriptor(address, size) {
            Some(result) => result,
            None => Ok(self.readable(address, size.into())?.load(address.bits, size)?),
        }
    }

    fn store(&mut self, address: Word, size: u32, value: Word) -> Result<()> {
        Ok(self.writable(address)?.store(address.bits, size, value)?)
    }

    fn copy(&mut self, to: Word, from: Word, size: u64) -> Result<()> {
        self.spend_on_bytes(size)?;
        let part = self.readable(from, size)?.read(from.bits, size)?;
        Ok(self.writable(to)?.write(to.bits, &part)?)
    }

    fn fill(&mut self, to: Word, byte: u8, size: u64) -> Result<()> {
        self.spend_on_bytes(size)?;
        Ok(self.writable(to)?.fill(to.bits, size, byte)?)
    }

    fn reserve(&mut self, size: u64) -> Result<Word> {
        if size > MAX_STACK_BLOCK_BYTES {
            return Err(Refusal::TooLarge);
        }
        self.spend_on_bytes(size)?;
        self.stack.push(Block::new(size as usize, &[]));
        Ok(Word::address(Base::Stack(self.stack.len() as u32 - 1)))
    }

    fn allocate(&mut self, method_table: Word, size: u64, length: Option<u32>) -> Result<Word> {
        // A huge array gets only its header. That rules out freezing, but later fields may still be settled.
        let is_hollow = length.is_some() && size > self.bytes_left;
        self.has_hollow_arrays |= is_hollow;
        let size = if is_hollow { ARRAY_DATA_OFFSET.into() } else { size };
        self.bytes_left = self.bytes_left.checked_sub(size).ok_or(Refusal::TooLarge)?;
        let ty = self.type_of_handle(method_table)?;
        let mut block = Block::new(size as usize, &[]);
        block.store(0, 8, method_table)?;
        if let Some(length) = length {
            block.store(LENGTH_OFFSET.into(), 4, Word::number(length.into()))?;
        }
        self.heap.push(Object { ty, block });
        Ok(Word::address(Base::Heap(self.heap.len() as u32 - 1)))
    }

    fn call(&mut self, code: Word, args: &[Word]) -> Result<Words<Base>> {
        let Word { base: Some(Base::Symbol(symbol)), bits: 0 } = code else { return Err(Fault::Undefined.into()) };
        let result = match (&*self.routine(symbol), args) {
            (Routine::Interpreted(imported), _) => return self.interpret(symbol, imported, args),
            (Routine::IsInstance, &[target, object]) => {
                Some(if self.can_cast(object, self.type_of_handle(target)?)? { object } else { Word::ZERO })
            }
            (Routine::IsCompatible, &[from, to]) => {
                Some(Word::number(self.is_compatible(self.type_of_handle(from)?, self.type_of_handle(to)?).into()))
            }
            (Routine::CheckArrayStore, &[array, value]) => {
                let element = self.cx.types.element_type(self.class_of(array)?).ok_or(Fault::Undefined)?;
                if value != Word::ZERO && !self.can_cast(value, element)? {
                    return Err(Refusal::Calls(self.describe(symbol)));
                }
                None
            }
            (Routine::ThreadId, _) if self.is_in_iterator_plumbing() => Some(Word::number(NO_THREAD.into())),
            (Routine::RegisterFinalizer, &[object]) => {
                self.finalizable.push(object);
                None
            }
            (Routine::AllocateObject, &[table, size]) => Some(self.allocate(table, size.as_number()?, None)?),
            (Routine::AllocateArray, &[table, size, length]) => {
                Some(self.allocate(table, size.as_number()?, Some(length.as_number()? as u32))?)
            }
            (Routine::MoveReferences, &[_, _, Word::ZERO]) => None,
            (Routine::MoveReferences, &[to, from, size]) => self.copy(to, from, size.as_number()?).map(|()| None)?,
            _ => return Err(Refusal::Calls(self.describe(symbol))),
        };
        Ok(result.into_iter().collect())
    }

    fn dispatch(&mut self, object: Word, selector: SymbolId) -> Result<Word> {
        let (types, class) = (self.cx.types, self.class_of(object)?);
        let code = match self.cx.item(selector) {
            Item::Selector(Selector::MulticastInvoker) => Code::Multicast(class),
            Item::Selector(Selector::Method(method))
                if let Dispatch::Resolved(target) = types.resolve_virtual(class, method)? =>
            {
                Code::for_object(types, target)
            }
            _ => return Err(Fault::Undefined.into()),
        };
        Ok(self.address_of(code))
    }

    fn is_instance(&mut self, object: Word, tested: SymbolId) -> Result<bool> {
        self.can_cast(object, self.type_of_handle(Word::address(Base::Symbol(tested)))?)
    }

    fn ensure_initialized(&mut self, state: SymbolId, _initializer: SymbolId) -> Result<()> {
        let Item::Data(DataItem::InitializationState(ty)) = self.cx.item(state) else {
            return Err(Fault::Undefined.into());
        };
        if ty == self.ty || self.constructors.outcome(self.cx, ty).is_some() {
            Ok(())
        } else {
            Err(Refusal::Needs(self.cx.types.type_display(ty)))
        }
    }
}
