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

    /// <summary>The request comes during a wait, which only <paramref name="release"/> ends. <c>Cancel</c> waits for that too.</summary>
    static void Block(string name, Action wait, Action release)
    {
        bool isReleased = false, wasReleasedAtCancel = false;
        Thread waiter = Thread.CurrentThread;
        var canceller = new Thread(() =>
        {
            while ((waiter.ThreadState & ThreadState.WaitSleepJoin) == 0) Thread.Sleep(1);
            Thread.Sleep(100);
            source.Cancel();
            wasReleasedAtCancel = Volatile.Read(ref isReleased);
        });
        var releaser = new Thread(() =>
        {
            while ((waiter.ThreadState & ThreadState.AbortRequested) == 0) Thread.Sleep(1);
            Thread.Sleep(50);
            Volatile.Write(ref isReleased, true);
            release();
        });
        Run(name, () =>
        {
            canceller.Start();
            releaser.Start();
            try { wait(); Say("went on"); }
            finally { Say($"released: {Volatile.Read(ref isReleased)}"); }
        });
        canceller.Join();
        releaser.Join();
        Say($"released when Cancel returned: {wasReleasedAtCancel}");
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

        var semaphore = new Semaphore(0, 1);
        Block("whole wait", () => semaphore.WaitOne(), () => semaphore.Release());
        Say($"left over: {semaphore.WaitOne(0)}");
        Block("whole pulse", () => { lock (gate) Monitor.Wait(gate); }, () => { lock (gate) Monitor.Pulse(gate); });
        var joined = new Thread(() => semaphore.WaitOne());
        joined.Start();
        Block("whole join", joined.Join, () => semaphore.Release());
        Block("whole sleep", () => Thread.Sleep(Timeout.Infinite), Thread.CurrentThread.Interrupt);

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
