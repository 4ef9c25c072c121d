using System;
using System.Threading;

namespace Cilc;

/// <summary>
/// Carries out waits through a <see cref="SynchronizationContext"/> that has asked to be told of them, so that it can do
/// other work meanwhile. The framework does that itself for wait handles, and this class for what the VM waits on.
/// </summary>
internal sealed class WaitNotifier
{
    private const int Signalled = 0;

    /// <summary>Null until a context asks, so that other programs contain none of the instance methods.</summary>
    private static WaitNotifier? instance;

    /// <summary>Null unless the current thread's context has asked.</summary>
    public static WaitNotifier? Current => instance is { IsWanted: true } notifier ? notifier : null;

    private bool IsWanted => SynchronizationContext.Current is { _requireWaitNotification: true };

    [Replace("System.Threading.SynchronizationContext")]
    private static void SetWaitNotificationRequired(SynchronizationContext self)
    {
        instance ??= new WaitNotifier();
        self._requireWaitNotification = true;
    }

    /// <summary>The context may have changed during an earlier wait of the same operation.</summary>
    public bool Wait(nint handle, int timeout) =>
        (IsWanted ? SynchronizationContext.Current!.Wait([handle], false, timeout) : SynchronizationContext.WaitHelper([handle], false, timeout))
        == Signalled;

    public bool Enter(object obj, int timeout)
    {
        if (Monitors.cilc_monitor_enter(obj, 0) == 0)
            return true;
        long deadline = Environment.TickCount64 + timeout;
        using var free = new AutoResetEvent(false);
        nint handle = free.SafeWaitHandle.DangerousGetHandle();
        while (!cilc_monitor_enter_or_enlist(obj, handle))
        {
            try
            {
                if (!Wait(handle, timeout) && timeout != Timeout.Infinite || timeout == 0)
                    return false;
            }
            finally
            {
                cilc_monitor_delist(obj, handle, 0);
            }
            if (timeout != Timeout.Infinite)
                timeout = (int)Math.Max(deadline - Environment.TickCount64, 0);
        }
        return true;
    }

    public bool WaitForPulse(object obj, int timeout)
    {
        using var pulsed = new AutoResetEvent(false);
        nint handle = pulsed.SafeWaitHandle.DangerousGetHandle();
        nuint depth = cilc_monitor_enlist_for_pulse(obj, handle);
        if (depth == 0)
            throw new SynchronizationLockException();
        bool succeeded = false;
        try
        {
            succeeded = Wait(handle, timeout);
        }
        finally
        {
            succeeded |= cilc_monitor_delist(obj, handle, depth);
        }
        return succeeded;
    }

    /// <summary>The runtime has no handle for this, so another thread does the waiting, and the context waits for that.</summary>
    public void WaitForFinalizers()
    {
        var waiter = new Thread(GC.WaitForPendingFinalizers) { IsBackground = true };
        waiter.UnsafeStart();
        nint ended = Threads.cilc_thread_ended(waiter.GetNativeHandle()._ptr);
        Wait(ended, Timeout.Infinite);
        GC.KeepAlive(waiter);
    }

    [RuntimeImport("cilc_monitor_enter_or_enlist")]
    private static extern bool cilc_monitor_enter_or_enlist(object obj, nint handle);

    [RuntimeImport("cilc_monitor_enlist_for_pulse")]
    private static extern nuint cilc_monitor_enlist_for_pulse(object obj, nint handle);

    [RuntimeImport("cilc_monitor_delist")]
    private static extern bool cilc_monitor_delist(object obj, nint handle, nuint depth);
}
