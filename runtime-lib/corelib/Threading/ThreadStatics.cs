using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary>The calling thread's copy of a field that was not compiled: the one element of an array of the given type.</summary>
    public static ref byte ThreadStaticAddress(int position, MethodTable* holderType)
    {
        Array?[]? holders = LateThreadStatics.Holders;
        if (holders == null || position >= holders.Length)
        {
            Array.Resize(ref holders, 2 * position + 8);
            LateThreadStatics.Holders = holders;
        }
        return ref MemoryMarshal.GetArrayDataReference(holders[position] ??= Unsafe.As<Array>(AllocateArray(holderType, 1)));
    }
}

internal static class LateThreadStatics
{
    [ThreadStatic]
    public static Array?[]? Holders;
}
