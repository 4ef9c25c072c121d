// What .NET's memory model promises threads that race: no torn or added reads, publication, and loops that see a flag.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

// The JIT's optimiser may read a flag once, as the model allows, so `dotnet` would not always stop the loops.
[assembly: Debuggable(DebuggableAttribute.DebuggingModes.Default | DebuggableAttribute.DebuggingModes.DisableOptimizations)]

sealed class Cell { public long Bits; public long[] Items = new long[4]; public Packed Union; public Sample Latest; }
struct Sample { public long A, B, C, D, E, F, G, H, I, J; }
struct Halves { public float Score; public int Index; }
[StructLayout(LayoutKind.Explicit)]
struct Packed { [FieldOffset(0)] public long Bits; [FieldOffset(0)] public float Score; [FieldOffset(4)] public int Index; }

sealed class Job { public string Status = "running"; public int Remaining = 1; }
sealed class Board { public Job Current; public readonly Job[] Slots = new Job[1]; }

sealed class Worker
{
    public static bool Halt;
    public bool Running { get; set; } = true;
    public int State;
    public readonly bool[] Flags = new bool[2];

    int Next(int x) => x * 31 + 7;
    [MethodImpl(MethodImplOptions.NoInlining)] bool IsRunning() => Running;

    public void ByProperty() { while (Running) State = Next(State); }
    public void SetFirst() { Running = true; while (Running) State = Next(State); }
    public void ByStatic() { while (!Halt) State = Next(State); }
    public void ByElement() { while (!Flags[1]) State = Next(State); }
    public void ByCall() { int state = 0; while (IsRunning()) state = Next(state); State = state; }
    public void ByCopy() { for (bool goOn = true; goOn; goOn = Running) State = Next(State); }
    public void MaySetItself() { while (Running) if ((State = Next(State) | 1) == 0) Running = false; }
    public void WithALimit() { for (long i = 0; i < long.MaxValue && Running; i++) State = Next(State); }
    public void Nested() { while (true) if (!Running && (State = Next(State)) > 0) return; }
}

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static long sharedBits;
    static Job current;

    [MethodImpl(Opaque)] static long Whole(int i) => (long)i << 32 | BitConverter.SingleToUInt32Bits(i);
    [MethodImpl(Opaque)] static bool IsWhole(long bits) => bits == Whole((int)(bits >> 32));
    static long Pack(int i) => (long)((ulong)(uint)i << 32 | BitConverter.SingleToUInt32Bits(i));
    static bool Unpack(long bits) => BitConverter.Int32BitsToSingle((int)bits) == (int)(bits >> 32);
    static bool Agree(Halves halves) => halves.Score == halves.Index;
    [MethodImpl(Opaque)] static bool Same(Sample x, Sample y) => x.A == y.A;

    static void Race(string name, Action<Cell, int> write, Func<Cell, bool> isRight)
    {
        var cell = new Cell();
        bool stop = false, wrong = false;
        sharedBits = 0;
        var writer = new Thread(() => { for (int i = 0; !Volatile.Read(ref stop); i++) write(cell, i & 1023); });
        writer.Start();
        for (var clock = Stopwatch.StartNew(); !wrong && clock.ElapsedMilliseconds < 100;)
            for (int i = 0; i < 10_000; i++)
                wrong |= !isRight(cell);
        Volatile.Write(ref stop, true);
        writer.Join();
        Console.WriteLine($"{name}: {(wrong ? "wrong" : "right")}");
    }

    static void Accesses()
    {
        Race("field written", (c, i) => c.Bits = Pack(i), c => IsWhole(Volatile.Read(ref c.Bits)));
        Race("field read", (c, i) => Volatile.Write(ref c.Bits, Whole(i)), c => Unpack(c.Bits));
        Race("element", (c, i) => c.Items[2] = Pack(i), c => Unpack(c.Items[2]));
        Race("span", (c, i) => c.Items.AsSpan()[1] = Pack(i), c => Unpack(c.Items.AsSpan()[1]));
        Race("static", (_, i) => sharedBits = Pack(i), _ => Unpack(sharedBits));
        Race("through a cast", (c, i) => c.Bits = Unsafe.BitCast<Halves, long>(new() { Score = i, Index = i }),
            c => Agree(Unsafe.BitCast<long, Halves>(c.Bits)));
        Race("union", (c, i) => c.Union = new() { Score = i, Index = i }, c => { Packed p = c.Union; return p.Score == p.Index; });
        Race("copy of a struct", (c, i) => Volatile.Write(ref c.Latest.A, i), c => { Sample s = c.Latest; return Same(s, s); });
    }

    [MethodImpl(Opaque)] static void Announce(Job job) => current = job;

    static long Finish(Job job, long steps)
    {
        long hash = 0;
        for (long i = 0; i < steps; i++)
            hash = hash * 31 ^ i;
        (job.Status, job.Remaining) = ("done", 2);
        return hash;
    }

    static void Watch(string name, Func<Board, Job> find, Func<Board, long, long> work)
    {
        var board = new Board();
        current = null;
        var watcher = new Thread(() =>
        {
            Job job;
            while ((job = find(board)) == null)
                Thread.Yield();
            Console.WriteLine($"{name}: {job.Status != null} {job.Remaining != 0}");
        });
        watcher.Start();
        GC.KeepAlive(work(board, 50_000_000));
        watcher.Join();
    }

    static void Publication()
    {
        Watch("to a static", _ => Volatile.Read(ref current), (_, steps) => Finish(current = new Job(), steps));
        Watch("to a field", b => Volatile.Read(ref b.Current), (b, steps) => Finish(b.Current = new Job(), steps));
        Watch("to an element", b => Volatile.Read(ref b.Slots[0]), (b, steps) => Finish(b.Slots[0] = new Job(), steps));
        Watch("by a callee", _ => Volatile.Read(ref current), (_, steps) => { var job = new Job(); Announce(job); return Finish(job, steps); });
    }

    static void Stop(string name, Action<Worker> loop)
    {
        var worker = new Worker();
        Worker.Halt = false;
        var thread = new Thread(() => loop(worker)) { IsBackground = true };
        thread.Start();
        Thread.Sleep(20);
        bool stopped = false;
        for (int attempt = 0; attempt < 100 && !stopped; attempt++)
        {
            (worker.Running, Worker.Halt, worker.Flags[1]) = (false, true, true);
            stopped = thread.Join(100);
        }
        Console.WriteLine($"{name}: {(stopped ? "stopped" : "still running")}");
    }

    static void Main()
    {
        Accesses();
        Publication();
        Stop("property", w => w.ByProperty());
        Stop("set just before", w => w.SetFirst());
        Stop("static", w => w.ByStatic());
        Stop("element", w => w.ByElement());
        Stop("call", w => w.ByCall());
        Stop("copy in a local", w => w.ByCopy());
        Stop("that the loop may set", w => w.MaySetItself());
        Stop("beside a counter", w => w.WithALimit());
        Stop("behind another branch", w => w.Nested());
    }
}
