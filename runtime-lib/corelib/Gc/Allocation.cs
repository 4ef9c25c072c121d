using System;
using System.Runtime.CompilerServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary>What <c>BaseSize</c> counts beyond an object's real size.</summary>
    private const uint BaseSizeExcess = 8;
    /// <summary>Keeps a byref to the end of an array inside it.</summary>
    private const uint ArraySpareBytes = 1;

    public static object AllocateObject(MethodTable* type)
    {
        object instance = cilc_allocate_object(type, type->BaseSize - BaseSizeExcess);
        if (type->HasFinalizer)
            RegisterFinalizer(instance);
        return instance;
    }

    /// <summary>A vector or a string. The length must not be negative.</summary>
    public static object AllocateArray(MethodTable* type, int length) => AllocateElements(type, (uint)length);

    /// <summary>
    /// The same, or another array with its dimensions left zero. Only one of several dimensions may have 2^31 elements
    /// or more, since compiled code reads the length of any other as a signed number.
    /// </summary>
    public static object AllocateElements(MethodTable* type, uint length)
    {
        nuint fixedSize = type->BaseSize - BaseSizeExcess + ArraySpareBytes;
        return cilc_allocate_array(type, fixedSize + (nuint)length * type->ComponentSize, length);
    }

    public static void BulkMoveWithWriteBarrier(ref byte to, ref byte from, nuint size) =>
        cilc_move_references(ref to, ref from, size);

    // The backend's own calls of these two are followed by stores that stand for the header, and its passes rely on that.
    [RuntimeImport("cilc_allocate_object"), MethodImpl(MethodImplOptions.NoInlining)]
    private static extern object cilc_allocate_object(MethodTable* type, nuint size);

    [RuntimeImport("cilc_allocate_array"), MethodImpl(MethodImplOptions.NoInlining)]
    private static extern object cilc_allocate_array(MethodTable* type, nuint size, uint length);

    [RuntimeImport("cilc_move_references")]
    private static extern void cilc_move_references(ref byte to, ref byte from, nuint size);
}

/// <summary>What follows from objects never moving.</summary>
internal static unsafe class Addresses
{
    /// <summary>
    /// Positive and of 26 bits, as on <c>dotnet</c>. To the framework, zero would mean that there is none yet.
    /// </summary>
    [Replace("System.Runtime.CompilerServices.RuntimeHelpers", "GetHashCode")]
    [Replace("System.Runtime.CompilerServices.RuntimeHelpers", "TryGetHashCode")]
    private static int IdentityHash(object? instance) =>
        instance == null ? 0 : Math.Max((int)(Unsafe.As<object, ulong>(ref instance) * 0x9E37_79B9_7F4A_7C15 >> 38), 1);

    [Replace("System.GC", "AllocateArray")]
    [Replace("System.GC", "AllocateUninitializedArray")]
    private static T[] EveryArrayIsPinned<T>(int length, bool pinned) => new T[length];

    /// <summary>The framework registers buffers on the stack, all of which is scanned anyway.</summary>
    [Replace("System.Runtime.GCFrameRegistration", "RegisterForGCReporting")]
    [Replace("System.Runtime.GCFrameRegistration", "UnregisterForGCReporting")]
    private static void NoFrameNeedsRegistering(System.Runtime.GCFrameRegistration* registration) { }
}
