// A no-GC region holds for what it was promised, and calls back on the way.
using System;
using System.Runtime;
using System.Threading;

Try(() => GC.RegisterNoGCRegionCallback(1, () => { }));
if (Environment.GetEnvironmentVariable("CILC_GC_STRESS") == null)
{
    bool started = GC.TryStartNoGCRegion(60 << 20);
    int collections = GC.CollectionCount(0);
    Allocate(45 << 20);
    bool holds = GCSettings.LatencyMode == GCLatencyMode.NoGCRegion && GC.CollectionCount(0) == collections;
    GC.EndNoGCRegion();

    using var called = new ManualResetEventSlim();
    GC.TryStartNoGCRegion(60 << 20);
    GC.RegisterNoGCRegionCallback(20 << 20, called.Set);
    bool isEarly = called.Wait(20);
    Allocate(25 << 20);
    if (!started || !holds || isEarly || !called.Wait(30_000))
        Console.WriteLine($"started: {started}, holds: {holds}, early: {isEarly}, called: {called.IsSet}");
    GC.EndNoGCRegion();

    GC.TryStartNoGCRegion(1 << 20);
    GC.Collect();
    try
    {
        GC.EndNoGCRegion();
        Console.WriteLine("a collection did not end the region");
    }
    catch (InvalidOperationException)
    {
    }
}
Console.WriteLine(GCSettings.LatencyMode);
Try(GC.EndNoGCRegion);

static void Allocate(int bytes)
{
    for (int i = 0; i < bytes / 1024; i++)
        Holder.Garbage = new byte[1000];
}

static void Try(Action action)
{
    try
    {
        action();
    }
    catch (InvalidOperationException exception)
    {
        Console.WriteLine(exception.Message);
    }
}

static class Holder
{
    public static object Garbage;
}
