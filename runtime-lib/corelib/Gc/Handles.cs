using System;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>GC handles, and the weak references built on them.</summary>
internal static class Handles
{
    private const string GCHandleClass = "System.Runtime.InteropServices.GCHandle";
    private const string DependentHandleClass = "System.Runtime.DependentHandle";
    private const GCHandleType Dependent = (GCHandleType)4;
    private const GCHandleType Counted = (GCHandleType)5;
    private const GCHandleType Keeper = (GCHandleType)6;

    [Replace(GCHandleClass, "InternalAlloc")]
    private static nint New(object? target, GCHandleType kind) => OrThrow(cilc_handle_new(kind, target, null));

    [Replace(DependentHandleClass, "InternalAlloc")]
    [Replace(DependentHandleClass, "InternalAllocWithGCTransition")]
    private static nint NewDependent(object? target, object? dependent) =>
        OrThrow(cilc_handle_new(Dependent, target, dependent));

    /// <summary>Strong while the count is not zero, and otherwise weak. The count must outlast the handle.</summary>
    public static unsafe nint NewCounted(object target, ulong* count) => OrThrow(cilc_handle_new(Counted, target, *(object*)&count));

    /// <summary>Weak, tracking resurrection. While the target lives, so does what is in the runtime's list of slots.</summary>
    public static unsafe nint NewKeeper(object target, void* slots) => OrThrow(cilc_handle_new(Keeper, target, *(object*)&slots));

    private static nint OrThrow(nint handle) => handle != 0 ? handle : throw new OutOfMemoryException();

    [Replace(GCHandleClass, "InternalFree")]
    [Replace(DependentHandleClass, "InternalFreeWithGCTransition")]
    private static void Free(nint handle) => cilc_handle_free(handle);

    [Replace(DependentHandleClass, "InternalFree")]
    private static bool TryFree(nint handle)
    {
        cilc_handle_free(handle);
        return true;
    }

    [Replace(GCHandleClass)]
    private static void InternalSet(nint handle, object? target) => cilc_handle_set(handle, target);

    [Replace(GCHandleClass)]
    private static object? InternalCompareExchange(nint handle, object? target, object? expected) =>
        cilc_handle_compare_exchange(handle, target, expected);

    [Replace(DependentHandleClass)]
    private static object? InternalGetDependent(nint handle) => cilc_handle_dependent(handle);

    /// <summary>The dependent is read first, since a target that is still there afterwards vouches for it.</summary>
    [Replace(DependentHandleClass)]
    private static object? InternalGetTargetAndDependent(nint handle, out object? dependent)
    {
        object? candidate = cilc_handle_dependent(handle);
        object? target = GCHandle.InternalGet(handle);
        dependent = target == null ? null : candidate;
        return target;
    }

    [Replace(DependentHandleClass)]
    private static void InternalSetDependent(nint handle, object? dependent) =>
        cilc_handle_set_dependent(handle, dependent);

    [Replace(DependentHandleClass)]
    private static void InternalSetTargetToNull(nint handle) => cilc_handle_set(handle, null);

    /// <summary>The stock finalizer is empty, because CoreCLR's collector frees the handle itself.</summary>
    [Replace("System.WeakReference`1", "Finalize")]
    private static void FinalizeWeakReference<T>(WeakReference<T> self) where T : class?
    {
        const nint TracksResurrection = 1, IsComAware = 2;
        nint handle = self._taggedHandle & ~(TracksResurrection | IsComAware);
        self._taggedHandle &= TracksResurrection;
        if (handle != 0)
            cilc_handle_free(handle);
    }

    [RuntimeImport("cilc_handle_new")]
    private static extern nint cilc_handle_new(GCHandleType kind, object? target, object? dependent);

    [RuntimeImport("cilc_handle_free")]
    private static extern void cilc_handle_free(nint handle);

    [RuntimeImport("cilc_handle_set")]
    private static extern void cilc_handle_set(nint handle, object? target);

    [RuntimeImport("cilc_handle_compare_exchange")]
    private static extern object? cilc_handle_compare_exchange(nint handle, object? target, object? expected);

    [RuntimeImport("cilc_handle_dependent")]
    private static extern object? cilc_handle_dependent(nint handle);

    [RuntimeImport("cilc_handle_set_dependent")]
    private static extern void cilc_handle_set_dependent(nint handle, object? dependent);
}
