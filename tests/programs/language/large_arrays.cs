// An array of several dimensions with more than 2^31 elements. Only the memory of its clone is all touched.
using System;

static class Program
{
    static int side = 46_400;

    static void Try(string label, Func<object> action)
    {
        try { Console.WriteLine($"{label}: {action()}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}"); }
    }

    static void Main()
    {
        var grid = new byte[side, side];
        int last = side - 1;
        (grid[0, 1], grid[last, last]) = (1, 3);
        grid.SetValue((byte)2, last, 0);
        GC.Collect();
        Try("elements", () => $"{grid[0, 1]} {grid[last, 0]} {grid.GetValue(last, last)}");
        Try("lengths", () => $"{grid.LongLength} {grid.GetLength(1)} {grid.GetUpperBound(0)}");
        Try("length", () => grid.Length);
        Try("bytes", () => Buffer.ByteLength(grid));
        Try("outside", () => grid[side, 0]);
        Try("counted", () => GC.GetTotalMemory(false) >= grid.LongLength);
        Try("enumerated", () =>
        {
            var elements = grid.GetEnumerator();
            return $"{elements.MoveNext()} {elements.MoveNext()} {elements.Current}";
        });
        Try("copied", () =>
        {
            Array.Copy(grid, 0, grid, int.MaxValue - 1, 2);
            return grid[int.MaxValue / side, int.MaxValue % side];
        });
        var clone = (byte[,])grid.Clone();
        Try("cloned", () => clone[last, last]);
        Array.Clear(clone);
        Try("cleared", () => clone[0, 1] + clone[last, last]);
        Try("past 2^32", () => new byte[side * 2, side * 2]);
        Try("one long dimension", () => new byte[1, int.MaxValue - side / side + 1]);
    }
}
