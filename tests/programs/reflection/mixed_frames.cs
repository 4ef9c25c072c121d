// Ahead-of-time and run-time code call each other: every way of passing a value, exceptions, traces and the collector.
// `Late<T>` is only instantiated at run time, so its methods are compiled then, and those of `Early` before.
// also: stress
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Threading;

Type argument = Type.GetType(string.Concat("Mar", new string("ker".AsSpan())));
var early = new Early();
var late = (Link)Activator.CreateInstance(typeof(Late<>).MakeGenericType(argument));

// A call goes down the chain through each kind of frame, and the last one answers.
late.Next = new Early { Next = (Link)Activator.CreateInstance(late.GetType()) };
late.Next.Next.Next = early;

Console.WriteLine(late.Scalars(-1, 2.5f, 3, 4.5, -5, 6.5f, 'x', 8.5, 9, 10.5f, true, 12.5, 13, 14.5f, "s", 16.5, -17, 18.5f));
Console.WriteLine(late.Structs(new(1, 2, 3, 4.5f, 5.5), new("a", 2, 3, 4, 5, "f"), out Large large) + " " + large);
Vector512<int> wide = Vector512.CreateSequence(1, 1);
Console.WriteLine(late.Vectors(1.5, wide.GetLower(), wide, wide * 2, wide * 3, wide.GetUpper().GetUpper(), wide * 4));
Console.WriteLine(late.Mixed(wide.GetUpper(), 2.5));

var log = new List<string>();
try
{
    late.Throw(log);
}
catch (InvalidOperationException exception)
{
    Console.WriteLine(string.Join(", ", log));
    foreach (string line in exception.StackTrace.Split('\n'))
        Console.WriteLine(line.Split(" in ")[0]);
}

var counter = new StrongBox<long>();
Thread[] threads = [.. Enumerable.Range(0, 3).Select(_ => new Thread(() => Interlocked.Add(ref counter.Value, late.Churn(counter))))];
Array.ForEach(threads, thread => thread.Start());
Array.ForEach(threads, thread => thread.Join());
Console.WriteLine(counter.Value);

struct Marker;

record struct Small(byte A, short B, long C, float D, double E);

record struct Large(string A, long B, long C, long D, long E, object F);

abstract class Link
{
    public Link Next;

    public abstract string Scalars(sbyte a, float b, ushort c, double d, int e, float f, char g, double h, long i, float j,
        bool k, double l, byte m, float n, string o, double p, short q, float r);

    public abstract Small Structs(Small small, Large large, out Large changed);

    public abstract Vector512<int> Vectors(double a, Vector256<int> b, Vector512<int> c, Vector512<int> d, Vector512<int> e,
        Vector128<int> f, Vector512<int> g);

    public abstract (Vector256<int>, double) Mixed(Vector256<int> a, double b);

    public abstract void Throw(List<string> log);

    public abstract long Churn(StrongBox<long> counter);

    protected static bool Note(List<string> log, string text)
    {
        log.Add(text);
        return false;
    }
}

sealed class Early : Link
{
    public override string Scalars(sbyte a, float b, ushort c, double d, int e, float f, char g, double h, long i, float j,
        bool k, double l, byte m, float n, string o, double p, short q, float r) =>
        Next?.Scalars(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
        ?? string.Join(' ', a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r);

    public override Small Structs(Small small, Large large, out Large changed)
    {
        changed = large with { B = small.C };
        return Next?.Structs(small, changed, out changed) ?? small with { B = (short)large.E };
    }

    public override Vector512<int> Vectors(double a, Vector256<int> b, Vector512<int> c, Vector512<int> d, Vector512<int> e,
        Vector128<int> f, Vector512<int> g) =>
        Next?.Vectors(a, b, c, d, e, f, g) ?? Vector512.Create(b, Vector256.Create(f)) * (int)a + c * 10 + d * 100 + e * 1000 + g * 10000;

    public override (Vector256<int>, double) Mixed(Vector256<int> a, double b) => Next?.Mixed(a, b) ?? (a, b);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public override void Throw(List<string> log)
    {
        try
        {
            (Next ?? throw new InvalidOperationException()).Throw(log);
        }
        catch (Exception) when (Note(log, "early filter")) { }
        finally
        {
            log.Add("early finally");
        }
    }

    public override long Churn(StrongBox<long> counter)
    {
        GC.Collect(0);
        return Next?.Churn(counter) ?? 0;
    }
}

sealed class Late<T> : Link
{
    public override string Scalars(sbyte a, float b, ushort c, double d, int e, float f, char g, double h, long i, float j,
        bool k, double l, byte m, float n, string o, double p, short q, float r) =>
        Next.Scalars((sbyte)(a * 3), r, c, p, e, n, g, l, i, j, !k, h + 1, m, f, o + typeof(T), d, (short)(q * 3), b + 1);

    public override Small Structs(Small small, Large large, out Large changed)
    {
        Small result = Next.Structs(small with { C = small.C * 7 }, large with { F = large.F + "!" }, out changed);
        return result with { D = result.D * 2 };
    }

    public override Vector512<int> Vectors(double a, Vector256<int> b, Vector512<int> c, Vector512<int> d, Vector512<int> e,
        Vector128<int> f, Vector512<int> g) => Next.Vectors(a + 1, b, g, c, d, f, e) + c;

    public override (Vector256<int>, double) Mixed(Vector256<int> a, double b) => Next.Mixed(a + a, b * 2);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public override void Throw(List<string> log)
    {
        Span<char> text = stackalloc char[5000 + log.Count];
        "late finally".CopyTo(text[4000..]);
        int tries = log.Count + 1;
        try
        {
            Next.Throw(log);
        }
        catch (ArgumentException) { }
        catch (Exception) when (Note(log, $"late filter {++tries}")) { }
        finally
        {
            log.Add($"{text.Slice(4000, 12)} {tries}");
        }
    }

    // The array is old when it gets its elements, and only this frame refers to it.
    public override long Churn(StrongBox<long> counter)
    {
        var kept = new string[200];
        long sum = Next.Churn(counter);
        for (int i = 0; i < kept.Length; i++)
        {
            kept[i] = i.ToString();
            Interlocked.Increment(ref counter.Value);
        }
        sum += Next.Churn(counter);
        foreach (string text in kept)
            sum += new string('0', 3).Length + int.Parse(text);
        return sum;
    }
}
