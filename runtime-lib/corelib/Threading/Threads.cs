using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cilc;

/// <summary>
/// The <see cref="Thread"/> class. Its native handle is a count of the runtime's <c>ThreadControl</c>.
/// </summary>
internal static unsafe class Threads
{
    private const string ThreadClass = "System.Threading.Thread";

    public static int CurrentId
    {
        [Replace("System.Environment", "get_CurrentManagedThreadId")]
        get => cilc_current_thread_id();
    }

    [Replace(ThreadClass)]
    private static void Initialize(Thread self) => Adopt(self, cilc_thread_new());

    /// <summary>For the main thread, the finalizer thread, and those that native code started.</summary>
    [Replace(ThreadClass)]
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Thread InitializeCurrentThread()
    {
        var thread = Unsafe.As<Thread>(Intrinsics.Allocate<Thread>());
        Adopt(thread, cilc_thread_current());
        Helpers.RegisterFinalizer(thread);
        return Thread.t_currentThread = thread;
    }

    private static void Adopt(Thread thread, nint control)
    {
        thread._DONT_USE_InternalThread = control;
        thread._managedThreadId = cilc_thread_id(control);
        thread._priority = (int)ThreadPriority.Normal;
    }

    [Replace(ThreadClass)]
    private static void InternalFinalize(Thread self)
    {
        nint control = Interlocked.Exchange(ref self._DONT_USE_InternalThread, 0);
        if (control != 0)
            cilc_thread_release(control);
    }

    [Replace(ThreadClass)]
    private static void StartCore(Thread self)
    {
        lock (self)
        {
            if ((self.ThreadState & ThreadState.Unstarted) == 0)
                throw new ThreadStateException("Thread is running or terminated; it cannot restart.");
            nint handle = GCHandle.InternalAlloc(self, GCHandleType.Normal);
            void* body = Intrinsics.RuntimeCallback((delegate*<nint, void>)&Run);
            if (!cilc_thread_start(self._DONT_USE_InternalThread, (nuint)self._startHelper!._maxStackSize, body, handle))
            {
                GCHandle.InternalFree(handle);
                throw new OutOfMemoryException();
            }
        }
    }

    private static void Run(nint handle)
    {
        Thread thread = Thread.t_currentThread = Unsafe.As<Thread>(GCHandle.InternalGet(handle)!);
        GCHandle.InternalFree(handle);
        SocketPolling.Disinherit();
        try
        {
            ThreadNameChanged(thread, thread._name);
            thread.StartCallback();
        }
        catch (Exception exception) when (Crashes.ReportUnhandled(exception))
        {
            Crashes.Abort();
        }
        thread._isDead = true;
    }

    /// <summary>The system learns a name when the thread starts, or when it renames itself.</summary>
    [Replace(ThreadClass)]
    private static void ThreadNameChanged(Thread self, string? name)
    {
        if (name != null && self == Thread.t_currentThread)
            cilc_thread_set_name(in Libc.Encode(name));
    }

    [QCall]
    private static int ThreadNative_Join(ObjectHandleOnStack handle, int timeout)
    {
        Thread thread = *(Thread*)handle._ptr;
        if ((thread.ThreadState & ThreadState.Unstarted) != 0)
            throw new ThreadStateException("Thread has not been started.");
        nint ended = cilc_thread_ended(thread.GetNativeHandle()._ptr);
        WaitNotifier? notifier = (thread.ThreadState & ThreadState.Stopped) == 0 ? WaitNotifier.Current : null;
        bool joined = notifier?.Wait(ended, timeout) ?? WaitResult.CheckAndPoll(WaitHandles.cilc_wait(&ended, 1, WaitHandles.Flags.None, timeout));
        GC.KeepAlive(thread);
        return joined ? 1 : 0;
    }

    [QCall]
    private static int ThreadNative_GetThreadState(ThreadHandle thread) => (int)cilc_thread_state(thread._ptr);

    [QCall]
    private static Interop.BOOL ThreadNative_GetIsBackground(ThreadHandle thread) =>
        (cilc_thread_state(thread._ptr) & ThreadState.Background) != 0 ? Interop.BOOL.TRUE : Interop.BOOL.FALSE;

    [QCall]
    private static void ThreadNative_SetIsBackground(ThreadHandle thread, Interop.BOOL value) =>
        cilc_thread_set_background(thread._ptr, value != Interop.BOOL.FALSE);

    /// <summary>Only remembered: Linux's default policy has a single priority.</summary>
    [QCall]
    private static void ThreadNative_SetPriority(ObjectHandleOnStack handle, int priority)
    {
        Thread thread = *(Thread*)handle._ptr;
        if (thread._isDead)
            throw new ThreadStateException(SR.ThreadState_Dead_Priority);
        if (priority is < (int)ThreadPriority.Lowest or > (int)ThreadPriority.Highest)
            throw new ArgumentOutOfRangeException(null, SR.Argument_InvalidFlag);
        thread._priority = priority;
    }

    [QCall]
    private static void ThreadNative_Interrupt(ThreadHandle thread) => cilc_thread_interrupt(thread._ptr);

    [QCall]
    private static void ThreadNative_Sleep(int timeout) => WaitResult.CheckAndPoll(cilc_sleep(timeout));

    public static void SleepUntilInterrupted() => cilc_sleep(Timeout.Infinite);

    [QCall]
    private static Interop.BOOL ThreadNative_YieldThread() =>
        Libc.sched_yield() == 0 ? Interop.BOOL.TRUE : Interop.BOOL.FALSE;

    [Replace(ThreadClass)]
    private static void SpinWait(int iterations) => cilc_spin(iterations);

    /// <summary>
    /// An iteration is one <c>pause</c>, of about 35 ns, and the framework wants at most about 270 ns at a time.
    /// </summary>
    [Replace(ThreadClass, "get_OptimalMaxSpinWaitsPerSpinIteration")]
    private static int OptimalSpins() => 8;

    [QCall]
    private static ulong ThreadNative_GetCurrentOSThreadId() => (ulong)Libc.gettid();

    [Replace(ThreadClass, "FastPollGC")]
    [Replace(ThreadClass, "PollGC")]
    private static void SignalsNeedNoPolls() { }

    [QCall]
    private static void Interlocked_MemoryBarrierProcessWide() => cilc_fence_all_threads();

    [Replace("System.Runtime.CompilerServices.RuntimeHelpers")]
    private static bool TryEnsureSufficientExecutionStack() => cilc_stack_room() >= 128 * 1024;

    [RuntimeImport("cilc_current_thread_id")]
    private static extern int cilc_current_thread_id();

    [RuntimeImport("cilc_thread_new")]
    private static extern nint cilc_thread_new();

    [RuntimeImport("cilc_thread_current")]
    private static extern nint cilc_thread_current();

    [RuntimeImport("cilc_thread_release")]
    private static extern void cilc_thread_release(nint thread);

    [RuntimeImport("cilc_thread_id")]
    private static extern int cilc_thread_id(nint thread);

    [RuntimeImport("cilc_thread_state")]
    private static extern ThreadState cilc_thread_state(nint thread);

    [RuntimeImport("cilc_thread_set_background")]
    private static extern void cilc_thread_set_background(nint thread, bool background);

    [RuntimeImport("cilc_thread_start")]
    private static extern bool cilc_thread_start(nint thread, nuint stackSize, void* body, nint argument);

    [RuntimeImport("cilc_thread_set_name")]
    private static extern void cilc_thread_set_name(in byte name);

    [RuntimeImport("cilc_thread_interrupt")]
    private static extern void cilc_thread_interrupt(nint thread);

    [RuntimeImport("cilc_thread_ended")]
    public static extern nint cilc_thread_ended(nint thread);

    [RuntimeImport("cilc_sleep")]
    private static extern int cilc_sleep(int timeout);

    [RuntimeImport("cilc_spin")]
    private static extern void cilc_spin(int iterations);

    [RuntimeImport("cilc_fence_all_threads")]
    private static extern void cilc_fence_all_threads();

    [RuntimeImport("cilc_stack_room")]
    private static extern nuint cilc_stack_room();
}
