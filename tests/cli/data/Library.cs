using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

enum Unit : byte { Metre, Foot }

record struct Point(double X, float Y);

unsafe struct Route
{
    public Point Start;
    public Unit Unit;
    public fixed int Stops[3];
    public Route* Next;
    public delegate* unmanaged<Point, int> Visit;
}

[StructLayout(LayoutKind.Sequential, Pack = 1)]
struct Packed
{
    public byte Tag;
    public long Value;
}

static unsafe class Library
{
    static int starts;
    [ThreadStatic] static List<int[]> kept;

    [ModuleInitializer]
    internal static void Start() => starts++;

    /// <summary>Only a thread static keeps the arrays alive, from one call to the next.</summary>
    [UnmanagedCallersOnly(EntryPoint = "keep")]
    static int Keep(int @default)
    {
        (kept ??= []).Add([@default]);
        for (int i = 0; i < 20000; i++)
            GC.KeepAlive(new int[] { -1 });
        if (@default % 10 == 0)
            GC.Collect();
        int sum = 0;
        foreach (int[] array in kept)
            sum += array[0];
        return sum * starts;
    }

    [UnmanagedCallersOnly(EntryPoint = "follow")]
    static Point Follow(Route route, Packed* packed) =>
        new(route.Visit(route.Start) + route.Stops[2], (int)route.Next->Unit + (packed == null ? 1 : 0));

    [UnmanagedCallersOnly(EntryPoint = "divide")]
    static int Divide(int a, int b)
    {
        try { return a / b; }
        catch (DivideByZeroException) { return -1; }
    }

    [UnmanagedCallersOnly]
    static void Unnamed() { }
}
