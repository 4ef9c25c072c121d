using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>What the runtime's waits give, other than success.</summary>
internal static class WaitResult
{
    public const int TimedOut = -1;
    public const int Interrupted = -2;
    public const int NotOwner = -3;

    /// <summary>Says whether the wait succeeded, unless it throws.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool Check(int result)
    {
        if (result < TimedOut)
            Throw(result);
        return result != TimedOut;
    }

    /// <summary>The same for a call that may have slept. As on <c>dotnet</c>, an abort lets that finish first.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool CheckAndPoll(int result)
    {
        bool succeeded = Check(result);
        Aborts.Poll();
        return succeeded;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Throw(int result) =>
        throw (result == Interrupted ? new ThreadInterruptedException() : new SynchronizationLockException());
}

/// <summary>The <see cref="Monitor"/> class. The runtime keeps the locks, in a table by address.</summary>
internal static class Monitors
{
    private const string MonitorClass = "System.Threading.Monitor";

    [Replace(MonitorClass)]
    private static void Enter(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj, null);
        EnterWithin(obj, Timeout.Infinite);
    }

    [Replace(MonitorClass)]
    private static void Enter(object obj, ref bool lockTaken)
    {
        if (lockTaken)
            Monitor.ThrowLockTakenException();
        ArgumentNullException.ThrowIfNull(obj, null);
        EnterWithin(obj, Timeout.Infinite);
        lockTaken = true;
    }

    [Replace(MonitorClass)]
    private static Monitor.EnterHelperResult TryEnter_FastPath_WithTimeout(object obj, int timeout) =>
        timeout != 0 ? Monitor.EnterHelperResult.UseSlowPath
        : cilc_monitor_enter(obj, 0) == 0 ? Monitor.EnterHelperResult.Entered
        : Monitor.EnterHelperResult.Contention;

    [QCall]
    private static int Monitor_TryEnter_Slowpath(ObjectHandleOnStack obj, int timeout) =>
        EnterWithin(Target(obj), timeout) ? 1 : 0;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private static bool EnterWithin(object obj, int timeout) =>
        WaitNotifier.Current?.Enter(obj, timeout) ?? WaitResult.Check(cilc_monitor_enter(obj, timeout));

    [Replace(MonitorClass)]
    private static void Exit(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj, null);
        WaitResult.Check(cilc_monitor_exit(obj));
    }

    [Replace(MonitorClass)]
    private static void ExitIfLockTaken(object obj, ref bool lockTaken)
    {
        if (lockTaken)
            Exit(obj);
        lockTaken = false;
    }

    [Replace(MonitorClass)]
    private static bool IsEnteredNative(object obj) => cilc_monitor_is_entered(obj);

    [QCall]
    private static int Monitor_Wait(ObjectHandleOnStack obj, int timeout) =>
        WaitNotifier.Current?.WaitForPulse(Target(obj), timeout) ?? WaitResult.CheckAndPoll(cilc_monitor_wait(Target(obj), timeout)) ? 1 : 0;

    [QCall]
    private static void Monitor_Pulse(ObjectHandleOnStack obj) =>
        WaitResult.Check(cilc_monitor_pulse(Target(obj), all: false));

    [QCall]
    private static void Monitor_PulseAll(ObjectHandleOnStack obj) =>
        WaitResult.Check(cilc_monitor_pulse(Target(obj), all: true));

    [QCall]
    private static long Monitor_GetLockContentionCount() => cilc_monitor_contentions();

    private static unsafe object Target(ObjectHandleOnStack handle) => *(object*)handle._ptr;

    [RuntimeImport("cilc_monitor_enter")]
    public static extern int cilc_monitor_enter(object obj, int timeout);

    [RuntimeImport("cilc_monitor_exit")]
    public static extern int cilc_monitor_exit(object obj);

    [RuntimeImport("cilc_monitor_wait")]
    public static extern int cilc_monitor_wait(object obj, int timeout);

    [RuntimeImport("cilc_monitor_pulse")]
    public static extern int cilc_monitor_pulse(object obj, bool all);

    [RuntimeImport("cilc_monitor_is_entered")]
    private static extern bool cilc_monitor_is_entered(object obj);

    [RuntimeImport("cilc_monitor_contentions")]
    private static extern long cilc_monitor_contentions();
}

/// <summary>
/// A monitor that needs no initialising and cannot be interrupted. It must be a static field: its address names it.
/// </summary>
internal unsafe struct StaticLock
{
    private const int Uninterruptible = -2;

    /// <summary>Gives the lock an aligned address of its own.</summary>
    private long place;

    /// <summary>The runtime never looks inside what it locks, so the address can pass for an object.</summary>
    private object Key
    {
        get
        {
            void* address = Unsafe.AsPointer(ref place);
            return *(object*)&address;
        }
    }

    public Scope Enter()
    {
        Monitors.cilc_monitor_enter(Key, Uninterruptible);
        return new Scope(Key);
    }

    public void Wait() => Monitors.cilc_monitor_wait(Key, Uninterruptible);

    public void PulseAll() => Monitors.cilc_monitor_pulse(Key, all: true);

    public readonly ref struct Scope(object key)
    {
        public void Dispose() => Monitors.cilc_monitor_exit(key);
    }
}
