using System;

namespace Cilc;

/// <summary>
/// The part of Windows that the framework's wait handles call even on Linux. A handle is the runtime's <c>Waitable</c>.
/// </summary>
internal static unsafe class WaitHandles
{
    [Flags]
    public enum Flags { None = 0, All = 1, First = 2, Uninterruptible = 4 }

    private const int SemaphoreFull = -1;
    private const int MutexNotOwned = -2;

    private const int WaitTimeout = 258;
    private const int ErrorNotOwner = 288;
    private const int ErrorTooManyPosts = 298;

    [QCall]
    private static nint CreateEventExW(nint security, ushort* name, uint flags, uint access)
    {
        const uint ManualReset = 1, InitiallySet = 2;
        return cilc_event_new((flags & ManualReset) != 0, (flags & InitiallySet) != 0);
    }

    [QCall]
    private static nint CreateSemaphoreExW(nint security, int count, int maximum, ushort* name, uint flags, uint access) =>
        cilc_semaphore_new(count, maximum);

    [QCall]
    private static nint PAL_CreateMutexW(int owned, ushort* name, int currentUserOnly, byte* errors, uint errorsSize) =>
        name == null || *name == 0 ? cilc_mutex_new(owned != 0) : throw NamedMutex();

    [QCall]
    private static nint PAL_OpenMutexW(ushort* name, int currentUserOnly, byte* errors, uint errorsSize) =>
        throw NamedMutex();

    private static Exception NamedMutex() =>
        new PlatformNotSupportedException("Named mutexes are not supported yet in programs compiled by cilc.");

    [QCall]
    private static int CloseHandle(nint handle)
    {
        cilc_waitable_close(handle);
        return 1;
    }

    [QCall("SetEvent")]
    [QCall("ReleaseMutex")]
    private static int Signal(nint handle) => cilc_signal(handle, 1) >= 0 ? 1 : 0;

    [QCall]
    private static int ResetEvent(nint handle)
    {
        cilc_event_reset(handle);
        return 1;
    }

    [QCall]
    private static int ReleaseSemaphore(nint handle, int count, int* previous) =>
        (*previous = cilc_signal(handle, count)) >= 0 ? 1 : 0;

    /// <summary>No Windows error has a text here, so the framework prints its number.</summary>
    [QCall]
    private static int FormatMessageW(int flags, nint source, uint message, int language, void* buffer, int size, nint arguments) =>
        0;

    [QCall]
    private static int WaitHandle_WaitOneCore(nint handle, int timeout, int trivial) =>
        Wait(&handle, 1, trivial != 0 ? Flags.Uninterruptible : Flags.None, timeout);

    [QCall]
    private static int WaitHandle_WaitOnePrioritized(nint handle, int timeout) =>
        Wait(&handle, 1, Flags.First | Flags.Uninterruptible, timeout);

    [QCall]
    private static int WaitHandle_WaitMultipleIgnoringSyncContext(nint* handles, int count, int all, int timeout)
    {
        for (int i = 1; all != 0 && i < count; i++)
        {
            if (new ReadOnlySpan<nint>(handles, i).Contains(handles[i]))
                throw new DuplicateWaitObjectException();
        }
        return Wait(handles, count, all != 0 ? Flags.All : Flags.None, timeout);
    }

    [QCall]
    private static int WaitHandle_SignalAndWait(nint toSignal, nint toAwait, int timeout) =>
        cilc_signal(toSignal, 1) switch
    {
        SemaphoreFull => ErrorTooManyPosts,
        MutexNotOwned => throw new ApplicationException("Attempt to release mutex not owned by caller.")
        {
            HResult = unchecked((int)0x8007_0000) | ErrorNotOwner,
        },
        _ => Wait(&toAwait, 1, Flags.None, timeout),
    };

    private static int Wait(nint* handles, int count, Flags flags, int timeout)
    {
        int result = cilc_wait(handles, (nuint)count, flags, timeout);
        return WaitResult.Check(result) ? result : WaitTimeout;
    }

    [RuntimeImport("cilc_wait")]
    public static extern int cilc_wait(nint* handles, nuint count, Flags flags, int timeout);

    [RuntimeImport("cilc_event_new")]
    private static extern nint cilc_event_new(bool manual, bool set);

    [RuntimeImport("cilc_semaphore_new")]
    private static extern nint cilc_semaphore_new(int count, int maximum);

    [RuntimeImport("cilc_mutex_new")]
    private static extern nint cilc_mutex_new(bool owned);

    [RuntimeImport("cilc_waitable_close")]
    private static extern void cilc_waitable_close(nint handle);

    [RuntimeImport("cilc_event_reset")]
    private static extern void cilc_event_reset(nint handle);

    [RuntimeImport("cilc_signal")]
    private static extern int cilc_signal(nint handle, int count);
}
