using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Memory that is never freed or scanned, for what the compiler would have emitted as data had it foreseen the need.</summary>
internal static unsafe class Immortal
{
    /// <summary>Zeroed, and aligned for any record.</summary>
    public static void* Allocate(nuint size)
    {
        void* memory = AllocateZeroed(1, size);
        return memory != null ? memory : throw new OutOfMemoryException();
    }

    [QCall]
    private static nint RuntimeTypeHandle_AllocateTypeAssociatedMemory(QCallTypeHandle type, uint size) =>
        (nint)Arena.AllocateBeside(type._handle, size);

    [RuntimeImport("calloc")]
    private static extern void* AllocateZeroed(nuint count, nuint size);
}
