// ControlledExecution.Run aborts its action wherever that is, but lets handlers and static constructors finish.
// also: stress
// also: run-time
#pragma warning disable SYSLIB0046
using System;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Threading;

static class Program
{
    static CancellationTokenSource source;
    static long count;

    static void Say(object text) => Console.WriteLine($"  {text}");

    static void Run(string name, Action action, bool isCancelled = false)
    {
        Console.WriteLine(name);
        source = new CancellationTokenSource();
        if (isCancelled) source.Cancel();
        try
        {
            ControlledExecution.Run(action, source.Token);
            Say("returned");
        }
        catch (Exception failure)
        {
            Say($"{failure.GetType().Name} {(failure as OperationCanceledException)?.CancellationToken == source.Token}");
        }
        Thread.Sleep(1);
        Say(Thread.CurrentThread.ThreadState);
    }

    /// <summary>Not by a timer, whose lock an abort could leave taken.</summary>
    static void CancelSoon() => new Thread(own => { Thread.Sleep(100); ((CancellationTokenSource)own).Cancel(); }).Start(source);

    /// <summary>dotnet lets each wait finish first, so they are short.</summary>
    static void Doze()
    {
        CancelSoon();
        while (true) Thread.Sleep(20);
    }

    /// <summary>Runs and sleeps for some time after the request has come.</summary>
    static void Linger()
    {
        CancelSoon();
        while ((Thread.CurrentThread.ThreadState & ThreadState.AbortRequested) == 0) Thread.Sleep(1);
        for (int i = 0; i < 20; i++) Thread.Sleep(2);
        Say("lingered");
    }

    static void ThrowFromFinally()
    {
        try { count++; }
        finally { throw new FormatException(); }
    }

    static class Slow
    {
        static Slow() => Linger();
        public static void Use() { }
    }

    [DllImport("libc")] static extern int usleep(int microseconds);

    static void Main()
    {
        Run("not cancelled", () => Say("ran"));
        Run("already cancelled", () => Say("ran"), isCancelled: true);
        Run("null", null);
        Run("throwing", () => throw new FormatException());
        Run("nested", () => ControlledExecution.Run(() => Say("ran"), default));
        Run("by itself", () => { source.Cancel(); Say("went on"); });

        Run("sleep", Doze);
        Run("event", () => { CancelSoon(); for (var never = new ManualResetEvent(false); ;) never.WaitOne(20); });
        Run("native", () => { CancelSoon(); while (true) usleep(20_000); });
        object gate = new();
        Run("monitor", () => { CancelSoon(); lock (gate) while (true) Monitor.Wait(gate, 20); });
        Say(Monitor.IsEntered(gate));

        Run("finally", () => { try { Doze(); } finally { Thread.Sleep(20); Say("finally"); } });
        Run("catch", () =>
        {
            try
            {
                try { Doze(); }
                catch (Exception abort) { Thread.Sleep(20); Say($"{abort.GetType()} {abort.Message} {Thread.CurrentThread.ThreadState}"); }
                Say("went on");
            }
            catch (ThreadAbortException) { Say("again"); }
            Say("went on");
        });
        Run("replaced", () => { try { Doze(); } catch (ThreadAbortException) { throw new FormatException(); } });
        Run("within a catch", () => { try { throw new FormatException(); } catch (FormatException) { Linger(); } Say("went on"); });
        Run("within a finally", () => { try { count++; } finally { Linger(); } while (true) Thread.Sleep(20); });
        Run("within a static constructor", () => { Slow.Use(); while (true) Thread.Sleep(20); });
        Run("after a finally has thrown", () => { try { ThrowFromFinally(); } catch (FormatException) { } Doze(); });
        // dotnet can abort running code only once in a thread.
        Run("loop", () => { CancelSoon(); while (true) count++; });
    }
}
