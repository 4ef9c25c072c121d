// ControlledExecution.Run, as long as nothing has to be aborted.
#pragma warning disable SYSLIB0046
using System;
using System.Runtime;
using System.Threading;

static class Controlled
{
    static void Try(Action action, CancellationToken token)
    {
        try { ControlledExecution.Run(action, token); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message}"); }
    }

    static void Main()
    {
        using var source = new CancellationTokenSource();
        Try(() => Console.WriteLine("ran"), source.Token);
        Try(() => throw new FormatException("its own"), source.Token);
        Try(() => Try(() => Console.WriteLine("nested"), default), source.Token);
        Try(null, default);
        source.Cancel();
        Try(() => Console.WriteLine("too late"), source.Token);
    }
}
