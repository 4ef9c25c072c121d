using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// What the <see cref="GC"/> class asks for and counts. The heap has two generations, which it reports as 0 and 2:
/// whatever survives a collection is old at once, and collecting generation 1 collects everything.
/// </summary>
internal static unsafe class Collector
{
    public const string GCClass = "System.GC";
    public const int OldGeneration = 2;

    public enum Depth : long { Minor, Full, FullAndRelease, FullInTime }

    /// <summary>The count of collections after the latest that the program asked for.</summary>
    public static long LastInduced;
    /// <summary>The same for one that it asked to compact.</summary>
    public static long LastCompacting;

    [Replace(GCClass, "_Collect")]
    private static void Collect(int generation, int mode, bool lowMemoryPressure)
    {
        const int NonBlocking = 0x1, Compacting = 0x8, Aggressive = 0x10;
        Depth depth = generation == 0 ? Depth.Minor
            : (mode & (Compacting | Aggressive)) != 0 ? Depth.FullAndRelease
            : (mode & NonBlocking) != 0 ? Depth.FullInTime
            : CollectorSettings.TakeCompactionRequest() ? Depth.FullAndRelease
            : Depth.Full;
        cilc_collect(depth);
        NoteInduced(depth);
    }

    /// <summary>Its frame is apart, since the unused parts of its caller's are scanned for roots.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void NoteInduced(Depth depth)
    {
        HeapReport heap = HeapReport.Now;
        LastInduced = heap.Collections;
        if (depth == Depth.FullAndRelease)
            LastCompacting = heap.Blocking.Index;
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

    [Replace(GCClass, "_CollectionCount"), MethodImpl(MethodImplOptions.NoInlining)]
    private static int CollectionCount(int generation, int special) =>
        (int)(generation == 0 ? HeapReport.Now.Collections : generation <= OldGeneration ? HeapReport.Now.FullCollections : 0);

    [QCall, MethodImpl(MethodImplOptions.NoInlining)]
    private static long GCInterface_GetTotalMemory()
    {
        HeapReport heap = HeapReport.Now;
        return heap.Old.All + heap.AllocatedSinceCollection;
    }

    [Replace(GCClass)]
    private static long GetAllocatedBytesForCurrentThread() => cilc_allocated_by_thread();

    private static long greatestTotalAllocated;

    /// <summary>
    /// Other threads count a block at a time, and take back what they leave unused; the total must not fall.
    /// </summary>
    [Replace(GCClass), MethodImpl(MethodImplOptions.NoInlining)]
    private static long GetTotalAllocatedBytes(bool precise)
    {
        HeapReport heap = HeapReport.Now;
        long total = heap.AllocatedBeforeCollection + heap.AllocatedSinceCollection;
        return greatestTotalAllocated = Math.Max(greatestTotalAllocated, total);
    }

    [Replace(GCClass, "_GetTotalPauseDuration"), MethodImpl(MethodImplOptions.NoInlining)]
    private static long PausedTicks() => HeapReport.Now.Paused / TimeSpan.NanosecondsPerTick;

    /// <summary>Native memory that objects hold, and how much of it they have taken on since it last caused a collection.</summary>
    private static long pressure, newPressure;

    /// <summary>Native memory may grow as the old objects do, by half of what there is of both.</summary>
    [QCall]
    private static void GCInterface_AddMemoryPressure(ulong size)
    {
        long earlier = Interlocked.Add(ref pressure, (long)size) - (long)size - Volatile.Read(ref newPressure);
        NoteUnseenBytes((long)size, Math.Max(earlier, 0));
    }

    /// <summary>Counts towards the next full collection what only that can free. Nothing has to take it back.</summary>
    public static void NoteUnseenBytes(long size, long earlier = 0)
    {
        const long LeastPressure = 16 << 20;
        long added = Interlocked.Add(ref newPressure, size);
        if (added > LeastPressure && added > (GCInterface_GetTotalMemory() + earlier) / 2 && !NoGCRegion.IsActive)
        {
            Volatile.Write(ref newPressure, 0);
            cilc_collect(Depth.FullInTime);
        }
    }

    [QCall]
    private static void GCInterface_RemoveMemoryPressure(ulong size)
    {
        Interlocked.Add(ref pressure, -(long)size);
        if (Interlocked.Add(ref newPressure, -(long)size) < 0)
            Volatile.Write(ref newPressure, 0);
    }

    // Notifications are refused, as they are by dotnet's default collector.
    [Replace(GCClass, "_RegisterForFullGCNotification")]
    private static bool RegisterForNotification(int generationPercentage, int largePercentage) => false;

    [Replace(GCClass, "_CancelFullGCNotification")]
    private static bool CancelNotification() => false;

    [QCall("GCInterface_WaitForFullGCApproach")]
    [QCall("GCInterface_WaitForFullGCComplete")]
    private static int WaitForNotification(int timeout) => (int)GCNotificationStatus.NotApplicable;

    [RuntimeImport("cilc_collect")]
    public static extern void cilc_collect(Depth depth);

    [RuntimeImport("cilc_allocated_by_thread")]
    private static extern long cilc_allocated_by_thread();

    [RuntimeImport("cilc_is_old")]
    private static extern bool cilc_is_old(object instance);
}
