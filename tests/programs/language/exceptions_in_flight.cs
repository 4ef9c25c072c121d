// Marshal.GetExceptionCode tells whether the thread is between a throw and the end of its handler.
// also: run-time
#pragma warning disable CS0618
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

sealed class Scope(string name) : IDisposable
{
    public void Dispose() => Program.Show(name);
}

static unsafe class Program
{
    public static bool Show(string place)
    {
        var pointers = (int**)Marshal.GetExceptionPointers();
        Console.WriteLine($"{place}: {Marshal.GetExceptionCode():X} {(pointers == null ? 0 : **pointers):X}");
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static void Fail() => throw new InvalidOperationException();

    static void Swallow() { try { Fail(); } catch { } }

    static void CatchInFinally(bool fails)
    {
        try
        {
            try { if (fails) Fail(); }
            finally { try { Fail(); } catch { } Show($"finally that caught, {fails}"); }
        }
        catch { }
    }

    static void Replace()
    {
        try { try { Fail(); } finally { throw new FormatException(); } }
        catch (FormatException) { Show("replaced"); }
    }

    static int ReturnFromCatch()
    {
        try { try { Fail(); } catch { using (new Scope("inside the handler")) return 1; } }
        finally { Show("outside the handler"); }
        return 0;
    }

    static void Main(string[] args)
    {
        using (new Scope("success")) { }
        try { using (new Scope("failure")) Fail(); }
        catch when (Show("filter"))
        {
            Swallow();
            Show("after a callee caught");
            try { Fail(); } catch { }
            Show("after an inner handler");
            var other = new Thread(() => Show("another thread"));
            other.Start();
            other.Join();
        }
        Show("afterwards");

        CatchInFinally(true);
        CatchInFinally(false);
        try { Replace(); Show("after the replacement"); } catch (InvalidOperationException) { }
        ReturnFromCatch();
        try { try { Fail(); } catch { throw; } } catch { Show("rethrown"); }
        try { (args.Length == 0 ? null : args).GetHashCode(); } catch { Show("null"); }
        try { Console.Write(1 / args.Length); } catch { Show("division"); }
        Show("at the end");
    }
}
