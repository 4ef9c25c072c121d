using System;

namespace Cilc;

/// <summary>The error codes of native calls.</summary>
internal static class NativeErrors
{
    private const string MarshalClass = "System.Runtime.InteropServices.Marshal";

    [ThreadStatic]
    private static int lastPInvokeError;

    [Replace(MarshalClass)]
    private static int GetLastPInvokeError() => lastPInvokeError;

    [Replace(MarshalClass)]
    private static void SetLastPInvokeError(int error) => lastPInvokeError = error;

    [Replace(MarshalClass)]
    private static int GetLastSystemError() => Libc.Errno;

    [Replace(MarshalClass)]
    private static void SetLastSystemError(int error) => Libc.Errno = error;
}
