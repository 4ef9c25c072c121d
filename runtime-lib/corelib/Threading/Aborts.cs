using System;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// The VM's part in <see cref="ControlledExecution"/>. Compiled code can only be unwound from a call, so a thread throws its
/// own abort: after a wait, or from one of the polls that <c>compiler/import/src/il/aborts.rs</c> adds.
/// </summary>
internal static unsafe class Aborts
{
    /// <summary>How many threads have been told to abort.</summary>
    private static int requests;

    /// <summary>The tick at which this thread last found a <c>finally</c> block on its stack.</summary>
    [ThreadStatic]
    private static long postponedAt;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Poll()
    {
        if (Intrinsics.MayBeAborted() && Volatile.Read(ref requests) != 0)
            ThrowIfDue();
    }

    /// <summary>It takes the place of the runtime's function, so that this poll adds nothing to a handler.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void EndCatch(void* withinFrame)
    {
        cilc_end_catch(withinFrame);
        Poll();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void ThrowIfDue()
    {
        if (cilc_is_abort_due() && !(Intrinsics.IsOpen() && !Intrinsics.BuildHasAbortPolls() && MustPostpone()))
            throw Accept();
    }

    private static Exception Accept()
    {
        cilc_accept_abort();
        return new ThreadAbortException();
    }

    /// <summary>A search of the stack is slow, so a <c>finally</c> block that polls often has one search in a tick.</summary>
    private static bool MustPostpone()
    {
        if (postponedAt == Environment.TickCount64)
            return true;
        // The search may itself run code that polls.
        Defer(true);
        bool isInFinally = MayBeInUnmarkedFinally();
        Defer(false);
        if (isInFinally)
            postponedAt = Environment.TickCount64;
        return isInFinally;
    }

    /// <summary>Code that was compiled without polls does not say when it enters a <c>finally</c> block, but its frame does.</summary>
    private static bool MayBeInUnmarkedFinally()
    {
        for (TraceLine? line = TraceLine.AllOfCurrentThread(); line != null; line = line.Next)
        {
            if (!line.DefersAborts && cilc_may_be_in_finally(Callers.HandleOf(line), line.ILOffset))
                return true;
            if (line.IsInCoreLibrary && line.Method.AsSpan().StartsWith("System.Runtime.ControlledExecution.Run("))
                break;
        }
        return false;
    }

    /// <summary><c>Run</c> makes one of these before it starts its action.</summary>
    [Replace("System.Runtime.ControlledExecution+Canceler", ".ctor")]
    private static void Begin(ControlledExecution.Canceler self, Thread thread)
    {
        self._thread = thread;
        if (Intrinsics.IsOpen())
            cilc_compile_abort_polls();
        else if (!Intrinsics.BuildHasAbortPolls())
            throw Unsupported.Metadata();
        cilc_begin_abortable();
    }

    /// <summary><c>Run</c> asks once at most, and does not return before it has withdrawn that.</summary>
    [QCall]
    private static void ThreadNative_Abort(ThreadHandle thread)
    {
        Interlocked.Increment(ref requests);
        if (thread._ptr == Thread.CurrentThread._DONT_USE_InternalThread)
            throw Accept();
        cilc_thread_abort(thread._ptr);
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

    [RuntimeImport("cilc_accept_abort")]
    private static extern void cilc_accept_abort();

    [RuntimeImport("cilc_end_catch")]
    private static extern void cilc_end_catch(void* withinFrame);

    [RuntimeImport("cilc_may_be_in_finally")]
    private static extern bool cilc_may_be_in_finally(nint method, int offset);

    [RuntimeImport("cilc_withdraw_abort")]
    private static extern bool cilc_withdraw_abort();

    [RuntimeImport("cilc_is_abort_due")]
    private static extern bool cilc_is_abort_due();
}
