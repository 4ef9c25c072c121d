// What the optimiser guesses, duplicates or moves, with the cases that it did not expect.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

abstract class Term { public abstract int Value(); }
class Literal(int value) : Term { public override int Value() => value; }
sealed class Negated(int value) : Literal(value) { public override int Value() => -base.Value(); }
class Zero : Term { public override int Value() => 0; }
sealed class AlsoZero : Zero;
sealed class Plus(Term a, Term b) : Term { public override int Value() => a.Value() + b.Value(); }
sealed class Times(Term a, Term b) : Term { public override int Value() => a.Value() * b.Value(); }
sealed class Over(Term a, Term b) : Term { public override int Value() => a.Value() / b.Value(); }

/// <summary>A list that does not use a list's enumerator.</summary>
sealed class Backwards : List<int>, IEnumerable<int>
{
    IEnumerator<int> IEnumerable<int>.GetEnumerator()
    {
        try { for (int i = Count; i-- > 0;) yield return this[i]; }
        finally { Console.Write("disposed "); }
    }
}

readonly record struct Eight(double A, double B, double C, double D, float E, float F, float G, float H);

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static int depth, finished;

    [MethodImpl(Opaque)] static T Hide<T>(T value) => value;

    static void Show<T>(string label, Func<T> work)
    {
        try { Console.WriteLine($"{label}: {work()}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    [MethodImpl(Opaque)]
    static int Digits(IEnumerable<int> values, Action each = null)
    {
        int digits = 0;
        foreach (int value in values)
        {
            digits = digits * 10 + value;
            each?.Invoke();
        }
        return digits;
    }

    /// <summary>The variable holds an enumerator of another type when it is advanced.</summary>
    [MethodImpl(Opaque)]
    static object Swapped(IEnumerator<int> numbers, IEnumerator other)
    {
        IEnumerator current = numbers;
        current.MoveNext();
        int first = ((IEnumerator<int>)current).Current;
        current = other;
        current.MoveNext();
        return (first, current.Current);
    }

    static int Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);

    static int Descend(int n)
    {
        try { depth++; return 100 / n + Descend(n - 1); }
        finally { finished++; }
    }

    /// <summary>Each level has a local of its own, which the level below writes.</summary>
    static void Nest(int n, ref int outer)
    {
        int inner = 0;
        if (n > 0) Nest(n - 1, ref inner);
        outer = inner * 10 + n;
    }

    [MethodImpl(Opaque)]
    static string Truncated(float[] floats, double[] doubles)
    {
        var (ints, longs) = (new int[floats.Length], new long[doubles.Length]);
        for (int i = 0; i < floats.Length; i++) ints[i] = (int)floats[i];
        for (int i = 0; i < doubles.Length; i++) longs[i] = (long)doubles[i] ^ (int)doubles[i];
        return string.Join(' ', ints) + " / " + string.Join(' ', longs);
    }

    [MethodImpl(Opaque)]
    static double Scale(double[] values, int count, double[] exponent)
    {
        for (int i = 0; i < count; i++) values[i] += Math.Pow(2, exponent[0]);
        return values[^1];
    }

    /// <summary>There are more floats than registers.</summary>
    [MethodImpl(Opaque)]
    static Eight Mix(double first, Eight a, int middle, Eight b) => a with { A = first + b.D, E = middle + b.H };

    static void Main()
    {
        Term[] leaves = [new Literal(3), new Negated(4), new Zero(), new AlsoZero(), null];
        foreach (Term leaf in Hide(leaves))
            Show($"tree with {leaf}", () => new Over(new Times(new Plus(leaf, leaves[0]), leaves[1]), leaf).Value());

        var list = new List<int> { 1, 2, 3 };
        IEnumerable<int>[] sources =
            [new[] { 4, 5 }, (int[])(object)new uint[] { 6 }, new int[0], list, new Backwards { 1, 2 }, new Stack<int>(list), null];
        foreach (IEnumerable<int> source in Hide(sources))
            Show("digits", () => Digits(source));
        Show("swapped", () => Swapped(list.GetEnumerator(), "text".GetEnumerator()));
        Show("changed meanwhile", () => Digits(list, () => list.Add(0)));

        foreach (int n in Hide(new[] { 0, 1, 2, 5, 6 }))
        {
            depth = finished = 0;
            Show($"descend {n}", () => Descend(n));
            int nested = 0;
            Nest(n, ref nested);
            Console.WriteLine($"{depth} {finished} {nested} {Fibonacci(n + 10)}");
        }

        double[] edges = [double.NaN, 1e30, -1e30, 2147483648, -2147483648, 2147483520, -0.9, 7.9, -9223372036854775808.0];
        var doubles = new double[45];
        for (int i = 0; i < doubles.Length; i++) doubles[i] = edges[i % edges.Length];
        Show("truncated", () => Truncated(Array.ConvertAll(doubles, d => (float)d), doubles));

        double[] values = [1, 0, 0];
        Show("fixed exponent", () => Scale(values, 3, [1]));
        Show("exponent that the loop writes", () => Scale(values, 3, values));
        Show("no exponent, and no need of one", () => Scale(values, 0, null));
        Show("too far", () => Scale(values, 4, [2]));
        Console.WriteLine(values[2]);

        var eight = new Eight(1, 2, 3, 4, 5, 6, 7, 8);
        Show("floats in registers", () => Hide<Func<double, Eight, int, Eight, Eight>>(Mix)(0.5, eight, 20, eight with { D = 40 }));
    }
}
