using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// What has been worked out about a type. It takes the place of the framework's <c>RuntimeTypeCache</c>, which only an
/// open program has. Threads may race to fill a field, since they arrive at equal values.
/// </summary>
internal sealed class TypeCache
{
    public string? Name;
    public string? Display;
    public string? FullName;
    public EnumTable? Enum;
    public RuntimeType? Vector;

    /// <summary>What <see cref="TypeMembers"/> keeps in an open program.</summary>
    public object? Members;

    /// <summary>What <see cref="Helpers.CollectibleThreadStaticAddress"/> keeps.</summary>
    public object? ThreadStatics;

    public static TypeCache Of(RuntimeType type)
    {
        nint handle = Volatile.Read(ref type.m_cache);
        return Unsafe.As<TypeCache>(GCHandle.InternalGet(handle != 0 ? handle : Attach(type))!);
    }

    /// <summary>The type lies outside the heap, where the collector sees no references, so it holds a handle.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static nint Attach(RuntimeType type)
    {
        var cache = new TypeCache();
        if (Intrinsics.IsOpen() && Arena.At(type.m_handle) is { } arena)
        {
            // A strong handle would keep the arena alive.
            nint weak = GCHandle.InternalAlloc(cache, GCHandleType.WeakTrackResurrection);
            arena.Keep(cache);
            arena.FreeLater(weak);
            Interlocked.CompareExchange(ref type.m_cache, weak, 0);
            return type.m_cache;
        }
        nint handle = GCHandle.InternalAlloc(cache, GCHandleType.Normal);
        nint winner = Interlocked.CompareExchange(ref type.m_cache, handle, 0);
        if (winner == 0)
            return handle;
        GCHandle.InternalFree(handle);
        return winner;
    }
}
