// A static readonly field that other code writes to is no constant.
using System;
using System.Runtime.CompilerServices;

Unsafe.AsRef(in Limits.Size) = 20;
Unsafe.AsRef(in Limits.Name) = "second";
Unsafe.AsRef(in Timed.Early) = 2;
Holder<long>.Set(7);
Report();

[MethodImpl(MethodImplOptions.NoInlining)]
static void Report() => Console.WriteLine($"{Limits.Size} {Limits.Name} {Derived.Twice} {Timed.Early} {Timed.Start > 0} {Holder<long>.Items.Length}");

static class Limits
{
    public static readonly int Size = 10;
    public static readonly string Name = "first";
}

static class Derived
{
    public static readonly int Twice;
    static Derived() => Twice = 2 * Limits.Size;
}

static class Timed
{
    public static readonly int Early = 1;
    public static readonly long Start = Environment.TickCount64;
}

static class Holder<T>
{
    public static readonly T[] Items = new T[1];
    public static void Set(int count) => Unsafe.AsRef(in Items) = new T[count];
}
