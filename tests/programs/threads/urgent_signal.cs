// A program that handles SIGURG, with which the collector stops threads, gets its own signals and none of the others.
using System;
using System.Runtime.InteropServices;
using System.Threading;

static class Program
{
    const int Urgent = 23;
    const nint Default = 0, Ignore = 1;

    static volatile int spins;

    [DllImport("libc")] static extern int kill(int process, int signal);
    [DllImport("libc")] static extern nint signal(int signal, nint handler);

    static void Collect()
    {
        for (int i = 0; i < 5; i++)
            GC.Collect();
    }

    static void Register(string label)
    {
        using var received = new SemaphoreSlim(0);
        using (PosixSignalRegistration.Create((PosixSignal)Urgent, _ => received.Release()))
        {
            Collect();
            bool isQuiet = !received.Wait(100);
            kill(Environment.ProcessId, Urgent);
            Console.WriteLine($"{label}: quiet {isQuiet}, received {received.Wait(30_000)}, once {!received.Wait(100)}");
        }
        Collect();
        kill(Environment.ProcessId, Urgent);
        Thread.Sleep(100);
    }

    static void Main()
    {
        new Thread(() => { while (true) spins++; }) { IsBackground = true }.Start();
        while (spins == 0)
            Thread.Sleep(1);
        Register("before any collection");
        Register("after one");
        Register("again");
        foreach (nint disposition in new[] { Ignore, Default })
        {
            signal(Urgent, disposition);
            Collect();
        }
        Register("after a reset");
    }
}
