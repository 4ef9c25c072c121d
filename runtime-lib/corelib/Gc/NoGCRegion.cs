using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>A stretch of a program in which it may allocate an agreed amount with no collection.</summary>
internal static class NoGCRegion
{
    /// <summary>The count of collections when the region began; zero outside one.</summary>
    private static long start;
    private static long size;
    private static Alarm? alarm;

    /// <summary>The runtime has its finalizer run, which gives the callback the thread that it has on <c>dotnet</c>.</summary>
    private sealed class Alarm(Action callback)
    {
        ~Alarm() => callback();
    }

    public static bool IsActive
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        get => start != 0 && start == HeapReport.Now.Collections;
    }

    [Replace(Collector.GCClass, "_StartNoGCRegion")]
    private static int Start(long totalSize, bool largeSizeKnown, long largeSize, bool disallowFullCollection)
    {
        if (start != 0)
            return (int)GC.StartNoGCRegionStatus.AlreadyInProgress;
        long available = CollectorSettings.cilc_available_memory();
        if (totalSize > available)
            return (int)GC.StartNoGCRegionStatus.AmountTooLarge;
        Collector.cilc_collect(Collector.Depth.Minor);
        if (totalSize > available - HeapReport.Now.Old.All && !disallowFullCollection)
            Collector.cilc_collect(Collector.Depth.Full);
        if (totalSize > available - HeapReport.Now.Old.All)
            return (int)GC.StartNoGCRegionStatus.NotEnoughMemory;
        // Cells are larger than the objects in them, and each size of them has a run that is not used up.
        cilc_postpone_collection(totalSize + totalSize / 2 + (1 << 20));
        (start, size) = (HeapReport.Now.Collections, totalSize);
        return (int)GC.StartNoGCRegionStatus.Succeeded;
    }

    [QCall]
    private static int GCInterface_EndNoGCRegion()
    {
        long began = Interlocked.Exchange(ref start, 0);
        cilc_postpone_collection(0);
        if (Interlocked.Exchange(ref alarm, null) is { } unused)
            GC.SuppressFinalize(unused);
        return (int)(began == 0 ? GC.EndNoGCRegionStatus.NotInProgress
            : began == HeapReport.Now.Collections ? GC.EndNoGCRegionStatus.Succeeded
            : Collector.LastInduced == began + 1 ? GC.EndNoGCRegionStatus.GCInduced
            : GC.EndNoGCRegionStatus.AllocationExceeded);
    }

    [Replace(Collector.GCClass)]
    private static void RegisterNoGCRegionCallback(long totalSize, Action callback)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(totalSize);
        ArgumentNullException.ThrowIfNull(callback);
        if (!IsActive)
            throw new InvalidOperationException(SR.InvalidOperationException_NoGCRegionNotInProgress);
        if (alarm != null)
            throw new InvalidOperationException(SR.InvalidOperationException_NoGCRegionCallbackAlreadyRegistered);
        if (totalSize > size || totalSize < HeapReport.Now.AllocatedSinceCollection)
            throw new InvalidOperationException(SR.InvalidOperationException_NoGCRegionAllocationExceeded);
        cilc_set_allocation_alarm(totalSize, alarm = new Alarm(callback));
    }

    [RuntimeImport("cilc_postpone_collection")]
    private static extern void cilc_postpone_collection(long size);

    [RuntimeImport("cilc_set_allocation_alarm")]
    private static extern void cilc_set_allocation_alarm(long size, object alarm);
}
