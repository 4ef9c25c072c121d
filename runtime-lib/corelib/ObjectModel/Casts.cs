using System;
using System.Runtime.CompilerServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc;

// The type tests of compiled code.
internal static unsafe partial class Helpers
{
    public static object? IsInstanceOfClass(MethodTable* type, object? value)
    {
        if (value == null)
            return null;
        MethodTable* ancestor = RuntimeHelpers.GetMethodTable(value);
        do
        {
            if (ancestor == type)
                return value;
            ancestor = ancestor->ParentMethodTable;
        }
        while (ancestor != null);
        return null;
    }

    /// <summary>For an interface that has no variance, and that vectors do not implement by rule.</summary>
    public static object? IsInstanceOfInterface(MethodTable* type, object? value) =>
        value == null || ListsInterface(value, type) || DynamicCasts.Claims(value, type) ? value : null;

    /// <summary>The test of a cast to what may be an interface. It gives null if the caller is to throw.</summary>
    public static object? TestCast(MethodTable* type, object? value) =>
        value == null || RuntimeHelpers.GetMethodTable(value) == type || ListsInterface(value, type) || Casts.MayCast(value, type) ? value : null;

    [MethodImpl(AggressiveInlining)]
    private static bool ListsInterface(object value, MethodTable* type)
    {
        MethodTable* actual = RuntimeHelpers.GetMethodTable(value);
        for (nint i = 0; i < actual->InterfaceCount; i++)
        {
            if (actual->InterfaceMap[i] == type)
                return true;
        }
        return false;
    }

    public static object? IsInstanceOfAny(MethodTable* type, object? value) =>
        value == null || RuntimeHelpers.GetMethodTable(value) == type || Casts.IsInstance(value, type) ? value : null;

    public static void CheckArrayStore(Array array, object? value)
    {
        if (value == null)
            return;
        void* element = RuntimeHelpers.GetMethodTable(array)->ElementType;
        if (element == RuntimeHelpers.GetMethodTable(value) || element == Intrinsics.MethodTableOf<object>())
            return;
        if (!Casts.IsInstance(value, element))
            ThrowArrayTypeMismatch();
    }
}

/// <summary>Caches <see cref="CastRules"/>, and answers the framework's own type tests.</summary>
internal static unsafe class Casts
{
    private const int CacheBits = 10;
    private const ulong Compatible = 1;

    /// <summary>
    /// A direct-mapped cache. An entry is one word, so threads share it without locks: the distances of both types from
    /// the program record, and the answer in the low bit, which alignment leaves free.
    /// </summary>
    [InlineArray(1 << CacheBits)]
    private struct Cache
    {
        private ulong _entry;
    }

    private static Cache s_cache;

    /// <summary>Before the addresses of some types serve others.</summary>
    public static void EmptyCache()
    {
        foreach (ref ulong entry in s_cache)
            Volatile.Write(ref entry, 0);
    }

    [MethodImpl(NoInlining)]
    public static bool IsInstance(object value, void* type) =>
        IsCompatible(RuntimeHelpers.GetMethodTable(value), type) || DynamicCasts.Claims(value, type);

    [MethodImpl(NoInlining)]
    public static bool MayCast(object value, void* type) =>
        IsCompatible(RuntimeHelpers.GetMethodTable(value), type) || DynamicCasts.AllowsCast(value, type);

    /// <summary>As <see cref="CastRules"/>, except that a <c>T</c> is also a <c>T?</c>.</summary>
    [MethodImpl(AggressiveInlining)]
    public static bool IsCompatible(void* from, void* to)
    {
        nint fromDistance = (nint)from - (nint)Intrinsics.Program();
        nint toDistance = (nint)to - (nint)Intrinsics.Program();
        // The types that a closed program makes may lie too far away to have a key.
        if (fromDistance != (int)fromDistance || toDistance != (int)toDistance)
            return Decide(new(from), new(to));

        ulong key = (ulong)(uint)fromDistance << 32 | (uint)toDistance;
        ref ulong slot = ref Unsafe.Add(ref Unsafe.As<Cache, ulong>(ref s_cache), (nuint)(key * 0x9E37_79B9_7F4A_7C15 >> (64 - CacheBits)));
        ulong entry = Volatile.Read(ref slot);
        if ((entry & ~Compatible) != key)
        {
            entry = Decide(new(from), new(to)) ? key | Compatible : key;
            Volatile.Write(ref slot, entry);
        }
        return (entry & Compatible) != 0;
    }

    [MethodImpl(NoInlining)]
    private static bool Decide(NativeType from, NativeType to)
    {
        if (IsNullableOf(to, from))
            return true;
        bool needsMetadata = Intrinsics.IsOpen() && !(RecordsSuffice(from) && RecordsSuffice(to));
        return needsMetadata ? cilc_can_cast(from.Handle, to.Handle) : CastRules.IsCompatible(from, to);
    }

    /// <summary>Method tables list only the interfaces that were compiled, and no record has a parameter's constraints.</summary>
    private static bool RecordsSuffice(NativeType type) =>
        !type.IsTypeDesc && type.FullTable->Origin != Origin.RunTime && !type.ContainsGenericParameters;

    [RuntimeImport("cilc_can_cast")]
    private static extern bool cilc_can_cast(void* from, void* to);

    private static bool IsNullableOf(NativeType type, NativeType value) =>
        !type.IsTypeDesc && CastHelpers.IsNullableForType(type.Table, value.Table);

    public static Exception Failure(void* from, void* to) => new InvalidCastException(
        "Unable to cast object of type '" + TypeNames.Unnested(new(from)) + "' to type '" + TypeNames.Unnested(new(to)) + "'.");

    [Replace("System.Runtime.CompilerServices.CastHelpers")]
    private static object? IsInstanceOfAny(void* type, object? value) => Helpers.IsInstanceOfAny((MethodTable*)type, value);

    [Replace("System.Runtime.CompilerServices.CastHelpers")]
    private static object? ChkCastAny(void* type, object? value) =>
        value == null || MayCast(value, type) ? value : throw Failure(RuntimeHelpers.GetMethodTable(value), type);

    [QCall]
    private static void ThrowInvalidCastException(void* from, void* to) => throw Failure(from, to);

    [Replace("System.Runtime.CompilerServices.TypeHandle")]
    private static bool CanCastTo(ref TypeHandle from, TypeHandle to) =>
        !IsNullableOf(new(to.m_asTAddr), new(from.m_asTAddr)) && CanCastToForReflection(from, to);

    [Replace("System.Runtime.CompilerServices.TypeHandle")]
    private static bool CanCastToForReflection(TypeHandle from, TypeHandle to) => IsCompatible(from.m_asTAddr, to.m_asTAddr);
}
