using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc;

/// <summary>Objects that decide at run time which interfaces they have.</summary>
internal static unsafe class DynamicCasts
{
    /// <summary>Asked once the object's own type has failed a test.</summary>
    [MethodImpl(AggressiveInlining)]
    public static bool Claims(object value, void* type) => IsDynamic(value) && Ask(value, new(type), throwIfNotImplemented: false);

    /// <summary>The same for a cast, which the object may refuse with an exception of its own.</summary>
    public static bool AllowsCast(object value, void* type) =>
        IsDynamic(value) && IsInterface(new(type)) && (Ask(value, new(type), throwIfNotImplemented: true) ? true : throw Denial(value, new(type)));

    /// <summary>Where to find the method table of the interface whose default methods serve the object as <paramref name="called"/>.</summary>
    public static ref nint Implementation(IDynamicInterfaceCastable value, MethodTable* called)
    {
        RuntimeType wanted = new NativeType(called).Exposed;
        RuntimeType type = value.GetInterfaceImplementation(new(wanted)).m_type ?? throw Denial(value, new(called));
        if (!type.IsActualInterface)
            throw new InvalidOperationException(SR.Format(SR.IDynamicInterfaceCastable_NotInterface, type));
        MethodTable* table = NativeType.Of(type).Table;
        if (!IsMarked(table))
        {
            throw new InvalidOperationException(SR.Format(
                SR.IDynamicInterfaceCastable_MissingImplementationAttribute, type, nameof(DynamicInterfaceCastableImplementationAttribute)));
        }
        if (!Casts.IsCompatible(table, called))
            throw new InvalidOperationException(SR.Format(SR.IDynamicInterfaceCastable_DoesNotImplementRequested, type, wanted));
        return ref type.m_handle;
    }

    private static Exception Denial(object value, NativeType type) => new InvalidCastException(
        "Invalid cast from '" + TypeNames.Display(NativeType.OfInstance(value)) + "' to '" + TypeNames.Display(type) + "'.");

    private static bool IsInterface(NativeType type) => type.IsReferenceType && type.Table->IsInterface;

    private static bool IsDynamic(object value) => IsMarked(RuntimeHelpers.GetMethodTable(value));

    /// <summary>A class has the flag if it is dynamically castable, and an interface if it is an implementation for one.</summary>
    private static bool IsMarked(MethodTable* type) => (type->Flags & TypeFlags.DynamicallyCastable) != 0;

    [MethodImpl(NoInlining)]
    private static bool Ask(object value, NativeType type, bool throwIfNotImplemented) =>
        IsInterface(type) && Unsafe.As<IDynamicInterfaceCastable>(value).IsInterfaceImplemented(new(type.Exposed), throwIfNotImplemented);
}
