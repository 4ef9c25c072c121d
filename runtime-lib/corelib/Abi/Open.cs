// The enums of compiler/abi/src/open.rs. The bundle's tests compare them with the originals.

namespace Cilc;

internal enum FailureClass
{
    Argument,
    BadImageFormat,
    FileLoad,
    FileNotFound,
    MissingField,
    MissingMethod,
    TypeLoad,
    Verification,
}

internal enum Entry
{
    Direct,
    OnObject,
    Open,
    FunctionPointer,
    Selector,
    Invoker,
    Shift,
}
