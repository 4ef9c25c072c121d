using System;
using System.IO;
using System.Runtime.InteropServices;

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

    // These describe a Windows structured exception, of which there is never one.
    [Replace(MarshalClass)]
    private static nint GetExceptionPointers() => 0;

    [Replace(MarshalClass)]
    private static int GetExceptionCode() => 0;

    /// <summary>
    /// The codes that are documented to map to an exception, and that native code has reason to return.
    /// </summary>
    [Replace(MarshalClass)]
    private static Exception GetExceptionForHRInternal(int code, nint errorInfo)
    {
        Exception exception = (uint)code switch
        {
            0x8000_4001 => new NotImplementedException(),
            0x8000_4002 => new InvalidCastException(),
            0x8000_4003 => new NullReferenceException(),
            0x8000_4005 => new COMException("Unexpected HRESULT has been returned from a call to a COM component."),
            0x8002_0012 => new DivideByZeroException(),
            0x8007_0002 => new FileNotFoundException(),
            0x8007_0003 => new DirectoryNotFoundException(),
            0x8007_0005 => new UnauthorizedAccessException(),
            0x8007_000B => new BadImageFormatException(),
            0x8007_000E => new OutOfMemoryException(),
            0x8007_0026 => new EndOfStreamException(),
            0x8007_0057 => new ArgumentException(),
            0x8007_00CE => new PathTooLongException(),
            0x8007_0216 => new ArithmeticException(),
            0x8013_1500 => new Exception(),
            0x8013_1502 => new ArgumentOutOfRangeException(),
            0x8013_1508 => new IndexOutOfRangeException(),
            0x8013_1509 => new InvalidOperationException(),
            0x8013_1515 => new NotSupportedException(),
            0x8013_1516 => new OverflowException(),
            0x8013_1537 => new FormatException(),
            0x8013_1539 => new PlatformNotSupportedException(),
            0x8013_153B => new OperationCanceledException(),
            0x8013_1620 => new IOException(),
            _ => new COMException($"Error {(uint)code} (0x{code:X8})"),
        };
        exception.HResult = code;
        return exception;
    }
}
