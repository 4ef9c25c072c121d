using System;
using System.Collections.Generic;
using System.Runtime;

namespace Cilc;

/// <summary>The <see cref="GCSettings"/> class, and the limits of the heap.</summary>
internal static unsafe class CollectorSettings
{
    private const string SettingsClass = "System.Runtime.GCSettings";

    /// <summary>What the runtime's <c>cilc_heap_settings</c> fills in. Zero stands for what is not set.</summary>
    private struct Values
    {
        public long Limit, Nursery, Thrift, RetainsMemory;
    }

    private static bool compactsOnce;

    /// <summary>Says whether the next blocking collection was to compact.</summary>
    public static bool TakeCompactionRequest()
    {
        bool was = compactsOnce;
        compactsOnce = false;
        return was;
    }

    [Replace(SettingsClass)]
    private static GCLargeObjectHeapCompactionMode GetLOHCompactionMode() =>
        compactsOnce ? GCLargeObjectHeapCompactionMode.CompactOnce : GCLargeObjectHeapCompactionMode.Default;

    [Replace(SettingsClass)]
    private static void SetLOHCompactionMode(GCLargeObjectHeapCompactionMode mode) =>
        compactsOnce = mode == GCLargeObjectHeapCompactionMode.CompactOnce;

    [Replace(SettingsClass, "get_IsServerGC")]
    private static bool IsServer() => cilc_is_server();

    [Replace(SettingsClass)]
    private static GCLatencyMode GetGCLatencyMode() => NoGCRegion.IsActive ? GCLatencyMode.NoGCRegion : cilc_latency();

    [Replace(SettingsClass)]
    private static GCSettings.SetLatencyModeStatus SetGCLatencyMode(GCLatencyMode mode)
    {
        if (NoGCRegion.IsActive)
            return GCSettings.SetLatencyModeStatus.NoGCInProgress;
        // These are the requests that dotnet ignores.
        if (mode == GCLatencyMode.LowLatency ? !cilc_is_server() : mode != GCLatencyMode.SustainedLowLatency || cilc_is_concurrent())
            cilc_set_latency(mode);
        return GCSettings.SetLatencyModeStatus.Succeeded;
    }

    [Replace(Collector.GCClass)]
    private static ulong GetSegmentSize() => (ulong)cilc_available_memory();

    [Replace(Collector.GCClass)]
    private static IReadOnlyDictionary<string, object> GetConfigurationVariables()
    {
        cilc_heap_settings(out Values values);
        return new Dictionary<string, object>
        {
            ["ServerGC"] = cilc_is_server(),
            ["ConcurrentGC"] = cilc_is_concurrent(),
            ["RetainVM"] = values.RetainsMemory != 0,
            ["GCHeapHardLimit"] = values.Limit,
            ["GCgen0size"] = values.Nursery,
            ["GCConserveMem"] = values.Thrift,
        };
    }

    [QCall]
    private static int GCInterface_RefreshMemoryLimit(GC.GCHeapHardLimitInfo limits) =>
        (int)(cilc_refresh_limit(&limits) ? GC.RefreshMemoryStatus.Succeeded : GC.RefreshMemoryStatus.HardLimitTooLow);

    [RuntimeImport("cilc_available_memory")]
    public static extern long cilc_available_memory();

    [RuntimeImport("cilc_heap_settings")]
    private static extern void cilc_heap_settings(out Values values);

    [RuntimeImport("cilc_refresh_limit")]
    private static extern bool cilc_refresh_limit(GC.GCHeapHardLimitInfo* limits);

    [RuntimeImport("cilc_is_server")]
    private static extern bool cilc_is_server();

    [RuntimeImport("cilc_is_concurrent")]
    private static extern bool cilc_is_concurrent();

    [RuntimeImport("cilc_latency")]
    private static extern GCLatencyMode cilc_latency();

    [RuntimeImport("cilc_set_latency")]
    private static extern void cilc_set_latency(GCLatencyMode mode);
}
