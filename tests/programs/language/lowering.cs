// Code that the C# compiler generates: iterators, async methods, closures, records, patterns and stackalloc.
// also: stress
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

abstract record Shape;
record Circle(double Radius) : Shape;
record Rectangle(int Width, int Height) : Shape;
sealed record Tile(int Width, string Colour) : Rectangle(Width, Width);

static class Program
{
    static readonly List<string> log = [];

    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;

    static void Show(string label, object value)
    {
        Console.WriteLine($"{label}: {value} {string.Join(" ", log)}".TrimEnd());
        log.Clear();
    }

    static IEnumerable<int> Count(string name, int limit)
    {
        try { for (int i = 0; i < limit; i++) yield return 12 / (3 - i); }
        finally { log.Add($"closed {name}"); }
    }

    static async Task<long> AddLater(Task<int> pending, long start)
    {
        try { return start + await pending; }
        catch (FormatException) { return await Task.FromResult(-start); }
        finally { log.Add("resumed"); }
    }

    static string Classify(object value) => value switch
    {
        null => "null",
        int and (< 0 or > 99) => "odd size",
        int or long => "integer",
        double.NaN => "not a number",
        string { Length: 0 } => "empty",
        "one" or "two" or "three" or "four" or "five" or "six" or "seven" => "number word",
        Tile { Colour: var colour } => colour + " tile",
        Rectangle(var w, var h) when w == h => "square",
        int[] and [var first, .., var last] => $"{first}..{last}",
        ITuple and (_, string text) => "pair " + text,
        _ => "other",
    };

    static int Sparse(long n) => n switch { long.MinValue => 1, -1 => 2, 0 => 3, 1 => 4, 2 => 5, 3 => 6, 1L << 32 => 7, _ => 0 };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Scratch(int length, int depth)
    {
        Span<int> cells = stackalloc int[length];
        int dirt = cells.IndexOfAnyExcept(0) + 1;
        cells.Fill(depth);
        return dirt + (depth == 0 ? 0 : Scratch(length + 3, depth - 1)) + cells.Count(depth);
    }

    static int SmallScratch(int n) { Span<int> cells = stackalloc int[256]; cells[n & 255] += n & 3; return cells[n & 255]; }

    static void Main()
    {
        Show("iterator", Count("a", 3).Sum());
        Show("early exit", Count("a", 9).First());
        Show("nested", string.Join(",", Count("outer", 2).SelectMany(_ => Count("inner", 2)).Take(3)));
        try { Count("a", 9).Sum(); } catch (DivideByZeroException) { Show("iterator throws", true); }
        Count("never", 1).GetEnumerator().Dispose();
        Show("never started", true);

        TaskCompletionSource<int> good = new(), bad = new();
        Task<long> sum = AddLater(good.Task, 1L << 40), recovered = AddLater(bad.Task, 5);
        Show("suspended", sum.IsCompleted);
        good.SetResult(2);
        bad.SetException(new FormatException());
        Show("async", (sum.Result, recovered.Result));

        var closures = new List<Func<int>>();
        for (int i = 0; i < 3; i++) { int own = i; closures.Add(() => i * 10 + own++); }
        Show("closures", string.Join(",", closures.Concat(closures).Select(f => f())));

        Rectangle tile = new Tile(2, "red");
        Show("with", tile with { Height = 5 });
        Show("record equality", (tile == new Tile(2, "red"), tile == new Rectangle(2, 2), new Circle(double.NaN) == new Circle(double.NaN)));
        Show("records as keys", new HashSet<Shape> { tile, new Tile(2, "red"), new Circle(1), new Circle(1) }.Count);

        foreach (object value in Hide(new object[] { null, -1, 5, 5L, 5u, double.NaN, "", "six", "sixty", tile, new Rectangle(3, 3), new[] { 1, 2, 3 }, (1, "b") }))
            Show($"classify {value}", Classify(value));
        Show("constant patterns", (Classify(100), Classify("two"), Sparse(1L << 32), Sparse((1L << 32) + 1)));
        Show("sparse switch", string.Join(",", Hide(new[] { long.MinValue, -2, -1, 3, 4, 1L << 32, (1L << 32) + 2 }).Select(Sparse)));
        Show("literals are interned", (ReferenceEquals("six", Hide("six")), ReferenceEquals("", string.Empty), "\ud800\0x".Length));

        Show("stackalloc is zeroed", (Scratch(0, 20), Scratch(Hide(500), 20)));
        int total = 0;
        for (int i = 0; i < 1_000_000; i++) total += SmallScratch(i);
        Show("stackalloc is released", total);
    }
}
