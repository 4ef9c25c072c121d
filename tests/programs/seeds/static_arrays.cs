// A loop over arrays in static fields should be as fast as the same loop over locals.
// Times go to standard error; a short target must still throw at the right element.
// also: optimized
using System;
using System.Diagnostics;
using System.Linq;

static class Program
{
    const int Columns = 5000, Rows = 5000;

    static int[] source = Enumerable.Range(0, Columns * Rows).ToArray();
    static int[] target = new int[Columns * Rows * 2];

    static void WidenStatics()
    {
        int at = 0;
        for (int column = 0; column < Columns; column++)
            for (int row = 0; row < Rows; row++, at++)
            {
                int pixel = source[at];
                target[at * 2] = pixel;
                target[at * 2 + 1] = pixel;
            }
    }

    static void WidenLocals(int[] from, int[] to)
    {
        int at = 0;
        for (int column = 0; column < Columns; column++)
            for (int row = 0; row < Rows; row++, at++)
            {
                int pixel = from[at];
                to[at * 2] = pixel;
                to[at * 2 + 1] = pixel;
            }
    }

    static void Report(string name, Action work)
    {
        Array.Clear(target);
        double best = double.MaxValue;
        for (int run = 0; run < 20; run++)
        {
            var watch = Stopwatch.StartNew();
            work();
            best = Math.Min(best, watch.Elapsed.TotalMilliseconds);
        }
        Console.Error.WriteLine($"{name}_ms={best:F2}");
        Console.WriteLine($"{name}: {target.Sum(n => (long)n)}");
    }

    static void Main()
    {
        Report("statics", WidenStatics);
        Report("locals", () => WidenLocals(source, target));

        target = new int[1001];
        try { WidenStatics(); }
        catch (IndexOutOfRangeException) { Console.WriteLine($"stopped after {target[999]} and {target[1000]}"); }
    }
}
