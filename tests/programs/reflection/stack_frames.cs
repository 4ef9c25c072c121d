// Which methods StackTrace, StackFrame and TargetSite see, and at which IL offsets.
// also: run-time
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Threading.Tasks;

static class Program
{
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static int zero;

    static string Describe(StackTrace trace) => string.Join(" < ", trace.GetFrames()
        .Where(frame => frame.GetMethod().Module == typeof(Program).Module)
        .Select(frame => $"{frame.GetMethod()} +{frame.GetILOffset()}"));

    static void Try(string label, Action action)
    {
        try { action(); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.TargetSite.Name} of {e.Source}: {Describe(new StackTrace(e))}"); }
    }

    [MethodImpl(Opaque)] static int Same(int value) => value;
    [MethodImpl(Opaque)] static string Caller() => new StackFrame(1).GetMethod().ToString();

    // Each pair has the same text in a trace, and the same code.
    static string Save(List<int> items) => Caller() + ".";
    static string Save(List<string> items) => Caller() + ".";
    static void Load(int? key) => throw new KeyNotFoundException();
    static void Load(Guid? key) => throw new KeyNotFoundException();

    [StackTraceHidden] static void Hidden() => throw new InvalidOperationException();
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static void Inlined() { Hidden(); zero *= 2; }
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static string InlinedStack() => Describe(new StackTrace());
    [MethodImpl(Opaque)] static Assembly Calling() => Assembly.GetCallingAssembly();
    [StackTraceHidden] static Assembly HiddenCaller() { Assembly calling = Calling(); zero *= 2; return calling; }

    static void Statements(int step, string text, Node node)
    {
        zero = Same(0);
        if (step == 0)
            Hidden();
        zero = Same(text.Length) * zero;
        if (step == 1)
            Hidden();
        zero = Same(node.Value) * zero;
        zero = Same(1) / Same(zero);
    }

    sealed class Node { public int Value = 1; }

    static T Generic<T>(T value) => throw new NotSupportedException();

    static async Task Later()
    {
        await Task.Yield();
        Hidden();
    }

    static void Main()
    {
        Console.WriteLine(Save(new List<int>()));
        Console.WriteLine(Save(new List<string>()));
        Try("overload", () => Load(1));
        Try("overload", () => Load(Guid.Empty));
        Try("hidden", Inlined);
        Try("first call", () => Statements(0, "", null));
        Try("first null", () => Statements(1, null, null));
        Try("second call", () => Statements(1, "", null));
        Try("second null", () => Statements(2, "", null));
        Try("division", () => Statements(2, "", new Node()));
        Try("initialiser", () => _ = new Dictionary<int, int> { { 1, 1 }, { 1, 2 } });
        Try("generic", () => Generic("text"));
        Try("async", () => Later().GetAwaiter().GetResult());
        Try("rethrown", () => { try { Hidden(); } catch { zero *= 2; throw; } });
        Try("dispatched", () => { try { Hidden(); } catch (Exception e) { ExceptionDispatchInfo.Throw(e); } });
        Try("framework", () => _ = new List<int>()[1]);
        Try("bounds", () => _ = (new int[Same(1)])[Same(1)]);
        Try("overflow", () => _ = checked(Same(int.MaxValue) + Same(1)));

        Console.WriteLine(InlinedStack());
        Console.WriteLine(new Lazy<Assembly>(HiddenCaller).Value == typeof(Program).Assembly);
        Console.WriteLine(System.Diagnostics.Helpers.Log.Here());
        Console.WriteLine(new StackTrace(new StackFrame()).ToString().Trim());
        Console.WriteLine(new StackTrace().GetFrame(0).GetType());
    }
}

namespace System.Diagnostics.Helpers
{
    static class Log
    {
        public static string Here() => $"{new StackFrame(0).GetMethod().Name} < {new StackFrame(1).GetMethod().Name}";
    }
}
