// The waits that go through a SynchronizationContext which asks for them, and what it may do meanwhile.
using System;
using System.Threading;
using System.Threading.Tasks;

sealed class Watcher : SynchronizationContext
{
    public int Calls;
    public Action Meanwhile;
    public int? Verdict;

    public Watcher() => SetWaitNotificationRequired();

    public override int Wait(IntPtr[] handles, bool all, int timeout)
    {
        Calls++;
        Interlocked.Exchange(ref Meanwhile, null)?.Invoke();
        return Verdict ?? base.Wait(handles, all, timeout);
    }
}

static class Program
{
    static readonly Watcher context = new();

    static void Report(string label, Func<bool> wait, Action meanwhile = null)
    {
        (context.Calls, context.Meanwhile) = (0, meanwhile);
        bool result = wait(), wasTold = context.Calls > 0;
        Console.WriteLine($"{label}: {result}, told: {wasTold}");
    }

    static void Main()
    {
        object held = new(), gate = new();
        ManualResetEvent started = new(false), stop = new(false);
        var holder = new Thread(() => { lock (held) { started.Set(); stop.WaitOne(); } });
        holder.Start();
        started.WaitOne();
        SynchronizationContext.SetSynchronizationContext(context);

        Report("free lock", () => { lock (gate) return true; });
        Report("no time to enter", () => Monitor.TryEnter(held));
        Report("enter", () => Monitor.TryEnter(held, 100));
        Report("join", () => holder.Join(10));
        Report("wait", () => { lock (gate) return Monitor.Wait(gate, 10); });
        Report("sleep", () => { Thread.Sleep(1); return true; });
        Report("pulsed", () => { lock (gate) lock (gate) return Monitor.Wait(gate) && Monitor.IsEntered(gate); },
            () => { lock (gate) Monitor.Pulse(gate); });
        Report("nested", () => { lock (gate) return Monitor.Wait(gate); },
            () => { lock (gate) { Monitor.Wait(gate, 10); Monitor.PulseAll(gate); } });
        var source = new TaskCompletionSource();
        Report("task", () => source.Task.Wait(-1), source.SetResult);
        var slim = new SemaphoreSlim(0);
        Report("semaphore", () => slim.Wait(-1), () => slim.Release());
        Report("finalizers", () => { GC.WaitForPendingFinalizers(); return true; });

        foreach (int verdict in new[] { 0, WaitHandle.WaitTimeout })
        {
            context.Verdict = verdict;
            Report("decided wait", () => { lock (gate) return Monitor.Wait(gate); });
            Report("decided join", () => holder.Join(-1));
        }
        context.Verdict = null;

        Report("lock", () => { lock (held) return true; }, () => stop.Set());
        holder.Join();
        Report("ended", () => holder.Join(10));
    }
}
