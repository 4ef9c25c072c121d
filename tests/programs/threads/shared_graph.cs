// Threads rewire a shared graph under collection while one spins without allocating and one blocks in read(2).
// also: stress
using System;
using System.IO.Pipes;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

sealed class Node
{
    public readonly int Id;
    public Node Left, Right;
    readonly long[] payload;
    readonly string name;

    public Node(int id)
    {
        Id = id;
        name = id.ToString();
        payload = new long[id % 4096 == 0 ? 20_000 : id % 13 + 1];
        payload[0] = payload[^1] = id * 31L;
    }

    public bool Intact => payload[0] == Id * 31L && payload[^1] == Id * 31L && int.Parse(name) == Id;
}

static class Program
{
    const int Workers = 8, Steps = 100_000;
    static readonly Node[] slots = Enumerable.Range(0, 4096).Select(i => new Node(i)).ToArray();
    static volatile bool stop;
    static int damaged;

    static Thread Start(Action work)
    {
        var thread = new Thread(() => work());
        thread.Start();
        return thread;
    }

    static void Verify(Node node)
    {
        if (node is { Intact: false }) Interlocked.Increment(ref damaged);
    }

    // Every node is in one slot at a time and leaves it once, so the total does not depend on the schedule.
    static long Mutate(int worker)
    {
        uint random = (uint)worker + 1;
        long removed = 0;
        for (int step = 0; step < Steps; step++)
        {
            random = random * 1664525 + 1013904223;
            Node neighbour = Volatile.Read(ref slots[(random >> 8) % slots.Length]);
            var fresh = new Node(slots.Length + worker * Steps + step) { Left = neighbour };
            neighbour.Right = fresh;
            Node old = Interlocked.Exchange(ref slots[random >> 20], fresh);
            Verify(old);
            Verify(old.Left);
            Verify(old.Right);
            old.Left = old.Right = null;
            removed += old.Id;
            if (step % 25_000 == worker) GC.Collect();
        }
        return removed;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Spin()
    {
        var own = new Node(1234);
        while (!stop) { }
        return own.Intact;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Block(PipeStream pipe)
    {
        var own = new Node(5678);
        var buffer = new byte[4];
        pipe.ReadExactly(buffer);
        return $"{own.Intact} {Convert.ToHexString(buffer)}";
    }

    static void Main()
    {
        using var writer = new AnonymousPipeServerStream(PipeDirection.Out);
        using var reader = new AnonymousPipeClientStream(PipeDirection.In, writer.ClientSafePipeHandle);
        bool spun = false;
        string read = null;
        Thread spinner = Start(() => spun = Spin()), blocked = Start(() => read = Block(reader));

        var removed = new long[Workers];
        foreach (Thread worker in Enumerable.Range(0, Workers).Select(w => Start(() => removed[w] = Mutate(w))).ToArray())
            worker.Join();

        stop = true;
        writer.Write([1, 2, 3, 4]);
        spinner.Join();
        blocked.Join();
        Array.ForEach(slots, Verify);

        long count = slots.Length + Workers * Steps;
        Console.WriteLine($"sum of ids: {removed.Sum() + slots.Sum(n => (long)n.Id)} of {count * (count - 1) / 2}");
        Console.WriteLine($"damaged nodes: {damaged}");
        Console.WriteLine($"spinning thread: {spun}");
        Console.WriteLine($"blocked thread: {read}");
    }
}
