using System;
using System.IO;

namespace Cilc;

/// <summary>
/// Mutexes that processes share: <c>sync/named_mutex.rs</c>. The handle of one has its low bit set, which tells it from
/// the other wait handles.
/// </summary>
internal sealed unsafe class NamedMutexes
{
    private const nint Tag = 1;
    private const int WaitFailed = -4;

    /// <summary>Null until one is opened, so that other programs contain none of the instance methods.</summary>
    private static NamedMutexes? instance;

    /// <summary>Null for any other kind of handle.</summary>
    public static NamedMutexes? Of(nint handle) => (handle & Tag) != 0 ? instance : null;

    /// <summary>Gives zero on failure. Either way, the framework then reads a Windows error code from <c>errno</c>.</summary>
    public static nint Open(ushort* name, bool currentUserOnly, bool creates, bool owned, byte* details, uint capacity)
    {
        instance ??= new NamedMutexes();
        nint mutex = cilc_named_mutex_open(in Libc.Encode(new string((char*)name)), currentUserOnly, creates, owned, out int status, details, capacity);
        Libc.Errno = status;
        return mutex == 0 ? 0 : mutex | Tag;
    }

    public int Wait(nint handle, int count, int timeout)
    {
        if (count > 1)
            throw new PlatformNotSupportedException(
                "Wait operations on multiple wait handles including a named synchronization primitive are not supported on this platform.");
        int result = cilc_named_mutex_wait(handle - Tag, timeout);
        return result != WaitFailed ? result : throw new IOException("The file of a named mutex is damaged.");
    }

    public int Release(nint handle) => cilc_named_mutex_release(handle - Tag);

    public void Close(nint handle) => cilc_named_mutex_close(handle - Tag);

    [RuntimeImport("cilc_named_mutex_open")]
    private static extern nint cilc_named_mutex_open(in byte name, bool currentUserOnly, bool creates, bool owned, out int status,
        byte* details, nuint capacity);

    [RuntimeImport("cilc_named_mutex_wait")]
    private static extern int cilc_named_mutex_wait(nint mutex, int timeout);

    [RuntimeImport("cilc_named_mutex_release")]
    private static extern int cilc_named_mutex_release(nint mutex);

    [RuntimeImport("cilc_named_mutex_close")]
    private static extern void cilc_named_mutex_close(nint mutex);
}
