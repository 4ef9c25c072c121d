using System;
using System.Threading;

namespace Cilc;

/// <summary>
/// A place where diagnostic tools reach the process: the socket on which it listens, or one of a tool's that
/// <c>DOTNET_DiagnosticPorts</c> names. Each request has a connection and a thread of its own.
/// </summary>
internal sealed unsafe class Port
{
    private const int MostConnections = 64;

    private static int connectionCount;

    /// <summary>Whether the program waits for this port's word before it starts. The port's lock guards it.</summary>
    private bool suspends;

    /// <summary>Tells this process from others that have the same id in their own containers.</summary>
    public static Guid Cookie => Identity.Cookie;

    private static class Identity
    {
        public static readonly Guid Cookie = Guid.NewGuid();
    }

    /// <summary>Returns once every tool that asked to be waited for has resumed the program.</summary>
    public static void OpenAll()
    {
        if (Setting("EnableDiagnostics") == "0" || Setting("EnableDiagnostics_IPC") == "0")
            return;
        int listener = cilc_port_listen();
        var own = new Port { suspends = listener >= 0 && Setting("DefaultDiagnosticPortSuspend") == "1" };
        if (listener >= 0)
            TryStartThread(() => own.Listen(listener));
        if (Setting("DiagnosticPorts") is { } tools)
            OpenToTools(tools);
        own.AwaitResume();
    }

    private static string? Setting(string name) =>
        Environment.GetEnvironmentVariable("DOTNET_" + name) ?? Environment.GetEnvironmentVariable("COMPlus_" + name);

    /// <param name="tools">Such as <c>/tmp/a,nosuspend;/tmp/b</c>.</param>
    private static void OpenToTools(string tools)
    {
        Port[] ports = [];
        foreach (string tool in tools.Split(';', StringSplitOptions.RemoveEmptyEntries))
        {
            string[] words = tool.Split(',');
            bool IsTagged(string tag) => Array.FindLastIndex(words, word => word.Equals(tag, StringComparison.OrdinalIgnoreCase)) > 0;
            var port = new Port { suspends = !IsTagged("nosuspend") };
            if (IsTagged("listen"))
                Crashes.Write("The diagnostic port '" + words[0] + "' is ignored: programs compiled by cilc listen only on the default one.\n");
            else if (words[0] != "" && TryStartThread(() => port.Call(words[0])))
                ports = [.. ports, port];
        }
        foreach (Port port in ports)
            port.AwaitResume();
    }

    public void Resume()
    {
        lock (this)
        {
            suspends = false;
            Monitor.PulseAll(this);
        }
    }

    private void AwaitResume()
    {
        const int MillisecondsBeforeNotice = 5000;
        lock (this)
        {
            if (suspends && !Monitor.Wait(this, MillisecondsBeforeNotice))
                Crashes.Write("The program is waiting for a diagnostic tool to resume it, as DOTNET_DiagnosticPorts or DOTNET_DefaultDiagnosticPortSuspend asks.\n");
            while (suspends)
                Monitor.Wait(this);
        }
    }

    private void Listen(int listener)
    {
        while (cilc_port_accept(listener) is >= 0 and int socket)
            Serve(new Connection(socket));
    }

    /// <summary>Keeps one idle connection open to a tool, which uses it up with a request.</summary>
    private void Call(string path)
    {
        const int ShortestPause = 10, LongestPause = 500;
        for (int pause = 0; ; pause = Math.Clamp(2 * pause, ShortestPause, LongestPause))
        {
            Thread.Sleep(pause);
            if (cilc_port_connect(in Libc.Encode(path)) is not (>= 0 and int socket))
                continue;
            var connection = new Connection(socket);
            connection.Send(new WireWriter().Bytes("ADVR_V1\0"u8).Guid(Cookie).Int64(Environment.ProcessId).Int16(0).Written);
            connection.AwaitInput();
            pause = connection.AwaitHangUp(0) ? pause : 0;
            Serve(connection);
        }
    }

    private void Serve(Connection connection)
    {
        void Close()
        {
            connection.Dispose();
            Interlocked.Decrement(ref connectionCount);
        }

        void Answer()
        {
            try
            {
                Requests.Answer(connection, this);
            }
            catch (Exception)
            {
                // No request may end the process, even for lack of memory. The client sees its connection close.
            }
            Close();
        }

        if (Interlocked.Increment(ref connectionCount) > MostConnections || !TryStartThread(Answer))
            Close();
    }

    private static bool TryStartThread(ThreadStart work)
    {
        try
        {
            new Thread(work) { IsBackground = true, Name = ".NET EventPipe" }.UnsafeStart();
            return true;
        }
        catch (Exception failure) when (failure is OutOfMemoryException or ThreadStartException)
        {
            return false;
        }
    }

    [RuntimeImport("cilc_port_listen")]
    private static extern int cilc_port_listen();

    [RuntimeImport("cilc_port_accept")]
    private static extern int cilc_port_accept(int listener);

    [RuntimeImport("cilc_port_connect")]
    private static extern int cilc_port_connect(in byte path);
}
