//! What a value means in .NET, beyond its bits. The optimiser reads annotations, and lowering drops them.

use std::sync::Arc;

use crate::SymbolId;

/// A class or other type is named by the symbol of its method table, which the program need not define.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Annotation {
    /// A reference that the CIL declares to be of this type.
    Declared(SymbolId),
    /// The address of a field that holds a reference, and that this class declares.
    FieldOf(SymbolId),
    /// A reference whose classes have been inferred.
    Classes(ClassSet),
    /// The code of a delegate of this type.
    DelegateCode(SymbolId),
    /// The code of an indirect call, with where a profile saw it go.
    Observed(Arc<Observed>),
    /// The code of an indirect call that is made only once the likely targets have been ruled out.
    Fallback,
}

/// The exact classes that a reference has, unless it is null.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ClassSet {
    /// Sorted.
    pub classes: Arc<[SymbolId]>,
    /// If false, other classes are possible, and code that relies on the set must test for it.
    pub is_proof: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Observed {
    /// How often the call was made.
    pub total: u64,
    /// The targets that are worth a guard, the commonest first. For a virtual call each is a function, or a class.
    pub targets: Vec<(SymbolId, u64)>,
    /// It was counted in other programs.
    pub is_elsewhere: bool,
}

impl ClassSet {
    pub fn new(classes: impl IntoIterator<Item = SymbolId>, is_proof: bool) -> ClassSet {
        let mut classes = Vec::from_iter(classes);
        classes.sort_unstable();
        classes.dedup();
        ClassSet { classes: classes.into(), is_proof }
    }

    pub fn contains(&self, class: SymbolId) -> bool {
        self.classes.binary_search(&class).is_ok()
    }
}
