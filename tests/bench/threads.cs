// Two threads that allocate short-lived trees. Also reports, as "scaling", their throughput over that of one thread.
using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;

sealed class Tree(Tree left, Tree right)
{
    public static Tree Grow(int depth) => depth == 0 ? new(null, null) : new(Grow(depth - 1), Grow(depth - 1));

    public int Count() => left == null ? 1 : 1 + left.Count() + right.Count();
}

static class Threads
{
    static long Run(int threadCount)
    {
        long total = 0;
        void Allocate()
        {
            long count = 0;
            for (int i = 0; i < 4000; i++)
                count += Tree.Grow(10).Count();
            Interlocked.Add(ref total, count);
        }
        Thread[] threads = [.. Enumerable.Range(0, threadCount).Select(_ => new Thread(Allocate))];
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
        return total;
    }

    static double BestThroughput(int threadCount) => Enumerable.Range(0, 7).Max(_ =>
    {
        long started = Stopwatch.GetTimestamp();
        return Run(threadCount) / Stopwatch.GetElapsedTime(started).TotalSeconds;
    });

    static void Main()
    {
        Bench.Run(() => Run(2));
        Console.Error.WriteLine($"scaling={BestThroughput(2) / BestThroughput(1):F2}");
    }
}
