// Threads move old objects about, hide them behind handles and drop them, in a heap that is marked concurrently.
// also: stress
using System;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
var sums = new long[3];
Parallel.For(0, sums.Length, seed => sums[seed] = Shuffle(new Random(seed)));
Console.WriteLine(string.Join(" ", sums));

// Wait for the cycle that frees what has just been dropped.
WeakReference dropped = Dropped();
for (int attempt = 0; attempt < 1000 && dropped.IsAlive; attempt++)
{
    GC.Collect(2, GCCollectionMode.Forced, blocking: false);
    Thread.Sleep(10);
}
Console.WriteLine($"freed without blocking: {!dropped.IsAlive}");

static long Shuffle(Random random)
{
    Node[] table = Enumerable.Range(0, 20_000).Select(id => Node.Make(id, random)).ToArray();
    var (attached, handle) = (new ConditionalWeakTable<Node, Node>(), GCHandle.Alloc(Node.Make(0, random)));
    long sum = 0;
    for (int step = 0; step < 400_000; step++)
    {
        ref Node first = ref table[random.Next(table.Length)], second = ref table[random.Next(table.Length)];
        switch (random.Next(64))
        {
            case 0: (handle.Target, first) = (first, (Node)handle.Target); break;
            case 1: attached.AddOrUpdate(first, Node.Make(step, random)); break;
            case 2: Array.Copy(table, random.Next(100), table, random.Next(100), random.Next(500)); break;
            case < 16: (first.Child, second.Child) = (second.Child, first.Child); break;
            case < 32: first = new Node(step, first.Payload) { Child = first.Child }; break;
            default: first = Node.Make(step, random); break;
        }
        sum += second.Check() + (attached.TryGetValue(second, out Node extra) ? extra.Check() : 0);
    }
    return sum + table.Sum(node => node.Check());
}

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Dropped()
{
    WeakReference weak = null;
    var thread = new Thread(() =>
    {
        var node = new Node(1, []);
        weak = new WeakReference(node);
        GC.Collect();
        GC.KeepAlive(node);
    });
    thread.Start();
    thread.Join();
    return weak;
}

sealed class Node(int id, int[] payload)
{
    public int[] Payload => payload;
    public Node Child;

    public static Node Make(int id, Random random)
    {
        var payload = new int[1 + random.Next(random.Next(200) == 0 ? 8000 : 60)];
        payload[^1] = payload.Length;
        return new Node(id, payload) { Child = new Node(-id, payload) };
    }

    public long Check() => payload[^1] == payload.Length ? id + payload.Length + (Child?.Check() ?? 0) : throw new Exception("damaged");
}
