//! The run-time compiler. It joins the importer, the optimiser, lowering and the emitter, and keeps their output.
//!
//! To all other code its functions are compiled ones: each has one address and follows the same convention.
//!
//! | Module | Job |
//! |---|---|
//! | `entry` | The address of a function, which leads to its newest code |
//! | `source` | Its IR |
//! | `tiers` | How hard to try |
//! | `templates` | The code that instantiations share until then |
//! | `counting` | What it did while it was unoptimised |
//! | `host` | What may be inlined, and what else the optimiser may know |
//! | `heap` | Executable memory |
//! | `compiled`, `trace` | What the unwinder and stack traces know of the code |
//! | `perf_map` | Its names, for `perf` |

mod compiled;
mod counting;
mod entry;
mod heap;
mod host;
mod perf_map;
mod source;
mod templates;
mod tiers;
mod trace;

use std::cell::{Cell, LazyCell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;

use cilc_abi::open::DeferredCell;
use cilc_data::generated;
use cilc_data::root_list::Root;
use cilc_emitter::{Blank, Goal, Request, Runtime, Target, pointer};
use cilc_ir::{Function, Op, Operand, SecondaryMap, SymbolId, Ty};
use cilc_items::{Code, Item};
use cilc_opt::Incremental;
use cilc_profile::Targets;
use cilc_types::{Error, MethodDefId, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use self::compiled::{Compiled, Unplaced};
use self::counting::Counts;
pub use self::counting::{add_to_profile, cilc_profile_is_started, name_target};
use self::entry::{Counter, Stub};
use self::heap::{CELL, CodeHeap};
pub use self::host::Statics;
use self::perf_map::PerfMap;
pub use self::source::numbered_method;
use self::templates::Templates;
use self::tiers::Effort;
use crate::reflection::{method_handle, method_of};
use crate::vm::{self, Vm};
use crate::{emit, program, region};

pub struct Compiler {
    target: Target,
    heap: LazyCell<CodeHeap>,
    stubs: RefCell<SecondaryMap<SymbolId, Option<Stub>>>,
    functions: RefCell<FxHashMap<SymbolId, Versions>>,
    templates: Templates,
    optimizer: RefCell<Incremental>,
    /// See [`Statics`].
    pub wants_statics: Rc<Cell<bool>>,
    perf_map: Option<PerfMap>,
}

/// The code that a function has been given. Frames may still be running the older.
#[derive(Default)]
struct Versions {
    /// Each gave way to the next, or will.
    interim: Vec<(Box<Compiled>, Box<Counter>)>,
    last: Option<Box<Compiled>>,
    /// The build's code for a dynamic method.
    precompiled: Option<usize>,
    counts: Option<Rc<Counts>>,
    /// See [`DeferredCell`].
    cell: Option<&'static AtomicUsize>,
    /// The method could not be compiled, so its code throws at once.
    only_throws: bool,
}

enum Prepared {
    Code(usize),
    /// The dynamic method with this handle has yet to be given its body.
    NeedsBody(usize),
}

impl Versions {
    /// `None` if a call has to compile the function first.
    fn current(&self) -> Option<usize> {
        let interim = self.interim.last().filter(|(_, counter)| !counter.has_expired()).map(|(code, _)| code);
        self.last.as_ref().or(interim).map(|code| code.start).or(self.precompiled)
    }
}

impl Compiler {
    pub fn new() -> Compiler {
        let callee_pops = program::open_record().callee_pops != 0;
        let target = Target { features: program::features(), callee_pops, runtime: runtime() };
        entry::set_vector_size(target.features.vector_register_size());
        let (stubs, functions, templates, optimizer, wants_statics) = Default::default();
        let (heap, perf_map) = (LazyCell::new(CodeHeap::reserve as _), PerfMap::from_environment());
        Compiler { target, heap, stubs, functions, templates, optimizer, wants_statics, perf_map }
    }

    /// An address at which to call the function for a symbol. Nothing is imported until that happens.
    pub fn entry(&self, symbol: SymbolId) -> usize {
        self.stub(symbol).address()
    }

    /// Keeps the best way into a function in `cell`, from now on.
    fn publish(&self, symbol: SymbolId, cell: &'static AtomicUsize) {
        let mut functions = self.functions.borrow_mut();
        let versions = functions.entry(symbol).or_default();
        versions.cell = Some(cell);
        cell.store(versions.last.as_ref().map_or_else(|| self.entry(symbol), |code| code.start), Release);
    }

    /// Has the address of a function keep an object alive: see [`cilc_abi::heap::KEEPER_GRANULE`].
    pub fn adopt(&self, symbol: SymbolId, keeper: usize) {
        let alone = || Stub::new(&self.heap, self.heap.allocate(CELL), symbol);
        let stub = *self.stubs.borrow_mut()[symbol].get_or_insert_with(alone);
        region::set_keeper(stub.address()..stub.address() + CELL, keeper);
    }

    /// Takes back the code of a function that no thread is running or will call. Its address may serve a new one.
    pub fn free(&self, symbol: SymbolId) {
        let Some(Versions { interim, last, .. }) = self.functions.borrow_mut().remove(&symbol) else { return };
        self.stub(symbol).reset(&self.heap);
        interim.into_iter().map(|(code, _)| code).chain(last).for_each(|code| self.heap.free(code.start, code.size));
    }

    /// The same for symbols that will serve other items. Any address that one has was adopted.
    pub fn unload(&self, symbols: &FxHashSet<SymbolId>) {
        self.optimizer.borrow_mut().forget(symbols);
        for &symbol in symbols {
            self.free(symbol);
            self.stubs.borrow_mut()[symbol].take().inspect(|stub| self.heap.free(stub.address(), CELL));
        }
    }

    fn counts(&self, symbol: SymbolId) -> Option<Rc<Counts>> {
        self.functions.borrow().get(&symbol)?.counts.clone().filter(|counts| counts.are_telling())
    }

    fn has_counts(&self, symbol: SymbolId) -> bool {
        self.counts(symbol).is_some()
    }

    fn apply_counts(&self, vm: &Vm, symbol: SymbolId, code: &Code, function: &mut Function) {
        self.counts(symbol).inspect(|counts| counts.apply(vm, symbol, code, function));
    }

    fn stub(&self, symbol: SymbolId) -> Stub {
        *self.stubs.borrow_mut()[symbol].get_or_insert_with(|| Stub::new(&self.heap, self.heap.allocate_cell(), symbol))
    }

    /// Gives the code that a call should run now. With an `error`, that is code which throws it.
    fn prepare(&self, vm: &Vm, symbol: SymbolId, error: Option<&Error>) -> Prepared {
        let (current, earlier) = self
            .functions
            .borrow()
            .get(&symbol)
            .map_or((None, 0), |versions| (versions.current(), versions.interim.len()));
        if let Some(code) = current {
            return Prepared::Code(code);
        }
        let Item::Code(code) = vm.cx.item(symbol) else { unreachable!("only code has entries") };
        let mut description = None;
        if let Code::Method(method) = code {
            if vm.types.dynamic_method(method).is_some_and(|dynamic| dynamic.body.is_none()) {
                return Prepared::NeedsBody(method_handle(vm, method));
            }
            description = emit::describe(vm, method);
            if let Some(start) = description.as_ref().and_then(|text| emit::adopt_precompiled(vm, method, text)) {
                self.stub(symbol).redirect(&self.heap, start);
                self.functions.borrow_mut().entry(symbol).or_default().precompiled = Some(start);
                return Prepared::Code(start);
            }
            vm.record(Root::Method(method));
        }
        Prepared::Code(self.compile(vm, symbol, code, earlier, description, error))
    }

    /// Gives a function new code, after `earlier` versions. The second layer of packed code starts here.
    #[inline(never)]
    fn compile(
        &self,
        vm: &Vm,
        symbol: SymbolId,
        code: Code,
        earlier: usize,
        description: Option<String>,
        error: Option<&Error>,
    ) -> usize {
        let is_dynamic = matches!(code, Code::Method(method) if vm.types.dynamic_method(method).is_some());
        self.wants_statics.set(is_dynamic || earlier > 1);
        if let (Code::Method(method), 0, None, false) = (&code, earlier, error, vm.is_training)
            && let Some((template, classes)) = self.templates.find(vm, *method)
        {
            return self.install(vm, symbol, &template.code, &classes, template.effort, None);
        }
        let mut imported = source::import(vm, &code, error);
        let effort = tiers::choose(vm, &code, &imported.function, earlier);
        host::drop_finished_initializers(vm, &mut imported.function);
        match effort {
            Effort::Full => self.optimize(vm, symbol, &code, &mut imported.function),
            Effort::Counting { .. } => {
                let counts = Counts::insert(vm, &code, &mut imported.function, Targets::Classes);
                self.functions.borrow_mut().entry(symbol).or_default().counts = Some(counts.into());
                self.optimizer.borrow_mut().renew(symbol);
            }
            Effort::Training if !is_dynamic || description.is_some() => {
                let name = description.as_deref().map_or_else(|| vm.cx.name(symbol), generated::symbol);
                Counts::insert(vm, &code, &mut imported.function, Targets::Code).add_to_profile(vm, &code, &name);
                description.inspect(|description| add_to_profile(format!("generated {description}")));
            }
            Effort::Quick { .. } | Effort::Least | Effort::Training => {}
        }
        let name = imported.function.trace_name.clone().filter(|_| is_dynamic);
        let start = self.install(vm, symbol, &self.generate(vm, symbol, imported.function, effort), &[], effort, name);
        self.functions.borrow_mut().entry(symbol).or_default().only_throws = imported.failure.is_some();
        start
    }

    fn optimize(&self, vm: &Vm, symbol: SymbolId, code: &Code, function: &mut Function) {
        self.wants_statics.set(true);
        self.apply_counts(vm, symbol, code, function);
        let mut optimizer = self.optimizer.borrow_mut();
        optimizer.renew(symbol);
        optimizer.optimize(symbol, function, vm);
        host::drop_finished_initializers(vm, function);
    }

    fn generate(&self, vm: &Vm, symbol: SymbolId, mut function: Function, effort: Effort) -> Unplaced {
        let is_compiled = |symbol| !vm.cx.is_canonical(symbol) && vm.compiled_address(&vm.cx.item(symbol)).is_some();
        cilc_lower::for_run_time(&vm.cx, &mut function, effort == Effort::Full, &is_compiled);
        if effort == Effort::Full {
            cilc_opt::thread_jumps(&mut function);
        }
        self.bypass_stubs(&mut function);
        let expired = effort.calls().map(|_| entry::expired as *const () as usize);
        let request = Request {
            target: &self.target,
            link: &|symbol| vm.resolve(symbol),
            goal: if expired.is_some() { Goal::Quick } else { Goal::Speed },
            representative: &trace::start_of_statement,
            expired,
            is_for_object: false,
            explains: false,
        };
        let code = cilc_emitter::compile(&mut function, request);
        Unplaced::new(vm, code, &function, trace::Builder::new(symbol, &function, &self.optimizer.borrow()))
    }

    /// Makes a copy of the code the function's newest, with `classes` for its canonical ones. A dynamic method has a `name`.
    fn install(
        &self,
        vm: &Vm,
        symbol: SymbolId,
        code: &Unplaced,
        classes: &[TypeId],
        effort: Effort,
        name: Option<String>,
    ) -> usize {
        let stub = self.stub(symbol);
        let counter = effort.calls().map(|calls| Counter::new(stub, calls));
        let compiled = code.install(&self.heap, |blank| match blank {
            Blank::Symbol(shared) => vm.address(vm.cx.item(shared).specialize(vm.types, classes)),
            Blank::Counter => counter.as_ref().expect("the code was generated for the same effort").address(),
        });
        let start = compiled.start;
        if let keeper @ 1.. = region::cilc_keeper_at(stub.address()) {
            region::set_keeper(start..start + compiled.size, keeper);
        }
        self.perf_map
            .as_ref()
            .inspect(|map| map.add(start, compiled.size, &name.unwrap_or_else(|| vm.cx.name(symbol))));

        stub.redirect(&self.heap, start);
        let mut functions = self.functions.borrow_mut();
        let versions = functions.entry(symbol).or_default();
        match counter {
            Some(counter) => versions.interim.push((compiled, counter)),
            None => {
                versions.last = Some(compiled);
                versions.cell.inspect(|cell| cell.store(start, Release));
            }
        }
        start
    }

    /// A call, unlike a delegate, need not go through its callee's one address.
    fn bypass_stubs(&self, function: &mut Function) {
        let functions = self.functions.borrow();
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            if let Op::Call(call) = &mut inst.op
                && let Some(code) = call.callee.as_symbol().and_then(|callee| functions.get(&callee)?.last.as_ref())
            {
                call.callee = Operand::Const(Ty::Ptr, code.start as u64);
            }
        }
    }
}

/// Where a stub leads while its function has no code, and when that code's time is up.
fn prepare(symbol: SymbolId) -> usize {
    keeping_errno(|| {
        loop {
            let prepared = vm::try_with(|vm| vm.compiler.prepare(vm, symbol, None));
            match prepared.unwrap_or_else(|error| vm::with(|vm| vm.compiler.prepare(vm, symbol, Some(&error)))) {
                Prepared::Code(code) => return code,
                Prepared::NeedsBody(handle) => emit::ask_for_body(handle),
            }
        }
    })
}

/// Where a function that the build left as IL leads at first.
fn enter_deferred(cell: &'static DeferredCell) -> usize {
    let find = |vm: &Vm| {
        let symbol = vm.cx.symbol(vm.item_at(cell.function).expect("the directory names every such function"));
        vm.compiler.publish(symbol, &cell.code);
        symbol
    };
    prepare(keeping_errno(|| vm::with(find)))
}

/// Compiles a method now, if it was loaded or generated. If that fails, gives code that takes any arguments and throws the
/// reason.
#[unsafe(no_mangle)]
extern "C" fn cilc_method_compile(handle: usize) -> usize {
    let symbol = vm::with(|vm| {
        let (types, method) = (vm.types, method_of(vm, handle).expect("C# has the method's record"));
        let has_own_body =
            |definition: MethodDefId| types.method_row(definition).rva != 0 && types.is_unlisted(definition.assembly);
        let is_new =
            types.dynamic_method(method).is_some() || types.method_definition(method).is_some_and(has_own_body);
        let symbol = is_new.then(|| vm.cx.symbol(Code::Method(method)))?;
        // The address ties the code to its arena.
        vm.address_of(symbol);
        Some(symbol)
    });
    let Some(symbol) = symbol else { return 0 };
    let code = prepare(symbol);
    if vm::with(|vm| vm.compiler.functions.borrow()[&symbol].only_throws) { code } else { 0 }
}

fn runtime() -> Runtime {
    unsafe extern "C" {
        fn cilc_allocate_object(method_table: usize, size: usize) -> usize;
        fn cilc_allocate_array(method_table: usize, size: usize, length: u32) -> usize;
        fn cilc_resume(exception: usize) -> !;
        safe fn cilc_allocation_context_offset() -> isize;
        safe static cilc_cards: [u8; 0];
    }
    let address = |item: *const ()| pointer(item as usize);
    let context = i32::try_from(cilc_allocation_context_offset()).ok().filter(|&offset| offset != 0);
    Runtime {
        allocate_object: address(cilc_allocate_object as _),
        allocate_array: address(cilc_allocate_array as _),
        allocation_context: context.map(Operand::i32),
        cards: address((&raw const cilc_cards).cast()),
        resume: address(cilc_resume as _),
        memmove: address(libc::memmove as _),
        memset: address(libc::memset as _),
    }
}

/// For work that compiled code would not do: it may come between a native call and the reading of its error.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address is that of this thread's variable.
    unsafe {
        let errno = libc::__errno_location();
        let before = errno.read();
        let result = work();
        errno.write(before);
        result
    }
}
