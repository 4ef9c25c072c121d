// Wait handles, interrupts, thread states, and static constructors that form a cycle across threads.
using System;
using System.Threading;

class Left { public static int Value = 1; static Left() { Program.Meet.SignalAndWait(); Value += Math.Min(Right.Value, 0) + 1; } }
class Right { public static int Value = 1; static Right() { Program.Meet.SignalAndWait(); Value += Math.Min(Left.Value, 0) + 1; } }

static class Program
{
    public static readonly Barrier Meet = new(2);

    static void Show(string label, Func<object> work)
    {
        try { Console.WriteLine($"{label}: {work()}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name}: {e.Message}"); }
    }

    static Thread Start(ThreadStart work) { var thread = new Thread(work); thread.Start(); return thread; }

    static void Interrupted(string label, Action wait)
    {
        Thread thread = Start(() => Show(label, () => { wait(); return "returned"; }));
        while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0) Thread.Yield();
        thread.Interrupt();
        thread.Join();
    }

    static void Main()
    {
        using var automatic = new AutoResetEvent(true);
        using var semaphore = new Semaphore(0, 2);
        Show("all, one missing", () => WaitHandle.WaitAll([automatic, semaphore], 1));
        Show("release", () => semaphore.Release(2));
        Show("too many", () => semaphore.Release());
        Show("all", () => WaitHandle.WaitAll([automatic, semaphore], 0));
        Show("any", () => (WaitHandle.WaitAny([automatic, semaphore], 0), WaitHandle.WaitAny([automatic, semaphore], 0)));
        Show("duplicates", () => WaitHandle.WaitAll([automatic, automatic], 0));
        Show("signal and wait", () => WaitHandle.SignalAndWait(automatic, automatic, 0, false));

        using var mutex = new Mutex();
        Show("not owned", () => { mutex.ReleaseMutex(); return "released"; });
        Start(() => mutex.WaitOne()).Join();
        Show("abandoned", () => mutex.WaitOne());

        object gate = new();
        Interrupted("sleep", () => Thread.Sleep(Timeout.Infinite));
        Interrupted("event", () => automatic.WaitOne());
        Interrupted("monitor wait", () => { lock (gate) Monitor.Wait(gate); });
        lock (gate) Interrupted("monitor enter", () => Monitor.Enter(gate));

        var idle = new Thread(() => { });
        Show("unstarted", () => idle.ThreadState);
        Show("join unstarted", () => idle.Join(0));
        idle.Start();
        Show("joined", () => (idle.Join(Timeout.Infinite), idle.ThreadState, idle.IsAlive));
        Show("restart", () => { idle.Start(); return "started"; });

        Thread other = Start(() => Volatile.Read(ref Left.Value));
        Volatile.Read(ref Right.Value);
        other.Join();
        Show("constructor cycle", () => (Left.Value, Right.Value));

        AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exit");
        Start(() => { Thread.Sleep(20); Console.WriteLine("foreground"); });
    }
}
