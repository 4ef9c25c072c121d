// What a closed program knows of its frames: their number, names and IL offsets, which a debug build has more of.
// build: debug
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

static class Program
{
    static int Offset() => new StackFrame(1).GetILOffset();
    static int Same(int value) => value;
    static string Name(StackFrame frame) => frame.ToString().Split(" at offset ")[0];
    static string Generic<TKey, TValue>() => Name(new StackFrame());
    static string WithoutFiles(string trace) => string.Join(" |", Array.ConvertAll(trace.Split('\n'), line => line.Split(" in ")[0]));

    [StackTraceHidden] static int HiddenDepth() => new StackTrace().FrameCount;
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static string InlinedText() => new StackTrace().ToString();

    [StackTraceHidden]
    static string Catches()
    {
        try { throw new InvalidOperationException(); }
        catch (Exception e) { return e.StackTrace; }
    }

    static void Main()
    {
        Console.WriteLine(Offset());
        Console.WriteLine(Same(1) + Same(2) * Offset());
        Console.WriteLine(new int[] { Offset(), Offset() }[1]);
        for (int i = 0; i < 2; i++)
            Console.WriteLine(i == 0 ? Offset() : -Offset());
        Console.WriteLine($"{Name(new StackFrame())} {Generic<int, string>()} {new StackFrame(100)}");
        Console.WriteLine($"{HiddenDepth()} {new StackFrame().HasILOffset()} {new StackFrame(100).GetILOffset()}");
        Console.WriteLine($"{new StackFrame(int.MinValue).GetILOffset()} {Name(new StackFrame(-1))}");
        Console.WriteLine(WithoutFiles(InlinedText()));
        Console.WriteLine(WithoutFiles(Catches()));
        Console.WriteLine(WithoutFiles(new StackTrace(new StackFrame()).ToString()));
        Console.WriteLine(WithoutFiles(Environment.StackTrace));
        Console.WriteLine(WithoutFiles(ExceptionDispatchInfo.SetCurrentStackTrace(new Exception()).StackTrace));
    }
}
