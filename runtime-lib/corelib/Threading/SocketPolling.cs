using System;
using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>
/// Lets the events of busy sockets gather. The thread that waits for them only hands them to the pool, and each time that it
/// wakes it takes the processor from a worker. Under the policy <c>SCHED_BATCH</c> it waits until a worker yields instead.
/// </summary>
/// <remarks>
/// Other processes do not yield, so beside them that policy would delay every event. It is kept only while the rate holds up.
/// </remarks>
internal static unsafe class SocketPolling
{
    private const int SCHED_OTHER = 0, SCHED_BATCH = 3;
    private const long PeriodsPerSecond = 20;
    private const long BusyEventsPerSecond = 10_000;
    /// <summary>How many periods pass after the rate fell, before the next try.</summary>
    private const int Respite = 10;

    [ThreadStatic]
    private static Traffic t_traffic;

    /// <summary>Some thread has had the policy from here, and not from the user.</summary>
    private static bool s_hasBatched;

    private struct Traffic
    {
        public long PeriodStart, Events;
        /// <summary>The rate below which the thread gives up the policy, or zero if it does not have it.</summary>
        public long LeastRate;
        public int Respite;
    }

    /// <summary>For a new thread, which has the policy of the one that started it.</summary>
    public static void Disinherit()
    {
        if (s_hasBatched)
            Switch(SCHED_BATCH, SCHED_OTHER);
    }

    [Replace("Interop+Sys, System.Net.Sockets")]
    private static int WaitForSocketEvents(nint port, void* events, int* count)
    {
        int error = SystemNative_WaitForSocketEvents(port, events, count);
        ref Traffic traffic = ref t_traffic;
        long elapsed = Stopwatch.GetTimestamp() - traffic.PeriodStart;
        traffic.Events += *count;
        if (elapsed >= Stopwatch.Frequency / PeriodsPerSecond)
        {
            Adapt(ref traffic, traffic.Events * Stopwatch.Frequency / elapsed);
            (traffic.PeriodStart, traffic.Events) = (traffic.PeriodStart + elapsed, 0);
        }
        return error;
    }

    private static void Adapt(ref Traffic traffic, long rate)
    {
        if (rate < traffic.LeastRate)
        {
            Switch(SCHED_BATCH, SCHED_OTHER);
            (traffic.LeastRate, traffic.Respite) = (0, Respite);
        }
        else if (traffic.Respite > 0)
        {
            traffic.Respite--;
        }
        else if (traffic.LeastRate == 0 && rate >= BusyEventsPerSecond && !RunsCompletions() && Switch(SCHED_OTHER, SCHED_BATCH))
        {
            (traffic.LeastRate, s_hasBatched) = (rate * 3 / 4, true);
        }
    }

    /// <summary>The program's own code then runs on the thread, and a process that it started would keep the policy.</summary>
    private static bool RunsCompletions() => Environment.GetEnvironmentVariable("DOTNET_SYSTEM_NET_SOCKETS_INLINE_COMPLETIONS") == "1";

    /// <summary>Leaves alone any other policy, which the user chose.</summary>
    private static bool Switch(int from, int to) => Libc.sched_getscheduler(0) == from && Libc.sched_setscheduler(0, to, 0) == 0;

    [DllImport("libSystem.Native")]
    private static extern int SystemNative_WaitForSocketEvents(nint port, void* events, int* count);
}
