//! Types of the core library that the runtime's rules mention. The primitives are constants on [`TypeId`].

use crate::{Result, TypeId, TypeSystem};

macro_rules! well_known {
    ($($field:ident = $name:literal,)*) => {
        /// Generic types are given as their open definitions; see [`TypeSystem::instantiate`].
        pub struct WellKnown {
            $(pub $field: TypeId,)*
        }

        impl WellKnown {
            pub(crate) fn find(types: &TypeSystem) -> Result<Self> {
                Ok(Self { $($field: types.corelib_type($name)?,)* })
            }
        }
    };
}

well_known! {
    array = "System.Array",
    canon = "System.__Canon",
    value_type = "System.ValueType",
    enum_type = "System.Enum",
    nullable = "System.Nullable`1",
    delegate = "System.Delegate",
    multicast_delegate = "System.MulticastDelegate",
    exception = "System.Exception",
    system_type = "System.Type",
    runtime_type = "System.RuntimeType",
    runtime_type_handle = "System.RuntimeTypeHandle",
    runtime_method_handle = "System.RuntimeMethodHandle",
    runtime_field_handle = "System.RuntimeFieldHandle",
    span = "System.Span`1",
    read_only_span = "System.ReadOnlySpan`1",
    sz_array_helper = "System.SZArrayHelper",
    ienumerable = "System.Collections.Generic.IEnumerable`1",
    icollection = "System.Collections.Generic.ICollection`1",
    ilist = "System.Collections.Generic.IList`1",
    iread_only_collection = "System.Collections.Generic.IReadOnlyCollection`1",
    iread_only_list = "System.Collections.Generic.IReadOnlyList`1",
}

impl WellKnown {
    /// The generic interfaces that every vector implements, in the order that reflection lists them.
    pub fn vector_interfaces(&self) -> [TypeId; 5] {
        [self.ilist, self.icollection, self.ienumerable, self.iread_only_list, self.iread_only_collection]
    }
}
