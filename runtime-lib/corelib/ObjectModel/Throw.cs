using System;
using System.Diagnostics.CodeAnalysis;
using System.Reflection;
using System.Runtime;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc;

// The exceptions that compiled code raises where CoreCLR's JIT or VM would.
internal static unsafe partial class Helpers
{
    private const string JitThrowers = "Internal.Runtime.CompilerHelpers.ThrowHelpers";
    private const string JitCasts = "System.Runtime.CompilerServices.CastHelpers";

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowNullReference() => throw new NullReferenceException();

    [DoesNotReturn, MethodImpl(NoInlining), ShownAs(JitThrowers, "ThrowIndexOutOfRangeException")]
    public static void ThrowIndexOutOfRange() => throw new IndexOutOfRangeException();

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowDivideByZero() => throw new DivideByZeroException();

    [DoesNotReturn, MethodImpl(NoInlining), ShownAs(JitThrowers, "ThrowOverflowException")]
    public static void ThrowOverflow() => throw new OverflowException();

    [DoesNotReturn, MethodImpl(NoInlining), ShownAs(JitCasts, "ThrowArrayMismatchException")]
    public static void ThrowArrayTypeMismatch() => throw new ArrayTypeMismatchException();

    [DoesNotReturn, MethodImpl(NoInlining), ShownAs(JitCasts, "ThrowInvalidCastException")]
    public static void ThrowInvalidCast(MethodTable* to, object from) => throw Casts.Failure(RuntimeHelpers.GetMethodTable(from), to);

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowInvalidTypedReference() => throw new InvalidCastException();

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowAmbiguousImplementation() => throw new AmbiguousImplementationException();

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowMemberReflection() => throw Unsupported.VmCall();

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowEntryPointNotFound() => throw new EntryPointNotFoundException();

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowNoDefaultConstructor(Type type) =>
        throw new MissingMethodException(SR.Format(SR.Arg_NoDefCTor, type));

    [DoesNotReturn, MethodImpl(NoInlining)]
    public static void ThrowNullDelegateTarget() => throw new ArgumentException(SR.Arg_DlgtNullInst);
}
