using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary><see cref="GC.GetGCMemoryInfo(GCKind)"/>, and what the runtime's counters read.</summary>
internal static class MemoryInfo
{
    private const int LargeObjectHeap = 3;

    [Replace(Collector.GCClass), MethodImpl(MethodImplOptions.NoInlining)]
    private static void GetMemoryInfo(GCMemoryInfoData data, int wanted)
    {
        HeapReport heap = HeapReport.Now;
        GCKind kind = (GCKind)wanted == GCKind.Any ? heap.LatestKind : (GCKind)wanted;
        HeapReport.Record record = heap.Of(kind);
        data._totalAvailableMemoryBytes = CollectorSettings.cilc_available_memory();
        // The load is that of the container or the machine, whatever limit the heap has.
        cilc_memory_load(out long memory, out long used);
        data._highMemoryLoadThresholdBytes = memory * 9 / 10;
        if (record.Index == 0)
            return;
        data._memoryLoadBytes = used;
        data._index = record.Index;
        data._generation = kind == GCKind.Ephemeral ? 0 : Collector.OldGeneration;
        data._concurrent = (byte)(kind == GCKind.Background ? 1 : 0);
        data._compacted = (byte)(kind == GCKind.FullBlocking && record.Index == Collector.LastCompacting ? 1 : 0);

        long live = record.OldAfter.All, free = Math.Max(0, record.Used - live);
        (data._heapSizeBytes, data._fragmentedBytes) = (live + free, free);
        data._totalCommittedBytes = Math.Max(record.Committed, live + free);
        data._promotedBytes = kind == GCKind.Ephemeral ? live - record.OldBefore.All : live;
        data._finalizationPendingCount = record.PendingFinalizers;
        data._generationInfo0 = Generation(record.YoungBefore, 0, 0);
        data._generationInfo2 = Generation(record.OldBefore.All - record.OldBefore.Huge, live - record.OldAfter.Huge, free);
        data._generationInfo3 = Generation(record.OldBefore.Huge, record.OldAfter.Huge, 0);

        (data._pauseDuration0, data._pauseDuration1) = (Duration(record.FirstPause), Duration(record.LastPause));
        data._pauseTimePercentage = (int)(10_000.0 * record.Paused / (record.End - heap.Started));
    }

    private static GCGenerationInfo Generation(long before, long after, long free)
    {
        ReadOnlySpan<long> fields = [before, 0, after + free, free];
        return Unsafe.As<long, GCGenerationInfo>(ref Unsafe.AsRef(in fields[0]));
    }

    private static TimeSpan Duration(long nanoseconds) =>
        new((nanoseconds + TimeSpan.NanosecondsPerTick - 1) / TimeSpan.NanosecondsPerTick);

    [Replace(Collector.GCClass)]
    private static ulong GetGenerationSize(int generation)
    {
        HeapReport.Tally old = HeapReport.Now.Old;
        return (ulong)(generation == Collector.OldGeneration ? old.All - old.Huge : generation == LargeObjectHeap ? old.Huge : 0);
    }

    [QCall]
    private static long GCInterface_GetGenerationBudget(int generation) =>
        generation == 0 ? HeapReport.Now.YoungBudget : generation == Collector.OldGeneration ? HeapReport.Now.OldBudget : 0;

    /// <summary>The ends and the total pauses of the last two collections that were asked about.</summary>
    private static (long End, long Paused) earlier, later;

    [Replace(Collector.GCClass)]
    private static int GetLastGCPercentTimeInGC()
    {
        HeapReport heap = HeapReport.Now;
        HeapReport.Record record = heap.Of(heap.LatestKind);
        if (record.End != later.End)
            (earlier, later) = (later.End == 0 ? (heap.Started, 0) : later, (record.End, record.Paused));
        return (int)(100 * (later.Paused - earlier.Paused) / Math.Max(1, later.End - earlier.End));
    }

    [RuntimeImport("cilc_memory_load")]
    private static extern void cilc_memory_load(out long total, out long used);
}
