// The frames of a trace after throw, rethrow and dispatch, and what a filter sees. Files and lines are left out.
// also: run-time
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static int calls;

    static bool Show(string label, string trace)
    {
        Console.WriteLine($"{label}:");
        foreach (string line in trace.TrimEnd().Split('\n'))
            Console.WriteLine(line.Contains(") in ") ? line[..(line.IndexOf(") in ") + 1)] : line);
        return true;
    }

    [MethodImpl(Opaque)] static void Thrower() => throw new InvalidOperationException();
    [MethodImpl(Opaque)] static void Rethrows() { try { Thrower(); } catch { calls++; throw; } }
    [MethodImpl(Opaque)] static void Resets() { try { Thrower(); } catch (Exception e) { throw e; } }
    [MethodImpl(Opaque)] static void Recurse(int depth) { if (depth == 0) Thrower(); else Recurse(depth - 1); calls++; }
    // Small enough to be inlined into itself.
    static int Unrolled(int depth) { if (depth == 0) Thrower(); return Unrolled(depth - 1) * 3 + depth; }

    [MethodImpl(Opaque)]
    static ExceptionDispatchInfo Capture()
    {
        try { Rethrows(); return null; }
        catch (Exception e) { return ExceptionDispatchInfo.Capture(e); }
    }

    [MethodImpl(Opaque)]
    static void Main()
    {
        try { Rethrows(); } catch (Exception e) { Show("rethrown", e.StackTrace); }
        try { Resets(); } catch (Exception e) { Show("thrown again", e.StackTrace); }
        try { Thrower(); } catch (Exception e) when (Show("in a filter", e.StackTrace)) { }
        try { Recurse(200); } catch (Exception e) { Console.WriteLine($"deep: {e.StackTrace.Split('\n').Length}"); }
        try { Unrolled(calls % 2 + 5); } catch (Exception e) { Show("unrolled", e.StackTrace); }

        ExceptionDispatchInfo captured = Capture();
        for (int i = 0; i < 2; i++)
            try { captured.Throw(); } catch (Exception e) { Show("dispatched", e.StackTrace); }

        Show("current", new StackTrace().ToString());
        Console.WriteLine($"never thrown: {new Exception().StackTrace == null}");

        int seen = 0;
        AppDomain.CurrentDomain.FirstChanceException += (_, _) => seen++;
        try { Rethrows(); } catch { Console.WriteLine($"first chances: {seen}"); }
    }
}
