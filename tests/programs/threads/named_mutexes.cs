// Named mutexes within one process: names, scopes, ownership and abandonment.
using System;
using System.Threading;

static class Program
{
    static readonly string name = "cilc-test-" + Guid.NewGuid();

    static void Try(string label, Func<object> action)
    {
        try { Console.WriteLine($"{label}: {action()}"); }
        catch (Exception e) { Console.WriteLine($"{label}: {e.GetType().Name} {e.HResult:X} {e.Message}"); }
    }

    static void OnThread(Action action)
    {
        var thread = new Thread(() => action());
        thread.Start();
        thread.Join();
    }

    static bool Exists(string name, NamedWaitHandleOptions options = default)
    {
        bool exists = Mutex.TryOpenExisting(name, options, out Mutex found);
        found?.Dispose();
        return exists;
    }

    static void Names()
    {
        var session = new NamedWaitHandleOptions { CurrentUserOnly = false, CurrentSessionOnly = true };
        var everyone = new NamedWaitHandleOptions { CurrentUserOnly = false, CurrentSessionOnly = false };
        var user = new NamedWaitHandleOptions { CurrentUserOnly = true, CurrentSessionOnly = false };
        foreach (var make in new Func<Mutex>[] { () => new(false, name), () => new(false, @"Local\" + name), () => new(false, @"Global\" + name), () => new(name, user), () => new(name, default) })
        {
            using (make())
                Try("scopes", () => $"{Exists(name, session)} {Exists(name, everyone)} {Exists(name, user)} {Exists(name)}");
        }
        Try("closed", () => Mutex.OpenExisting(name));
        foreach (string odd in new[] { "a/b", @"a\b", @"Global\", new string('x', 256), new string('é', 128) })
        {
            Try("create", () => new Mutex(false, odd));
            Try("open", () => Mutex.OpenExisting(odd));
        }
    }

    static void Ownership()
    {
        using var first = new Mutex(true, name, out bool isFirstNew);
        using var second = new Mutex(true, name, out bool isSecondNew);
        using var set = new ManualResetEvent(true);
        Try("created", () => $"{isFirstNew} {isSecondNew}");
        Try("again", () => second.WaitOne(0));
        first.ReleaseMutex();
        OnThread(() => Try("held", () => $"{second.WaitOne(0)} {second.WaitOne(20)}"));
        OnThread(() => Try("not the owner", () => WaitHandle.SignalAndWait(second, set)));
        Try("with another", () => WaitHandle.WaitAny([set, first]));

        var waiter = new Thread(() => Try("handed over", () => second.WaitOne()));
        waiter.Start();
        while (waiter.ThreadState != ThreadState.WaitSleepJoin)
            Thread.Sleep(1);
        GC.Collect();
        second.ReleaseMutex();
        waiter.Join();
        Try("abandoned", () => first.WaitOne(0));
        first.ReleaseMutex();
        Try("released twice", () => { first.ReleaseMutex(); return null; });
        Try("mended", () => WaitHandle.WaitAny([first], 0));
    }

    static void ClosedWhileOwned()
    {
        using var step = new Barrier(2);
        var mutex = new Mutex(false, name);
        var owner = new Thread(() => { mutex.WaitOne(); step.SignalAndWait(); step.SignalAndWait(); });
        owner.Start();
        step.SignalAndWait();
        mutex.Dispose();
        using var again = new Mutex(false, name, out bool isNew);
        Try("outlives its handles", () => $"{isNew} {again.WaitOne(0)}");
        step.SignalAndWait();
        Try("until its owner ends", () => again.WaitOne());
    }

    static void Main()
    {
        Names();
        Ownership();
        ClosedWhileOwned();
    }
}
