// Arrays: covariance, element-type equivalence, several dimensions, lower bounds and the generic interfaces.
// also: stress
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;

enum Level { Low, High }

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    static string Text(IEnumerable items) => string.Join(",", items.Cast<object>());
    static T Store<T>(T[] array, T value) => array[0] = value;
    static object Exchange(ref object slot) => slot = 1;

    static void Show(string label, Func<object> work)
    {
        try { Console.WriteLine($"{label}: {work() ?? "null"}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    static string Copy(Array from, Array to)
    {
        Array.Copy(from, to, from.Length);
        return Text(to);
    }

    static void Main()
    {
        object[] strings = Hide<object[]>(new[] { "a", "b" });
        Show("store string", () => strings[0] = "c");
        Show("store null", () => strings[1] = null);
        Show("store int", () => strings[0] = 1);
        Show("store int, known type", () => ((object[])new string[1])[0] = 1);
        Show("bounds before type", () => strings[2] = 1);
        Show("generic store", () => Store<object>(strings, new object()));
        Show("interface elements", () => (Store<object>(new IComparable[1], 1), Store<object>(new IEnumerable<object>[1], new List<string>())));
        Show("jagged store", () => Store<object>(new object[1][], new int[1]));
        Show("element reference", () => Exchange(ref strings[0]));
        Show("span", () => new Span<object>(strings).Length);
        Show("read-only span", () => new ReadOnlySpan<object>(strings)[0]);

        foreach (object a in Hide(new object[] { new int[1], new uint[1], new Level[1], new float[1], new string[1], new int[1][], new int[1, 1] }))
            Show($"{a} is", () => (a is int[], a is uint[], a is object[], a is IList<int>, a is IReadOnlyList<object>, a is Array[], a is uint[,], a is ICloneable));
        Show("signed view", () => ((sbyte[])Hide<object>(new byte[] { 200 }))[0]);

        var grid = new int[2, 3] { { 1, 2, 3 }, { 4, 5, 6 } };
        Show("grid", () => (grid.Rank, grid.Length, grid.GetLength(1), grid[1, 0], grid[Hide(1), Hide(2)] += 10, Text(grid)));
        Show("each dimension checked", () => grid[0, Hide(3)]);
        Show("negative index", () => grid[1, Hide(-1)]);
        Show("empty dimension", () => (new string[3, 0].Length, new string[3, 0].GetUpperBound(1)));
        Show("negative dimension", () => new int[2, Hide(-1)]);
        Show("grid covariance", () => Hide<object[,]>(new string[1, 1])[0, 0] = 1);
        Show("struct cube", () => { var cube = new (byte Tag, string Name)[2, 3, 4]; cube[1, 2, 3].Name = "last"; return cube.GetValue(1, 2, 3); });

        var shifted = (int[,])Array.CreateInstance(typeof(int), [2, 3], [-1, 10]);
        for (int i = -1; i <= 0; i++)
            for (int j = 10; j <= 12; j++) shifted[i, j] = i * 100 + j;
        Show("lower bounds", () => (shifted.GetLowerBound(0), shifted.GetUpperBound(1), Text(shifted), ((int[,])shifted.Clone())[-1, 12]));
        Show("below lower bound", () => shifted[0, 9]);
        Show("far below lower bound", () => shifted[0, Hide(int.MinValue)]);

        IList<int> list = Hide<IList<int>>(new[] { 3, 1, 2 });
        Show("list", () => (list.Count, list[1] = 9, list.IndexOf(2), list.Contains(7), list.IsReadOnly, ((IList)list).IsReadOnly, Text(list)));
        Show("list index", () => list[3]);
        Show("list add", () => { list.Add(1); return 0; });
        Show("covariant list", () => (((IList<object>)strings)[0], ((IEnumerable<IComparable>)strings).Count()));
        Show("covariant list store", () => ((IList<object>)strings)[0] = 1);

        Show("copy widens", () => Copy(new short[] { -1, 2 }, new double[2]));
        Show("copy boxes", () => Copy(new[] { Level.High }, new object[1]));
        Show("copy unboxes", () => Copy(new object[] { 1, 2 }, new int[2]));
        Show("copy narrows", () => Copy(new long[1], new int[1]));
        Show("copy casts", () => Copy(new object[] { "a", 1 }, new string[2]));
        Show("copy overlaps", () => { string[] a = ["a", "b", "c", "d"]; Array.Copy(a, 0, a, 1, 3); return Text(a); });
        Show("initialisers are fresh", () => Text(Enumerable.Range(0, 3).Select(_ => ++(new long[] { 5, 6, 7, 8 })[0]).ToArray()));
    }
}
