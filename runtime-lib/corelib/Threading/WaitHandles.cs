using System;

namespace Cilc;

/// <summary>
/// The part of Windows that the framework's wait handles call even on Linux. A handle is the runtime's <c>Waitable</c>,
/// unless it is one of <see cref="NamedMutexes"/>.
/// </summary>
internal static unsafe class WaitHandles
{
    [Flags]
    public enum Flags { None = 0, All = 1, First = 2, Uninterruptible = 4 }

    private const int SemaphoreFull = -1;
    private const int MutexNotOwned = -2;

    private const int ErrorInvalidParameter = 87;
    private const int ErrorOpenFailed = 110;
    private const int ErrorInvalidName = 123;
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
        name == null || *name == 0
            ? cilc_mutex_new(owned != 0)
            : NamedMutexes.Open(name, currentUserOnly != 0, creates: true, owned != 0, errors, errorsSize);

    [QCall]
    private static nint PAL_OpenMutexW(ushort* name, int currentUserOnly, byte* errors, uint errorsSize) =>
        NamedMutexes.Open(name, currentUserOnly != 0, creates: false, owned: false, errors, errorsSize);

    [QCall]
    private static int CloseHandle(nint handle)
    {
        if (NamedMutexes.Of(handle) is { } named)
            named.Close(handle);
        else
            cilc_waitable_close(handle);
        return 1;
    }

    [QCall("SetEvent")]
    [QCall("ReleaseMutex")]
    private static int TrySignal(nint handle) => Signal(handle) >= 0 ? 1 : 0;

    private static int Signal(nint handle) => NamedMutexes.Of(handle)?.Release(handle) ?? cilc_signal(handle, 1);

    [QCall]
    private static int ResetEvent(nint handle)
    {
        cilc_event_reset(handle);
        return 1;
    }

    [QCall]
    private static int ReleaseSemaphore(nint handle, int count, int* previous) =>
        (*previous = cilc_signal(handle, count)) >= 0 ? 1 : 0;

    /// <summary>Gives the length of the text. For an error that has none here, the framework prints the number.</summary>
    [QCall]
    private static int FormatMessageW(int flags, nint source, uint error, int language, void* buffer, int size, nint arguments)
    {
        ReadOnlySpan<char> text = error switch
        {
            ErrorInvalidParameter => "The parameter is incorrect.",
            ErrorOpenFailed => "The system cannot open the device or file specified.",
            ErrorInvalidName => "The filename, directory name, or volume label syntax is incorrect.",
            _ => "",
        };
        return text.TryCopyTo(new Span<char>(buffer, size)) ? text.Length : 0;
    }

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
        Signal(toSignal) switch
    {
        SemaphoreFull => ErrorTooManyPosts,
        MutexNotOwned => throw new ApplicationException("Attempt to release mutex not owned by caller.\n (0x80070120)")
        {
            HResult = unchecked((int)0x8007_0000) | ErrorNotOwner,
        },
        _ => Wait(&toAwait, 1, Flags.None, timeout),
    };

    private static int Wait(nint* handles, int count, Flags flags, int timeout)
    {
        NamedMutexes? named = null;
        for (int i = 0; i < count; i++)
            named ??= NamedMutexes.Of(handles[i]);
        int result = named?.Wait(handles[0], count, timeout) ?? cilc_wait(handles, (nuint)count, flags, timeout);
        return WaitResult.CheckAndPoll(result) ? result : WaitTimeout;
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
