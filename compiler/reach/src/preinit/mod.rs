//! Runs static constructors at compile time, where the program cannot tell.
//!
//! A constructor is interpreted in a sandbox that holds only its own type's statics and the objects that it allocates.
//! Of everything else it may read what never changes. If it returns without having asked for more, then it gives the
//! same result whenever it runs and affects nothing else, so that result can be in the executable from the start.
//! Otherwise the sandbox is dropped, and the constructor is compiled as usual.
//!
//! - `sandbox` is the machine for the interpreter: allocation, the budgets, and the calls that `routine` allows.
//! - `memory` decides what may be read and written, and `descriptors` answers reads of method tables.
//! - `freeze` turns the final state into data, and `settled` saves what it can from a constructor that was refused.
//! - `collectable` hands to the collector the objects that the program may drop.

mod collectable;
mod descriptors;
mod freeze;
mod memory;
mod overwritten;
mod routine;
mod sandbox;
mod settled;

use std::cell::RefCell;
use std::rc::Rc;

use cilc_eval::Fault;
use cilc_import::{Chains, Context, Frozen, Preinitializer, Settled};
use cilc_ir::SymbolId;
use cilc_types::{FieldId, TypeId};
use rustc_hash::FxHashMap;

pub use self::collectable::mark_collectable;
pub use self::overwritten::Overwritten;
use self::routine::Routine;
use self::sandbox::Sandbox;
use self::settled::SettledFields;

/// How many constructors may be waiting for the next one. Generic types can make such a chain endless.
const MAX_NESTING: usize = 32;

#[derive(Default)]
pub struct Constructors {
    /// A constructor that has none is left to run time. So is every member of a cycle, since what they see of each other
    /// depends on which is used first.
    outcomes: Chains<TypeId, Rc<Frozen>, MAX_NESTING>,
    settled: RefCell<SettledFields>,
    overwritten: Overwritten,
    routines: RefCell<FxHashMap<SymbolId, Rc<Routine>>>,
}

/// Why a constructor is left to run time.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("{0}")]
    Load(Box<cilc_types::Error>),
    #[error("it needs the static constructor of {0}")]
    Needs(String),
    #[error("it calls {0}")]
    Calls(String),
    #[error("it reads {0}, which may change")]
    Reads(String),
    #[error("it writes to {0}")]
    Writes(String),
    #[error("other code writes to {0}, although that is readonly")]
    Overwritten(String),
    #[error("it keeps an address that is only valid while it runs")]
    KeepsAddress,
    #[error("it keeps the shared pool of arrays")]
    KeepsPool,
    #[error("it makes an object whose finalizer may have to run")]
    Finalizer,
    #[error("it runs for too long")]
    TooLong,
    #[error("it allocates too much")]
    TooLarge,
}

type Result<T> = std::result::Result<T, Refusal>;

impl From<cilc_types::Error> for Refusal {
    fn from(error: cilc_types::Error) -> Refusal {
        Refusal::Load(Box::new(error))
    }
}

impl Preinitializer for Constructors {
    fn frozen(&self, cx: &Context, ty: TypeId) -> Option<Rc<Frozen>> {
        // Code that is imported for the interpreter keeps its checks, so only those that it reaches start a constructor.
        if self.is_running() { self.outcomes.cached(ty) } else { self.outcome(cx, ty) }
    }

    fn settled(&self, cx: &Context, field: FieldId) -> Option<Settled> {
        self.frozen(cx, field.owner).is_none().then(|| self.settled.borrow().get(&field).copied()).flatten()
    }

    fn is_running(&self) -> bool {
        self.outcomes.is_busy()
    }
}

impl Constructors {
    pub fn new(overwritten: Overwritten) -> Constructors {
        Constructors { overwritten, ..Constructors::default() }
    }

    fn outcome(&self, cx: &Context, ty: TypeId) -> Option<Rc<Frozen>> {
        let constructor = cx.types.static_constructor(ty).filter(|_| !cx.types.is_open(ty))?;
        self.outcomes.answer(ty, || {
            let overwritten = self.overwritten.field_of(cx.types, ty);
            let result = match overwritten {
                Some(field) => Err(Refusal::Overwritten(cx.types.field_display(field))),
                None => Sandbox::new(cx, self, ty).run(constructor),
            };
            match &result {
                Ok(_) => tracing::debug!("{} is initialised at compile time", cx.types.type_display(ty)),
                Err(reason) => tracing::debug!("{} is initialised at run time: {reason}", cx.types.type_display(ty)),
            }
            result.ok().map(Rc::new)
        })
    }
}
