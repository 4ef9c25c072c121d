using System;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// The VM's part in <see cref="ControlledExecution"/>. Compiled code can only be unwound from a call, so a thread throws its
/// own abort: from a wait, or from one of the polls that <c>compiler/import/src/il/aborts.rs</c> adds.
/// </summary>
internal sealed class Aborts
{
    /// <summary>Null until something can be aborted, so that other programs contain none of the instance methods.</summary>
    public static Aborts? Instance;

    /// <summary>How many threads have been told to abort.</summary>
    private static int requests;

    public Exception NewException() => new ThreadAbortException();

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Poll()
    {
        if (Volatile.Read(ref requests) != 0)
            ThrowIfDue();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void ThrowIfDue()
    {
        if (cilc_is_abort_due())
            throw new ThreadAbortException();
    }

    /// <summary><c>Run</c> makes one of these before it starts its action.</summary>
    [Replace("System.Runtime.ControlledExecution+Canceler", ".ctor")]
    private static void Begin(ControlledExecution.Canceler self, Thread thread)
    {
        self._thread = thread;
        if (Instance == null)
        {
            if (Intrinsics.IsOpen())
                cilc_compile_abort_polls();
            Instance = new Aborts();
        }
        cilc_begin_abortable();
    }

    /// <summary><c>Run</c> asks once at most, and does not return before it has withdrawn that.</summary>
    [QCall]
    private static void ThreadNative_Abort(ThreadHandle thread)
    {
        Interlocked.Increment(ref requests);
        cilc_thread_abort(thread._ptr);
        if (thread._ptr == Thread.CurrentThread._DONT_USE_InternalThread)
            throw new ThreadAbortException();
    }

    [QCall]
    private static void ThreadNative_ResetAbort()
    {
        if (cilc_withdraw_abort())
            Interlocked.Decrement(ref requests);
    }

    /// <summary>Sets whether the calling thread's abort must wait, and says whether it had to before.</summary>
    [RuntimeImport("cilc_defer_aborts")]
    public static extern bool Defer(bool defers);

    [RuntimeImport("cilc_are_aborts_deferred")]
    public static extern bool AreDeferred();

    [RuntimeImport("cilc_begin_abortable")]
    private static extern void cilc_begin_abortable();

    [RuntimeImport("cilc_compile_abort_polls")]
    private static extern void cilc_compile_abort_polls();

    [RuntimeImport("cilc_thread_abort")]
    private static extern void cilc_thread_abort(nint thread);

    [RuntimeImport("cilc_withdraw_abort")]
    private static extern bool cilc_withdraw_abort();

    [RuntimeImport("cilc_is_abort_due")]
    private static extern bool cilc_is_abort_due();
}
