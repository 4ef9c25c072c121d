using System;
using System.Collections.Generic;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// The <see cref="GC"/> and <see cref="GCSettings"/> classes. The heap has two generations, which it reports as 0 and 2:
/// whatever survives a collection is old at once, and collecting generation 1 collects everything.
/// </summary>
internal static unsafe class Collector
{
    private const string GCClass = "System.GC";
    private const string SettingsClass = "System.Runtime.GCSettings";
    private const int OldGeneration = 2;

    private enum Depth : long { Minor, Full, FullAndRelease }

    /// <summary>The runtime's <c>Report</c>. Sizes are in bytes.</summary>
    private struct Report
    {
        public long Collections, FullCollections, Live, AllocatedSinceCollection, AllocatedBeforeCollection;
        public long Committed, PendingFinalizers, PausedNanoseconds;
    }

    private static Report Heap
    {
        get
        {
            cilc_heap_report(out Report report);
            return report;
        }
    }

    [Replace(GCClass, "_Collect")]
    private static void Collect(int generation, int mode, bool lowMemoryPressure)
    {
        const int Aggressive = 0x10;
        regionWasInterrupted = true;
        cilc_collect(generation == 0 ? Depth.Minor : (mode & Aggressive) != 0 ? Depth.FullAndRelease : Depth.Full);
    }

    [Replace(GCClass)]
    private static int GetMaxGeneration() => OldGeneration;

    [Replace(GCClass)]
    private static int GetGenerationInternal(object instance)
    {
        const nuint LargeObjectSize = 85_000;
        bool isLarge = RuntimeHelpers.GetRawObjectDataSize(instance) >= LargeObjectSize;
        return isLarge || cilc_is_old(instance) ? OldGeneration : 0;
    }

    [Replace(GCClass, "_CollectionCount")]
    private static int CollectionCount(int generation, int special) =>
        (int)(generation == 0 ? Heap.Collections : generation <= OldGeneration ? Heap.FullCollections : 0);

    [QCall]
    private static long GCInterface_GetTotalMemory()
    {
        Report heap = Heap;
        return heap.Live + heap.AllocatedSinceCollection;
    }

    [Replace(GCClass)]
    private static long GetAllocatedBytesForCurrentThread() => cilc_allocated_by_thread();

    private static long greatestTotalAllocated;

    /// <summary>
    /// Other threads count a block at a time, and take back what they leave unused; the total must not fall.
    /// </summary>
    [Replace(GCClass)]
    private static long GetTotalAllocatedBytes(bool precise)
    {
        Report heap = Heap;
        long total = heap.AllocatedBeforeCollection + heap.AllocatedSinceCollection;
        return greatestTotalAllocated = Math.Max(greatestTotalAllocated, total);
    }

    [Replace(GCClass, "_GetTotalPauseDuration")]
    private static long PausedTicks() => Heap.PausedNanoseconds / TimeSpan.NanosecondsPerTick;

    [Replace(GCClass)]
    private static void GetMemoryInfo(GCMemoryInfoData data, int kind)
    {
        Report heap = Heap;
        data._totalAvailableMemoryBytes = cilc_available_memory();
        // The load is that of the container or the machine, whatever limit the heap has. There is none to report
        // before the first collection.
        cilc_memory_load(out long memory, out long used);
        data._highMemoryLoadThresholdBytes = memory * 9 / 10;
        data._memoryLoadBytes = heap.Collections == 0 ? 0 : used;
        data._totalCommittedBytes = heap.Committed;
        data._heapSizeBytes = data._promotedBytes = heap.Live;
        data._finalizationPendingCount = heap.PendingFinalizers;
        data._index = heap.Collections;
    }

    [Replace(GCClass)]
    private static ulong GetSegmentSize() => (ulong)cilc_available_memory();

    [Replace(GCClass)]
    private static IReadOnlyDictionary<string, object> GetConfigurationVariables() =>
        new Dictionary<string, object> { ["ServerGC"] = false, ["ConcurrentGC"] = false };

    /// <summary>Native memory that objects have taken on since it last caused a collection.</summary>
    private static long pressure;

    [QCall]
    private static void GCInterface_AddMemoryPressure(ulong size)
    {
        const long LeastPressure = 32 << 20;
        if (Interlocked.Add(ref pressure, (long)size) is var total && total > LeastPressure && total > Heap.Live)
        {
            Volatile.Write(ref pressure, 0);
            cilc_collect(Depth.Full);
        }
    }

    [QCall]
    private static void GCInterface_RemoveMemoryPressure(ulong size)
    {
        if (Interlocked.Add(ref pressure, -(long)size) < 0)
            Volatile.Write(ref pressure, 0);
    }

    /// <summary>The count of collections when the no-GC region began; zero outside one.</summary>
    private static long regionStart;
    private static bool regionWasInterrupted;

    [Replace(GCClass, "_StartNoGCRegion")]
    private static int StartNoGCRegion(long size, bool largeSizeKnown, long largeSize, bool disallowFullCollection)
    {
        if (regionStart != 0)
            return (int)GC.StartNoGCRegionStatus.AlreadyInProgress;
        if (size > cilc_available_memory())
            return (int)GC.StartNoGCRegionStatus.AmountTooLarge;
        cilc_collect(disallowFullCollection ? Depth.Minor : Depth.Full);
        // Cells are larger than the objects in them.
        cilc_postpone_collection(2 * size);
        (regionStart, regionWasInterrupted) = (Heap.Collections, false);
        return (int)GC.StartNoGCRegionStatus.Succeeded;
    }

    [QCall]
    private static int GCInterface_EndNoGCRegion()
    {
        long start = Interlocked.Exchange(ref regionStart, 0);
        cilc_postpone_collection(0);
        return (int)(start == 0 ? GC.EndNoGCRegionStatus.NotInProgress
            : start == Heap.Collections ? GC.EndNoGCRegionStatus.Succeeded
            : regionWasInterrupted ? GC.EndNoGCRegionStatus.GCInduced
            : GC.EndNoGCRegionStatus.AllocationExceeded);
    }

    [Replace(GCClass)]
    private static void RegisterNoGCRegionCallback(long size, Action callback) =>
        throw new PlatformNotSupportedException("GC.RegisterNoGCRegionCallback is not supported in programs compiled by cilc.");

    [Replace(GCClass)]
    private static void RefreshMemoryLimit() =>
        throw new PlatformNotSupportedException("GC.RefreshMemoryLimit is not supported in programs compiled by cilc.");

    // Notifications are refused, as they are by dotnet's default collector.
    [Replace(GCClass, "_RegisterForFullGCNotification")]
    private static bool RegisterForNotification(int generationPercentage, int largePercentage) => false;

    [Replace(GCClass, "_CancelFullGCNotification")]
    [Replace(SettingsClass, "get_IsServerGC")]
    private static bool No() => false;

    [QCall("GCInterface_WaitForFullGCApproach")]
    [QCall("GCInterface_WaitForFullGCComplete")]
    private static int WaitForNotification(int timeout) => (int)GCNotificationStatus.NotApplicable;

    // These two settings are hints, which are remembered and change nothing.
    private static GCLatencyMode? latencyMode;
    private static GCLargeObjectHeapCompactionMode? compactionMode;

    [Replace(SettingsClass)]
    private static GCLatencyMode GetGCLatencyMode() =>
        regionStart != 0 && regionStart == Heap.Collections ? GCLatencyMode.NoGCRegion
        : latencyMode ?? GCLatencyMode.Interactive;

    [Replace(SettingsClass)]
    private static GCSettings.SetLatencyModeStatus SetGCLatencyMode(GCLatencyMode mode)
    {
        if (GetGCLatencyMode() == GCLatencyMode.NoGCRegion)
            return GCSettings.SetLatencyModeStatus.NoGCInProgress;
        latencyMode = mode;
        return GCSettings.SetLatencyModeStatus.Succeeded;
    }

    [Replace(SettingsClass)]
    private static GCLargeObjectHeapCompactionMode GetLOHCompactionMode() =>
        compactionMode ?? GCLargeObjectHeapCompactionMode.Default;

    [Replace(SettingsClass)]
    private static void SetLOHCompactionMode(GCLargeObjectHeapCompactionMode mode) => compactionMode = mode;

    [RuntimeImport("cilc_collect")]
    private static extern void cilc_collect(Depth depth);

    [RuntimeImport("cilc_heap_report")]
    private static extern void cilc_heap_report(out Report report);

    [RuntimeImport("cilc_available_memory")]
    private static extern long cilc_available_memory();

    [RuntimeImport("cilc_memory_load")]
    private static extern void cilc_memory_load(out long total, out long used);

    [RuntimeImport("cilc_allocated_by_thread")]
    private static extern long cilc_allocated_by_thread();

    [RuntimeImport("cilc_postpone_collection")]
    private static extern void cilc_postpone_collection(long size);

    [RuntimeImport("cilc_is_old")]
    private static extern bool cilc_is_old(object instance);
}
