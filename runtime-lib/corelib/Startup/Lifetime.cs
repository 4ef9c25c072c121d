using System;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

namespace Cilc;

/// <summary>The start and the orderly end of the process.</summary>
internal static unsafe class Lifetime
{
    private static int argumentCount;
    private static byte** arguments;
    private static int exitCode;
    private static int exitingThread;

    /// <summary>Whether the process is someone else's.</summary>
    public static bool IsLibrary => arguments == null;

    [RuntimeExport("cilc_start")]
    private static void Start(int count, byte** texts)
    {
        argumentCount = count;
        arguments = texts;
        OutOfMemory.Prepare();
        try
        {
            if (EventSource.IsSupported)
            {
                EventSources.Start();
                Port.OpenAll();
            }
            if (Intrinsics.IsOpen())
                Marshalling.Thunks.ReserveVariable();
            RunStartupHooks();
            if (Intrinsics.RunMain(Arguments(first: 1), out int returned))
                exitCode = returned;
        }
        catch (Exception exception) when (Crashes.ReportUnhandled(exception))
        {
            Crashes.Abort();
        }
        cilc_wait_for_foreground_threads();
        Shutdown();
    }

    private static void RunStartupHooks()
    {
        byte* named = Libc.getenv(in "DOTNET_STARTUP_HOOKS\0"u8[0]);
        byte* configured = HostProperties.CompiledText("STARTUP_HOOKS"u8);
        if ((named == null || *named == 0) && (configured == null || *configured == 0))
            return;
        if (Intrinsics.IsOpen())
            StartupHookProvider.ProcessStartupHooks(Text.Decode(named));
        else if (StartupHookProvider.IsSupported)
            Crashes.Write("The startup hooks were not run, since this program cannot load code. Build it with cilc's --open to run them.\n"u8);
    }

    /// <summary>A library has no arguments, and its host decides when the process ends and who may observe it.</summary>
    [RuntimeExport("cilc_start_library")]
    private static void StartLibrary()
    {
        OutOfMemory.Prepare();
        if (Intrinsics.IsOpen())
            Marshalling.Thunks.ReserveVariable();
        try
        {
            if (EventSource.IsSupported)
                EventSources.Start();
            Intrinsics.InitializeModule();
        }
        catch (Exception exception) when (Crashes.ReportUnhandled(exception))
        {
            Crashes.Abort();
        }
    }

    private static string[] Arguments(int first)
    {
        var result = new string[Math.Max(argumentCount - first, 0)];
        for (int i = 0; i < result.Length; i++)
            result[i] = Text.Decode(arguments[first + i]);
        return result;
    }

    /// <summary>
    /// Raises the events of the end, and exits. A handler may exit in turn, but any other thread only waits.
    /// </summary>
    private static void Shutdown()
    {
        int thread = Threads.CurrentId;
        int earlier = Interlocked.CompareExchange(ref exitingThread, thread, 0);
        while (earlier != 0 && earlier != thread)
            Threads.SleepUntilInterrupted();
        if (earlier == 0 && !(HasExitHandlers() && Finalizers.TryEndWith(&RaiseExitEvents)))
            RaiseExitEvents();
        if (EventSource.IsSupported)
            Session.FinishAll();
        cilc_exit(exitCode);
    }

    /// <summary>Most programs have none, and are spared the start of the finalizer thread.</summary>
    private static bool HasExitHandlers() =>
        AppDomain.s_domain is { } domain && ProcessExitHandlers(domain) != null || Intrinsics.IsOpen() && AssemblyLoadContext.s_allContexts != null;

    [UnsafeAccessor(UnsafeAccessorKind.Field, Name = "ProcessExit")]
    private static extern ref EventHandler? ProcessExitHandlers(AppDomain domain);

    private static void RaiseExitEvents()
    {
        Volatile.Write(ref exitingThread, Threads.CurrentId);
        try
        {
            if (Intrinsics.IsOpen())
                AssemblyLoadContext.OnProcessExit();
            if (EventSource.IsSupported)
                EventListener.DisposeOnShutdown();
            AppDomain.OnProcessExit();
        }
        catch (Exception exception) when (Crashes.ReportUnhandled(exception))
        {
            Crashes.Abort();
        }
    }

    [Replace("System.Environment")]
    private static void Exit(int code)
    {
        exitCode = code;
        Shutdown();
    }

    [Replace("System.Environment", "get_ExitCode")]
    private static int GetExitCode() => exitCode;

    [Replace("System.Environment", "set_ExitCode")]
    private static void SetExitCode(int value) => exitCode = value;

    [Replace("System.Environment")]
    private static string[] GetCommandLineArgs()
    {
        string[] result = Arguments(first: 0);
        if (result.Length > 0 && ExecutablePath() is { } path)
            result[0] = path;
        return result;
    }

    /// <summary>The directory of the executable, with a slash at its end; empty if that cannot be found.</summary>
    [Replace("System.AppContext", "GetBaseDirectoryCore")]
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string BaseDirectory()
    {
        string path = ExecutablePath() ?? "";
        int length = path.Length;
        while (length > 0 && path[length - 1] != '/')
            length--;
        return path.Substring(0, length);
    }

    public static string? ExecutablePath() => cilc_executable_path() is var path && path != null ? Text.Decode(path) : null;

    [RuntimeImport("cilc_executable_path")]
    private static extern byte* cilc_executable_path();

    [RuntimeImport("cilc_wait_for_foreground_threads")]
    private static extern void cilc_wait_for_foreground_threads();

    [RuntimeImport("cilc_exit")]
    private static extern void cilc_exit(int code);
}
