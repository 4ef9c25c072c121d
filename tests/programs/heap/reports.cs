// What the GC class says of collections, and does when it is asked.
using System;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

var small = Enumerable.Range(0, 1000).Select(_ => new byte[10_000]).ToArray();
var large = new byte[5_000_000];
GC.Collect();
Describe(GCKind.Any);
GC.Collect(0);
Describe(GCKind.Ephemeral);
Describe(GCKind.FullBlocking);
GCMemoryInfo full = GC.GetGCMemoryInfo(GCKind.FullBlocking);
Console.WriteLine($"later: {GC.GetGCMemoryInfo(GCKind.Ephemeral).Index > full.Index}");
Console.WriteLine($"large objects: {full.GenerationInfo[3].SizeAfterBytes / 1_000_000}, promoted: {full.PromotedBytes / 5_000_000}");
Console.WriteLine($"committed: {full.TotalCommittedBytes >= full.HeapSizeBytes}, load: {full.MemoryLoadBytes > 0}");

GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
GC.Collect();
Console.WriteLine($"{GCSettings.LargeObjectHeapCompactionMode}, compacted: {GC.GetGCMemoryInfo().Compacted}");
foreach (GCLatencyMode mode in new[] { GCLatencyMode.Batch, GCLatencyMode.LowLatency, GCLatencyMode.SustainedLowLatency })
{
    GCSettings.LatencyMode = mode;
    Console.WriteLine(GCSettings.LatencyMode);
}
int before = GC.CollectionCount(2);
GC.Collect(2, GCCollectionMode.Forced, blocking: false);
Console.WriteLine($"counted at once: {GC.CollectionCount(2) > before}");
GCSettings.LatencyMode = GCLatencyMode.Interactive;

Churn(out object[] sparse);
long resident = Environment.WorkingSet;
GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
Console.WriteLine($"returned: {resident - Environment.WorkingSet > 40 << 20}");

before = GC.CollectionCount(2);
for (int i = 0; i < 1500 && GC.CollectionCount(2) == before; i++)
{
    GC.AddMemoryPressure(100 << 20);
    // dotnet ignores pressure until several times the length of its last collection has passed.
    Thread.Sleep(20);
}
Console.WriteLine($"pressure collects: {GC.CollectionCount(2) > before}");

int collected = 0;
for (int round = 0; round < 10; round++)
    collected += await IsCollectedAfterTask(round % 2 == 0) ? 1 : 0;
Console.WriteLine($"garbage of finished tasks: {collected}");
GC.KeepAlive((small, large, sparse));

static void Describe(GCKind kind)
{
    GCMemoryInfo info = GC.GetGCMemoryInfo(kind);
    long sizes = info.GenerationInfo.ToArray().Sum(generation => generation.SizeAfterBytes);
    Console.WriteLine($"{kind}: full {info.Generation == 2}, concurrent {info.Concurrent}, "
        + $"paused {info.PauseDurations[0] > TimeSpan.Zero}, holds it all {sizes > 15_000_000}, adds up {sizes == info.HeapSizeBytes}");
}

[MethodImpl(MethodImplOptions.NoInlining)]
static void Churn(out object[] kept)
{
    object[] all = Enumerable.Range(0, 400_000).Select(_ => (object)new byte[200]).ToArray();
    kept = all.Where((_, index) => index % 140 == 0).ToArray();
}

// The collection is asked for by the task's own thread, or by another while that one is idle.
static async Task<bool> IsCollectedAfterTask(bool elsewhere)
{
    WeakReference watch = null;
    await Task.Run(() =>
    {
        Thread.Sleep(5);
        var request = new AsyncLocal<byte[]> { Value = new byte[64] };
        watch = new WeakReference(request.Value);
        request.Value = null;
    });
    if (elsewhere)
    {
        var done = new TaskCompletionSource();
        new Thread(() => { Thread.Sleep(50); done.SetResult(); }).Start();
        await done.Task;
    }
    GC.Collect();
    return !watch.IsAlive;
}
