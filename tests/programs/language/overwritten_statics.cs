// A static readonly field that other code writes to is no constant.
using System;
using System.Runtime.CompilerServices;

Unsafe.AsRef(in Limits.Size) = 20;
Unsafe.AsRef(in Limits.Name) = "second";
Unsafe.AsRef(in Timed.Early) = 2;
Holder<long>.Set(7);
unsafe { fixed (int* place = &Pinned.Pair.Item2) *place = 9; }
Poke.Set(in Lent.Value, "after");
Poke.Secret(null) = 5;
Poke.Renamed(null) = 6;
Report();

[MethodImpl(MethodImplOptions.NoInlining)]
static void Report() => Console.WriteLine($"{Limits.Size} {Limits.Name} {Derived.Twice} {Timed.Early} {Timed.Start > 0} {Holder<long>.Items.Length} "
    + $"{Pinned.Pair.Item2} {Lent.Value} {Hidden.Read()} {HiddenToo.Read()}");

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

static class Pinned
{
    public static readonly (int, int) Pair = (1, 2);
}

static class Lent
{
    public static readonly string Value = "before";
}

class Hidden
{
    static readonly int Secret = 1;
    public static int Read() => Secret;
}

class HiddenToo
{
    static readonly int s_count = 1;
    public static int Read() => s_count;
}

static class Poke
{
    public static void Set<T>(in T field, T value) => Unsafe.AsRef(in field) = value;

    [UnsafeAccessor(UnsafeAccessorKind.StaticField)]
    public static extern ref int Secret(Hidden owner);

    [UnsafeAccessor(UnsafeAccessorKind.StaticField, Name = "s_count")]
    public static extern ref int Renamed(HiddenToo owner);
}
