//! The .NET type system: instantiation, layout, casting and dispatch, with CoreCLR's answers.
//!
//! A [`TypeSystem`] interns every type and method, so ids are equal exactly when what they name
//! is. Everything is computed on first use and kept until an assembly that it mentions is unloaded,
//! which is unsafe. So results are `'static`. Assemblies are opened only when something in them is needed.
//!
//! A [`TypeId`] exists only once its base types and interfaces have been found, so questions about
//! the hierarchy cannot fail. Fields, signatures and bodies are resolved later, and can.
//!
//! A generic definition such as `List<>` is that type instantiated over its own parameters. Facts
//! that hold for a whole definition are worked out on this open form and then substituted.

mod access;
mod assembly;
mod attributes;
mod building;
mod canonical;
mod cast;
mod constraints;
mod declaration_rules;
mod definition;
mod dispatch;
mod dynamic_method;
mod error;
mod expansion;
mod field;
mod id_table;
mod ids;
mod inheritance_rules;
mod intern;
mod known;
mod layout;
mod layout_rules;
mod loading;
mod matching;
mod method;
mod name_index;
mod names;
mod placement;
mod queries;
mod resolve;
mod row_cache;
mod system;
mod type_name;
mod unloading;
mod variance_rules;
mod vtable;

pub use assembly::{AssemblyLoader, LoadedAssembly};
pub use attributes::AttributeTarget;
pub use cilc_metadata::{CallKind, Primitive};
pub use dispatch::Dispatch;
pub use dynamic_method::{DynamicMethod, ScopeEntry};
pub use error::{Error, Result};
pub use ids::{AssemblyId, FieldId, MethodDefId, MethodId, TypeDefId, TypeId};
pub use intern::{GenericOwner, Signature, TypeKind};
pub use known::WellKnown;
pub use layout::{Layout, OBJECT_HEADER_SIZE, POINTER_SIZE};
pub use method::{ArrayMethod, MethodKind, PInvokeImport, Parameter};
pub use queries::Variance;
pub use resolve::{GenericContext, Local, TokenTarget};
pub use system::{Options, TypeSystem};
pub use unloading::Unloaded;
