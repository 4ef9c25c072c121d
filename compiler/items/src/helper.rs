//! The methods of the runtime's C# that the compiler inserts calls to.

use cilc_ir::{CheckKind, TypeSearch};
use cilc_types::{AssemblyId, MethodId, Result, TypeSystem};
use strum::{EnumString, IntoStaticStr, VariantArray};

const CLASS: &str = "Cilc.Helpers";

/// Each is the method of that name in `Cilc.Helpers`, where it is documented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
pub enum Helper {
    // Throwing.
    Throw,
    Rethrow,
    ThrowAmbiguousImplementation,
    ThrowArrayTypeMismatch,
    ThrowDivideByZero,
    ThrowEntryPointNotFound,
    ThrowIndexOutOfRange,
    ThrowInvalidCast,
    ThrowInvalidTypedReference,
    ThrowMemberReflection,
    ThrowNoDefaultConstructor,
    ThrowNullDelegateTarget,
    ThrowNullReference,
    ThrowOverflow,
    KeyOrMessage,
    Unwrap,
    UnhandledFilter,

    // Type tests.
    IsInstanceOfClass,
    IsInstanceOfInterface,
    IsInstanceOfAny,
    TestCast,
    CheckArrayStore,
    CheckUnbox,

    // Objects and arrays.
    AllocateObject,
    BoxNullable,
    UnboxNullable,
    Construct,
    RegisterFinalizer,
    NewLargeArray,
    NewJaggedArray,
    NewMultiDimensionalArray,
    RankOneElement,
    InitializeArrayFrom,
    BulkMoveWithWriteBarrier,

    // Statics, reflection and native code.
    RunStaticConstructor,
    ThreadStaticAddress,
    CollectibleThreadStaticAddress,
    FieldHandleOf,
    MethodHandleOf,
    ResolvePInvoke,

    // The processor.
    HasAes,
    HasCarrylessMultiply,
}

impl Helper {
    pub const ALL: &[Helper] = Helper::VARIANTS;

    /// `support` is the runtime's assembly.
    pub fn method(self, types: &TypeSystem, support: AssemblyId) -> Result<MethodId> {
        types.find_method_where(types.find_type(support, CLASS)?, self.into(), |_| true)
    }

    pub fn of_method(types: &TypeSystem, support: AssemblyId, method: MethodId) -> Option<Helper> {
        let helper = types.method_name(method).parse().ok()?;
        Helper::is_in_class(types, support, method).then_some(helper)
    }

    /// What a type test calls, with the method table and the object, if the program's tables cannot answer it.
    pub fn searcher(search: TypeSearch) -> Helper {
        match search {
            TypeSearch::Parents => Helper::IsInstanceOfClass,
            TypeSearch::Interfaces => Helper::IsInstanceOfInterface,
            TypeSearch::Rules => Helper::IsInstanceOfAny,
            TypeSearch::Cast => Helper::TestCast,
        }
    }

    /// Whether it gives a new object.
    pub fn allocates(self) -> bool {
        use Helper::*;
        matches!(
            self,
            AllocateObject | BoxNullable | Construct | NewLargeArray | NewJaggedArray | NewMultiDimensionalArray
        )
    }

    /// Whether a method is in the class of the helpers, which has others besides them.
    pub fn is_in_class(types: &TypeSystem, support: AssemblyId, method: MethodId) -> bool {
        types.find_type(support, CLASS).is_ok_and(|class| class == types.method_owner(method))
    }

    /// What a check calls when it fails.
    pub fn thrower(kind: CheckKind) -> Helper {
        match kind {
            CheckKind::Null => Helper::ThrowNullReference,
            CheckKind::Bounds => Helper::ThrowIndexOutOfRange,
            CheckKind::DivideByZero => Helper::ThrowDivideByZero,
            CheckKind::Overflow => Helper::ThrowOverflow,
        }
    }
}
