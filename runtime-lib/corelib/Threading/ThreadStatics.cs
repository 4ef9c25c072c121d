using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using HoldersByThread =
    System.Runtime.CompilerServices.ConditionalWeakTable<System.Threading.Thread, System.Runtime.CompilerServices.StrongBox<System.Array?[]?>>;

namespace Cilc;

internal static unsafe partial class Helpers
{
    /// <summary>The calling thread's copy of a field that was not compiled: the one element of an array of the given type.</summary>
    public static ref byte ThreadStaticAddress(int position, MethodTable* holderType) =>
        ref HolderAt(ref LateThreadStatics.Holders, position, holderType);

    /// <summary>The same for a field that goes when its thread does, or its type. The position is among the type's statics.</summary>
    public static ref byte CollectibleThreadStaticAddress(MethodTable* owner, int position, MethodTable* holderType)
    {
        TypeCache cache = TypeCache.Of(new NativeType(owner).Exposed);
        if (cache.ThreadStatics == null)
            Interlocked.CompareExchange(ref cache.ThreadStatics, new HoldersByThread(), null);
        StrongBox<Array?[]?> own = ((HoldersByThread)cache.ThreadStatics).GetOrAdd(Thread.CurrentThread, _ => new());
        return ref HolderAt(ref own.Value, position, holderType);
    }

    private static ref byte HolderAt(ref Array?[]? holders, int position, MethodTable* holderType)
    {
        if (holders == null || position >= holders.Length)
            Array.Resize(ref holders, 2 * position + 8);
        return ref MemoryMarshal.GetArrayDataReference(holders[position] ??= Unsafe.As<Array>(AllocateArray(holderType, 1)));
    }
}

internal static class LateThreadStatics
{
    [ThreadStatic]
    public static Array?[]? Holders;
}
