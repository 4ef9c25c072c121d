// A method that runs once keeps its variables until it returns, and a pinned object lives through its block.
// also: stress
// also: run-time
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Resource
{
    public static int Made, LatestFinalized;
    readonly int number = ++Made;
    ~Resource() => LatestFinalized = Math.Max(LatestFinalized, number);
    public void Start() { }
}

class Server
{
    readonly Resource resource = Program.Open();
    public void Run() => Program.Report("a field of this");
}

class Plain { public int Value; }
class Link { public Link Next; public readonly byte[] Payload = new byte[1000]; }

static unsafe class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static readonly nint* device = (nint*)NativeMemory.AllocZeroed(8);
    static WeakReference watched;

    [MethodImpl(Opaque)] public static Resource Open() => new();
    [MethodImpl(Opaque)] static void Open(out Resource resource) => resource = new();
    [MethodImpl(Opaque)] static (Resource, int) OpenPair() => (new(), 1);
    [MethodImpl(Opaque)] static T Watch<T>(T subject) { watched = new(subject); return subject; }

    // Overwrites the registers and the dead part of the stack, which would otherwise keep objects alive by luck.
    [MethodImpl(Opaque)] static long Scrub(int depth, long a, long b, long c) => depth == 0 ? a : Scrub(depth - 1, b + 1, c ^ a, a) * a + b * c;

    [MethodImpl(Opaque)]
    static void Collect()
    {
        Scrub(200, 1, 2, 3);
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    [MethodImpl(Opaque)]
    public static void Report(string name)
    {
        Collect();
        Console.WriteLine($"{name}: {(Resource.LatestFinalized == Resource.Made ? "gone" : "alive")}");
    }

    static void NewObject() { new Resource(); Report("an object that is only made"); }
    static void Duplicated() { Resource r = Open(); r.Start(); r.Start(); Report("a result that is used twice"); }
    static void Local() { Resource r = Open(); if (device != null) r.Start(); Report("a local"); }
    static void Argument(Resource unused) => Report("an argument");
    static void Output() { Open(out Resource r); Report("an out argument"); }
    static void InStruct() { var pair = OpenPair(); if (device != null) Scrub(pair.Item2, 0, 0, pair.Item2); Report("a struct"); }
    static void Endless() { Resource r = Open(); if (device != null) r.Start(); for (;;) { Report("before an endless loop"); Leave(); } }
    static void NoReturn() { new Resource(); Wrapper(); }
    [MethodImpl(Opaque)] static void Wrapper() { Report("before a call that only throws"); throw new OperationCanceledException(); }
    static void Weak() { Watch(new Plain()); Collect(); Console.WriteLine("the target of a weak reference: " + watched.IsAlive); }
    [MethodImpl(Opaque)] static void Leave() { if (device != null) throw new OperationCanceledException(); }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static void Pinned()
    {
        fixed (byte* buffer = Watch(new byte[4000]))
        {
            *device = ~(nint)buffer;
            for (;;) { Collect(); Console.WriteLine("pinned until a throw: " + watched.IsAlive); Leave(); }
        }
    }

    [MethodImpl(Opaque)] static Plain MakeWatched() => Watch(new Plain());
    static int Brief() { Plain plain = MakeWatched(); Scrub(plain.Value, 0, 0, 0); return plain.Value; }

    static void AfterAReturn()
    {
        Brief();
        Collect();
        Console.WriteLine("a local of a method that has returned: " + watched.IsAlive);
    }

    // At -O0, a first link made in the loop's own method would stay in a spill slot.
    static Link FirstLink() => new();

    static void Chain()
    {
        var last = FirstLink();
        for (int i = 0; i < 200_000; i++)
            last = last.Next = new Link();
        Console.WriteLine("links behind a loop are freed: " + (GC.GetTotalMemory(true) < 50_000_000) + last.Payload.Length);
    }

    static void Main()
    {
        Action[] cases =
        [
            NewObject, Duplicated, Local, () => Argument(Open()), Output, InStruct, () => new Server().Run(), Endless,
            NoReturn, Weak, Pinned, AfterAReturn, Chain,
        ];
        foreach (Action run in cases)
            try { run(); } catch (OperationCanceledException) { }
    }
}
