//! What a static constructor left behind, if it was run at compile time.

use std::rc::Rc;

use cilc_ir::{Data, SymbolId};
use cilc_types::{FieldId, TypeId};
use rustc_hash::FxHashMap;

use crate::{Context, View};

/// Decides which static constructors need not run with the program.
pub trait Preinitializer {
    /// `None` leaves the constructor of `ty` to run time.
    fn frozen(&self, cx: &Context, ty: TypeId) -> Option<Rc<Frozen>>;

    /// What a `static readonly` field holds once its type has been initialised at run time.
    fn settled(&self, cx: &Context, field: FieldId) -> Option<Settled>;

    /// Whether a constructor is being run. Code imported meanwhile is only interpreted, so it need not be folded.
    fn is_running(&self) -> bool;
}

/// The state of a type after its static constructor.
#[derive(Default)]
pub struct Frozen {
    /// Every static field but those of threads and those that are data of the image.
    pub fields: FxHashMap<FieldId, Data>,
    /// What the fields lead to. [`crate::DataItem::Frozen`] names one by its position.
    pub objects: Vec<FrozenObject>,
    /// As [`crate::Imported::views`], for the code that ran.
    pub views: Vec<View>,
}

#[derive(Clone, Copy)]
pub enum Settled {
    Bits(u64),
    /// An object that is data of the program.
    Symbol(SymbolId),
    /// An object that the constructor allocates.
    Object {
        class: TypeId,
        length: Option<i32>,
    },
}

pub struct FrozenObject {
    pub ty: TypeId,
    pub data: Data,
    /// A `static readonly` field holds it, so the program can never drop it.
    pub is_permanent: bool,
}
