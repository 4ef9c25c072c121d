// Faults raised by instructions, in program order even when the result is unused, then an unhandled exception.
// also: stress
// also: run-time
using System;
using System.Runtime.CompilerServices;
using System.Threading;

[InlineArray(100_000)] struct Wide { long first; }
struct Far { public Wide Gap; public int Tail; }
interface IShape { int Sides(); }
enum Colour { Red, Green }

class Node : IShape
{
    public int Value;
    public Far Far;
    public int Constant() => 1;
    public virtual int Sides() => 3;
}

static class Program
{
    static int progress;

    [MethodImpl(MethodImplOptions.NoInlining)] static T Hide<T>(T value) => value;
    static int Step() => ++progress;
    static void Ignore<T>(T value) { }
    static void IgnoreRef(ref int value) { }

    static void Case(string label, Action work)
    {
        progress = 0;
        string outcome = "no fault";
        try { work(); }
        catch (Exception e) { outcome = e.GetType().Name; }
        Console.WriteLine($"{label}: {outcome} after {progress}");
    }

    static void Main()
    {
        Case("constant null field", () => { Node n = null; Step(); Ignore(n.Value); Step(); });
        Case("constant null call", () => { Node n = null; n.Constant(); });
        Case("null field", () => { progress = 1; Ignore(Hide<Node>(null).Value); progress = 2; });
        Case("null store after its value", () => Hide<Node>(null).Value = Step());
        Case("null far field", () => Ignore(Hide<Node>(null).Far.Tail));
        Case("null field address", () => IgnoreRef(ref Hide<Node>(null).Value));
        Case("null direct call", () => Hide<Node>(null).Constant());
        Case("null virtual call", () => Hide<Node>(null).Sides());
        Case("null interface call", () => Hide<IShape>(null).Sides());
        Case("null delegate after its argument", () => Hide<Action<int>>(null)(Step()));
        Case("null method group", () => Ignore<Func<int>>(Hide<Node>(null).Sides));
        Case("null length", () => Ignore(Hide<int[]>(null).Length));
        Case("null string length", () => Ignore(Hide<string>(null).Length));
        Case("null type", () => Hide<object>(null).GetType());
        Case("null unbox", () => Ignore((int)Hide<object>(null)));
        Case("null ref", () => progress = Unsafe.NullRef<int>());
        Case("null interlocked", () => Interlocked.Increment(ref Unsafe.NullRef<int>()));
        Case("null lock", () => { lock (Hide<object>(null)) Step(); });

        Case("constant index", () => Ignore((new int[3])[3]));
        Case("negative index", () => Ignore(Hide(new int[3])[Hide(-1)]));
        Case("long index", () => Ignore(Hide(new int[3])[Hide(1L << 32)]));
        Case("store after its value", () => Hide(new int[3])[3] = Step());
        Case("compound before its value", () => Hide(new int[3])[3] += Step());
        Case("element address", () => IgnoreRef(ref Hide(new int[0])[0]));
        Case("string index", () => Ignore("abc"[Hide(3)]));
        Case("span index", () => Ignore(new int[8].AsSpan(2, 2)[Hide(2)]));
        Case("span slice", () => new int[8].AsSpan().Slice(Hide(1), int.MaxValue));
        Case("negative length", () => Ignore(new int[Hide(-1)]));

        Case("cast", () => Ignore((string)Hide(new object())));
        Case("constant cast", () => Hide((IShape)new object()));
        Case("cast of null", () => Ignore((string)Hide<object>(null)));
        Case("unbox wider", () => Ignore((long)Hide<object>(1)));
        Case("unbox unsigned", () => Ignore((uint)(object)1));
        Case("unbox enum as int", () => progress = (int)Hide<object>(Colour.Green));
        Case("empty nullable", () => Ignore(Hide<int?>(null).Value));
        Case("overflow", () => { progress = int.MaxValue - 2; while (true) checked { progress++; } });
        Case("division before bounds", () => Ignore(1 / Hide(0) + Hide(new int[0])[0]));
        Case("bounds before division", () => Ignore(Hide(new int[0])[0] + 1 / Hide(0)));
        Case("guarded division stays guarded", () =>
        {
            int zero = Hide(0);
            for (int i = 0; i < 100; i++) progress += zero != 0 ? 100 / zero : 1;
        });

        AppDomain.CurrentDomain.UnhandledException += (_, e) =>
            Console.WriteLine($"unhandled: {((Exception)e.ExceptionObject).Message} {e.IsTerminating}");
        Environment.ExitCode = 3;
        throw new InvalidOperationException("the end");
    }
}
