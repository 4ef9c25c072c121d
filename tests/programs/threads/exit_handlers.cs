// ProcessExit is raised on the finalizer thread, which has none of the exiting thread's state, and runs no more finalizers.
using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

static class Program
{
    [ThreadStatic] static string owner;
    static readonly AsyncLocal<string> flowing = new();

    /// <summary>Like that of a user interface whose loop has ended.</summary>
    class Stopped : SynchronizationContext
    {
        public override void Post(SendOrPostCallback callback, object state) { }
    }

    class Finalized
    {
        public static int Thread;
        ~Finalized() => Thread = Environment.CurrentManagedThreadId;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drop()
    {
        for (int i = 0; i < 10; i++) _ = new Finalized();
    }

    static int FinalizingThread()
    {
        Finalized.Thread = 0;
        Drop();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        return Finalized.Thread;
    }

    static async Task Flush() => await Task.Delay(10);

    static void Main()
    {
        int finalizing = FinalizingThread();
        (owner, flowing.Value) = ("main", "main");
        SynchronizationContext.SetSynchronizationContext(new Stopped());
        AppDomain.CurrentDomain.ProcessExit += (_, _) =>
        {
            Console.WriteLine($"{owner ?? "none"} {flowing.Value ?? "none"} {Environment.CurrentManagedThreadId == finalizing}");
            Flush().Wait();
            Console.WriteLine($"flushed, {FinalizingThread()} finalized, exit code {Environment.ExitCode}");
            Environment.ExitCode = 4;
        };
        Environment.Exit(3);
    }
}
