using System;

namespace Cilc;

/// <summary>What only the counters of <c>System.Runtime</c> ask of the collector.</summary>
internal static class GcCounters
{
    private const string GCClass = "System.GC";

    /// <summary>Whatever survived the last collection is old.</summary>
    [Replace(GCClass)]
    private static ulong GetGenerationSize(int generation) =>
        generation == GC.MaxGeneration ? (ulong)GC.GetGCMemoryInfo().HeapSizeBytes : 0;

    [Replace(GCClass)]
    private static int GetLastGCPercentTimeInGC() => (int)GC.GetGCMemoryInfo().PauseTimePercentage;

    /// <summary>The collector does not report how much may be allocated before it next runs.</summary>
    [QCall]
    private static long GCInterface_GetGenerationBudget(int generation) => 0;
}
