using System;

namespace Cilc;

/// <summary>The runtime's <c>Report</c>. Sizes are in bytes, and times in nanoseconds.</summary>
internal struct HeapReport
{
    public long Collections, FullCollections;
    public Tally Old;
    public long AllocatedSinceCollection, AllocatedBeforeCollection, Paused;
    public Record Minor, Blocking, Concurrent;
    public long Started, YoungBudget, OldBudget;

    public struct Tally
    {
        public long All, Huge;
    }

    public struct Record
    {
        public long Index, LastIndex, YoungBefore;
        public Tally OldBefore, OldAfter;
        public long Used, Committed, PendingFinalizers, FirstPause, LastPause, Paused, End;
    }

    public static HeapReport Now
    {
        get
        {
            cilc_heap_report(out HeapReport report);
            return report;
        }
    }

    /// <summary>The kind of the collection that ended last.</summary>
    public readonly GCKind LatestKind =>
        Blocking.LastIndex > Minor.LastIndex ? GCKind.FullBlocking
        : Concurrent.LastIndex == Minor.LastIndex && Minor.LastIndex != 0 ? GCKind.Background
        : GCKind.Ephemeral;

    public readonly Record Of(GCKind kind) =>
        kind == GCKind.Ephemeral ? Minor : kind == GCKind.FullBlocking ? Blocking : Concurrent;

    [RuntimeImport("cilc_heap_report")]
    private static extern void cilc_heap_report(out HeapReport report);
}
