// Only reflection leads to ControlledExecution.Run, by a name that no literal has, so the build adds no polls.
// also: run-time
using System;
using System.Linq.Expressions;
using System.Reflection;
using System.Threading;

static class Program
{
    static readonly MethodInfo run = Type.GetType("System.Runtime.Controlled" + "Execution".Trim()).GetMethod("Run");
    static CancellationTokenSource source;
    static long count;

    static void Say(object text) => Console.WriteLine($"  {text}");

    /// <summary>dotnet can abort running code only once in a thread.</summary>
    static void Run(string name, Action action)
    {
        Console.WriteLine(name);
        source = new CancellationTokenSource();
        var thread = new Thread(() =>
        {
            try { run.Invoke(null, [action, source.Token]); Say("returned"); }
            catch (TargetInvocationException failure) { Say(failure.InnerException.GetType().Name); }
        });
        thread.Start();
        thread.Join();
    }

    static void CancelSoon() => new Thread(own => { Thread.Sleep(100); ((CancellationTokenSource)own).Cancel(); }).Start(source);

    static void Doze()
    {
        while (true) Thread.Sleep(20);
    }

    /// <summary>Goes on for some time after the request has come.</summary>
    static void Linger(Action step)
    {
        CancelSoon();
        while ((Thread.CurrentThread.ThreadState & ThreadState.AbortRequested) == 0) Thread.Sleep(1);
        for (int i = 0; i < 20; i++) step();
        Say("lingered");
    }

    /// <summary>A generated loop, which ends after so many rounds unless that number is negative.</summary>
    static Action Loop(long rounds)
    {
        var (left, end) = (Expression.Variable(typeof(long)), Expression.Label());
        var test = Expression.IfThen(Expression.Equal(Expression.PostDecrementAssign(left), Expression.Constant(0L)), Expression.Break(end));
        var body = Expression.Block([left], Expression.Assign(left, Expression.Constant(rounds)), Expression.Loop(test, end));
        return Expression.Lambda<Action>(Expression.TryFinally(body, Expression.Empty())).Compile();
    }

    static class Slow
    {
        static Slow() => Linger(() => Thread.Sleep(2));
        public static void Use() { }
    }

    static void Main()
    {
        Run("sleep", () => { CancelSoon(); try { Doze(); } finally { Thread.Sleep(20); Say("finally"); } });
        Run("catch", () =>
        {
            CancelSoon();
            try
            {
                try { Doze(); }
                catch (Exception abort) { Thread.Sleep(20); Say(abort.GetType()); }
                Say("went on");
            }
            catch (ThreadAbortException) { Say("again"); }
            Say("went on");
        });
        Run("waits within a finally", () => { try { count++; } finally { Linger(() => Thread.Sleep(2)); } Doze(); });
        Run("polls within a finally", () => { try { count++; } finally { Linger(Loop(100_000)); } Doze(); });
        Run("a catch within a finally", () =>
        {
            try { count++; }
            finally { Linger(() => { try { throw new FormatException(); } catch (FormatException) { count++; } }); }
            Doze();
        });
        Run("within a static constructor", () => { Slow.Use(); Doze(); });
        Run("generated loop", () => { Action endless = Loop(-1); Loop(0)(); CancelSoon(); try { endless(); } finally { Say("finally"); } });
    }
}
