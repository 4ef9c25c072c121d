using System;
using System.Runtime.CompilerServices;
using System.Runtime.ConstrainedExecution;
using System.Runtime.ExceptionServices;

namespace Cilc;

internal static unsafe partial class Helpers
{
    public static void RegisterFinalizer(object instance) => Finalizers.Register(instance);
}

/// <summary>The managed side of the finalizer thread.</summary>
internal static unsafe class Finalizers
{
    private sealed class Postponed(object target, Postponed? next)
    {
        public readonly object Target = target;
        public readonly Postponed? Next = next;
    }

    [ThreadStatic]
    private static bool isFinalizerThread;

    /// <summary>Once this is set, no other finalizer starts.</summary>
    private static volatile delegate*<void> lastWork;
    private static bool hasEnded;

    public static void Register(object instance) =>
        cilc_register_finalizer(instance, Intrinsics.RuntimeCallback((delegate*<void>)&RunPending));

    /// <summary>
    /// Has the finalizer thread stop for good after this work, and waits for that. Gives false if the caller must do the
    /// work itself, since it is that thread or that cannot be started.
    /// </summary>
    public static bool TryEndWith(delegate*<void> work)
    {
        lastWork = work;
        return !isFinalizerThread && cilc_run_finalizer_thread(Intrinsics.RuntimeCallback((delegate*<void>)&RunPending));
    }

    /// <summary>
    /// Critical finalizers come last, so that an ordinary one can still use the handles that it owns.
    /// </summary>
    private static void RunPending()
    {
        isFinalizerThread = true;
        Postponed? critical = null;
        while (lastWork == null && cilc_next_finalizable() is { } target)
        {
            if (target is not CriticalFinalizerObject || !TryPostpone(target, ref critical))
                Run(target);
        }
        for (; critical != null && lastWork == null; critical = critical.Next)
        {
            if (cilc_claim_finalizer(critical.Target))
                Run(critical.Target);
        }
        if (lastWork != null && !hasEnded)
        {
            hasEnded = true;
            lastWork();
        }
    }

    /// <summary>Registers the object again meanwhile, since the finalizer of its owner may yet suppress it.</summary>
    private static bool TryPostpone(object target, ref Postponed? list)
    {
        try
        {
            list = new Postponed(target, list);
        }
        catch (OutOfMemoryException)
        {
            return false;
        }
        Register(target);
        return true;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Run(object target)
    {
        try
        {
            Intrinsics.Finalize(target);
        }
        catch (Exception exception) when (ExceptionHandling.IsHandledByGlobalHandler(exception))
        {
        }
        catch (Exception exception) when (Crashes.ReportUnhandled(exception))
        {
            Crashes.Abort();
        }
    }

    [Replace("System.GC")]
    private static void SuppressFinalizeInternal(object instance) => cilc_claim_finalizer(instance);

    [QCall]
    private static void GCInterface_ReRegisterForFinalize(ObjectHandleOnStack instance) =>
        Register(*(object*)instance._ptr);

    [QCall]
    private static void GCInterface_WaitForPendingFinalizers()
    {
        if (WaitNotifier.Current is { } notifier && !isFinalizerThread)
            notifier.WaitForFinalizers();
        else
            cilc_wait_for_finalizers();
    }

    [RuntimeImport("cilc_register_finalizer")]
    private static extern void cilc_register_finalizer(object instance, void* runPending);

    [RuntimeImport("cilc_run_finalizer_thread")]
    private static extern bool cilc_run_finalizer_thread(void* runPending);

    [RuntimeImport("cilc_claim_finalizer")]
    private static extern bool cilc_claim_finalizer(object instance);

    [RuntimeImport("cilc_next_finalizable")]
    private static extern object? cilc_next_finalizable();

    [RuntimeImport("cilc_wait_for_finalizers")]
    private static extern void cilc_wait_for_finalizers();
}
