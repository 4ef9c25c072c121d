using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Runtime.InteropServices.ComWrappers;

namespace Cilc;

/// <summary>
/// What <see cref="ComWrappers"/> leaves to the VM: the <c>IUnknown</c> and <c>IReferenceTrackerTarget</c> of a managed
/// object, and the handle that keeps the object alive while native code has references to it.
/// </summary>
internal static unsafe class ComObjects
{
    private const int Ok = 0;
    private const int NoInterface = unchecked((int)0x8000_4002);
    private const int NullPointer = unchecked((int)0x8000_4003);
    private const int Failed = unchecked((int)0x8000_4005);
    private const int ObjectIsGone = unchecked((int)0x8013_1544);

    /// <summary>A wrapper's count has COM's references in its low half, and a reference tracker's in the high half.</summary>
    private const int TrackerShift = 32;
    private const ulong TrackerReference = 1UL << TrackerShift;
    /// <summary>The whole count of a wrapper whose object has been collected, and to which nothing refers.</summary>
    private const ulong Destroyed = 0x8000_0000;

    private static nint trackerManager;

    private static ManagedObjectWrapper* WrapperOf(ComInterfaceDispatch* self) => ComInterfaceDispatch.ToManagedObjectWrapper(self);

    [QCall]
    private static nint ComWrappers_AllocateRefCountedHandle(ObjectHandleOnStack handle)
    {
        ManagedObjectWrapperHolder holder = *(ManagedObjectWrapperHolder*)handle._ptr;
        return Handles.NewCounted(holder, &holder._wrapper->RefCount);
    }

    /// <summary>The collector reads the count itself.</summary>
    [QCall]
    private static void ComWrappers_RegisterIsRootedCallback() { }

    [QCall]
    private static void ComWrappers_GetIUnknownImpl(nint* queryInterface, nint* addRef, nint* release)
    {
        *queryInterface = (nint)(delegate* unmanaged<ComInterfaceDispatch*, Guid*, nint*, int>)&QueryInterface;
        *addRef = (nint)(delegate* unmanaged<ComInterfaceDispatch*, uint>)&AddRef;
        *release = (nint)(delegate* unmanaged<ComInterfaceDispatch*, uint>)&Release;
    }

    [UnmanagedCallersOnly]
    private static int QueryInterface(ComInterfaceDispatch* self, Guid* id, nint* result) => Query(WrapperOf(self), id, result);

    [UnmanagedCallersOnly]
    private static uint AddRef(ComInterfaceDispatch* self) => WrapperOf(self)->AddRef();

    [UnmanagedCallersOnly]
    private static uint Release(ComInterfaceDispatch* self)
    {
        ref ulong count = ref WrapperOf(self)->RefCount;
        return ManagedObjectWrapper.GetComCount(count) == 0 ? uint.MaxValue : ManagedObjectWrapper.GetComCount(Interlocked.Decrement(ref count));
    }

    /// <summary>The object's own <see cref="ICustomQueryInterface"/> comes after the runtime's interfaces, and before the rest.</summary>
    private static int Query(ManagedObjectWrapper* wrapper, Guid* id, nint* result)
    {
        if (result == null)
            return NullPointer;
        if ((*result = wrapper->AsRuntimeDefined(in *id)) == 0)
        {
            CustomQueryInterfaceResult answer = AskObject(wrapper->Holder?.WrappedObject, *id, out *result);
            if (answer == CustomQueryInterfaceResult.Handled)
                return Ok;
            if ((*result = answer == CustomQueryInterfaceResult.Failed ? 0 : wrapper->AsUserDefined(in *id)) == 0)
                return NoInterface;
        }
        wrapper->AddRef();
        return Ok;
    }

    private static CustomQueryInterfaceResult AskObject(object? target, Guid id, out nint result)
    {
        result = 0;
        try
        {
            return target is ICustomQueryInterface custom ? custom.GetInterface(ref id, out result) : CustomQueryInterfaceResult.NotHandled;
        }
        catch (Exception)
        {
            // The caller is native code, which gets the interfaces that the object would have without this one.
            return CustomQueryInterfaceResult.NotHandled;
        }
    }

    /// <summary>For the objects that live as long as the process.</summary>
    [QCall]
    private static void* ComWrappers_GetUntrackedAddRefRelease() => (delegate* unmanaged<nint, uint>)&CountNothing;

    [UnmanagedCallersOnly]
    private static uint CountNothing(nint self) => 1;

    /// <summary>The one method of the interface by which a runtime recognises its own wrappers.</summary>
    [QCall]
    private static nint ComWrappers_GetTaggedImpl() => (nint)(delegate* unmanaged<nint, nint, int>)&IsCurrentVersion;

    [UnmanagedCallersOnly]
    private static int IsCurrentVersion(nint self, nint version) => version == ComWrappers_GetTaggedImpl() ? Ok : Failed;

    [QCall]
    private static nint ComWrappers_GetIReferenceTrackerTargetVftbl()
    {
        var table = (nint*)Immortal.Allocate(7 * (nuint)sizeof(nint));
        ComWrappers_GetIUnknownImpl(table, table + 1, table + 2);
        table[0] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, Guid*, nint*, int>)&QueryInterfaceForTracker;
        table[3] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, uint>)&AddRefForTracker;
        table[4] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, uint>)&ReleaseForTracker;
        table[5] = table[6] = (nint)(delegate* unmanaged<ComInterfaceDispatch*, int>)&PegOrUnpeg;
        return (nint)table;
    }

    [UnmanagedCallersOnly]
    private static int QueryInterfaceForTracker(ComInterfaceDispatch* self, Guid* id, nint* result)
    {
        ManagedObjectWrapper* wrapper = WrapperOf(self);
        return wrapper->MarkedToDestroy || wrapper->Holder is null ? ObjectIsGone : Query(wrapper, id, result);
    }

    [UnmanagedCallersOnly]
    private static uint AddRefForTracker(ComInterfaceDispatch* self) =>
        (uint)(Interlocked.Add(ref WrapperOf(self)->RefCount, TrackerReference) >> TrackerShift);

    [UnmanagedCallersOnly]
    private static uint ReleaseForTracker(ComInterfaceDispatch* self)
    {
        ManagedObjectWrapper* wrapper = WrapperOf(self);
        if (wrapper->RefCount < TrackerReference)
            return uint.MaxValue;
        ulong count = Interlocked.Add(ref wrapper->RefCount, unchecked(0 - TrackerReference));
        if (count == Destroyed)
            wrapper->Destroy();
        return (uint)(count >> TrackerShift);
    }

    /// <summary>The collector never walks a tracker's graph, so every object that a tracker refers to counts as pegged.</summary>
    [UnmanagedCallersOnly]
    private static int PegOrUnpeg(ComInterfaceDispatch* self) => Ok;

    /// <summary>Only such a walk would read the cache.</summary>
    [QCall]
    private static void TrackerObjectManager_RegisterNativeObjectWrapperCache(ObjectHandleOnStack cache) { }

    [QCall]
    private static bool TrackerObjectManager_HasReferenceTrackerManager() => Volatile.Read(ref trackerManager) != 0;

    [QCall]
    private static bool TrackerObjectManager_TryRegisterReferenceTrackerManager(nint manager) =>
        Interlocked.CompareExchange(ref trackerManager, manager, 0) == 0;
}
