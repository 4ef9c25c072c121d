using System.Text;

namespace Cilc;

/// <summary>
/// The parts of the C library that the support assembly uses. The calls make no transition: a collection stops the thread
/// inside them as it would in managed code, and finds their arguments on its stack.
/// </summary>
internal static unsafe class Libc
{
    public const int RTLD_LAZY = 1;

    /// <summary>That of <c>d_name</c> in what <see cref="readdir"/> gives.</summary>
    public const int EntryNameOffset = 19;

    public static ref int Errno => ref *__errno_location();

    /// <summary>The start of the text in UTF-8, with a zero byte after it.</summary>
    public static ref readonly byte Encode(string text) => ref Encoding.UTF8.GetBytes(text + "\0")[0];

    [RuntimeImport("dlopen")]
    public static extern nint dlopen(in byte path, int flags);

    [RuntimeImport("dlclose")]
    public static extern int dlclose(nint library);

    [RuntimeImport("dlerror")]
    public static extern byte* dlerror();

    [RuntimeImport("opendir")]
    public static extern void* opendir(in byte path);

    [RuntimeImport("readdir")]
    public static extern byte* readdir(void* directory);

    [RuntimeImport("closedir")]
    public static extern int closedir(void* directory);

    [RuntimeImport("getenv")]
    public static extern byte* getenv(in byte name);

    [RuntimeImport("getrandom")]
    public static extern nint getrandom(byte* buffer, nint size, uint flags);

    [RuntimeImport("gettid")]
    public static extern int gettid();

    [RuntimeImport("sched_getscheduler")]
    public static extern int sched_getscheduler(int thread);

    [RuntimeImport("sched_setscheduler")]
    public static extern int sched_setscheduler(int thread, int policy, in int priority);

    [RuntimeImport("sched_yield")]
    public static extern int sched_yield();

    [RuntimeImport("write")]
    public static extern nint write(int file, in byte bytes, nint count);

    [RuntimeImport("__errno_location")]
    private static extern int* __errno_location();
}
