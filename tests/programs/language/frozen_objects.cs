// What a static constructor made at compile time can be dropped, changed and overwritten like anything else.
// also: stress
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

class Box { public object Held; public Box Inner; public int[] Numbers = [1, 2, 3]; }

static class Statics
{
    public static readonly ConcurrentQueue<byte[]> Queue = new();
    public static readonly List<object> List = new(4) { "first" };
    public static readonly Box Outer = new() { Inner = new() { Inner = new() } };
    public static Box Replaceable = new();
}

class Options
{
    public static readonly Options Current = new();
    public readonly int Kilobytes = 8;
}

static class Limits
{
    public static readonly int Bytes;
    static Limits() => Bytes = Options.Current.Kilobytes * 1024;
}

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "Kilobytes")] static extern ref int KilobytesOf(Options options);

    [MethodImpl(Opaque)]
    static WeakReference Give(Action<object> keep)
    {
        var gift = new string('x', 3);
        keep(gift);
        return new WeakReference(gift);
    }

    [MethodImpl(Opaque)] static WeakReference Watch(Func<object> find) => new(find());
    [MethodImpl(Opaque)] static void Run(Action action) => action();

    [MethodImpl(Opaque)]
    static void Show(string name, WeakReference weak)
    {
        GC.Collect();
        Console.WriteLine($"{name}: {weak.IsAlive}");
    }

    static void Dropping()
    {
        WeakReference inBuffer = Give(Statics.List.Add);
        Show("in a list", inBuffer);
        Run(() => { Statics.List.AddRange(new object[100]); Statics.List.Clear(); });
        Show("in its first buffer, once it has grown", inBuffer);

        WeakReference deep = Give(gift => Statics.Outer.Inner.Inner.Held = gift);
        GC.Collect(0);
        Show("deep inside", deep);
        Run(() => Statics.Outer.Inner = null);
        Show("cut off", deep);

        WeakReference itself = Watch(() => Statics.Replaceable);
        Show("in a static", itself);
        Run(() => Statics.Replaceable = null);
        Show("replaced", itself);
    }

    static void OnlyByref()
    {
        Statics.Replaceable = Statics.Outer;
        ref object held = ref Detach();
        held = new string('y', 4);
        GC.Collect();
        for (int i = 0; i < 100_000; i++)
            Statics.Outer.Held = new string('z', 4);
        Console.WriteLine("through a byref alone: " + held);
    }

    [MethodImpl(Opaque)]
    static ref object Detach()
    {
        ref object held = ref Spare.Box.Held;
        Spare.Box = null;
        return ref held;
    }

    static class Spare { public static Box Box = new(); }

    static void Queueing()
    {
        for (int i = 1; i <= 100_000; i++)
        {
            Statics.Queue.Enqueue(new byte[1000]);
            while (Statics.Queue.Count > 100)
                Statics.Queue.TryDequeue(out _);
            if (i % 100 == 0 || i == 10)
                Statics.Queue.ToArray();
        }
        Console.WriteLine("a queue forgets its old segments: " + (GC.GetTotalMemory(true) < 20_000_000));
    }

    [MethodImpl(Opaque)] static string Secret() => "changeme";
    static char First(string text) => text[0];

    static unsafe void Wiping()
    {
        string secret = "changeme";
        Console.WriteLine(Secret());
        fixed (char* characters = secret)
            new Span<char>(characters, secret.Length).Fill('*');
        Console.WriteLine($"{secret} {Secret()} {First(secret)} {secret.Length}");
    }

    static void Main()
    {
        Dropping();
        OnlyByref();
        Queueing();
        KilobytesOf(Options.Current) = 64;
        Console.WriteLine("a readonly field that was set: " + Limits.Bytes);
        Wiping();
    }
}
