using System;

namespace Cilc;

/// <summary>
/// Describes the exception that a thread is dispatching or handling, as Windows would. Programs ask in <c>Dispose</c>, to
/// tell a failure from a success.
/// </summary>
internal static unsafe class InFlight
{
    private const string MarshalClass = "System.Runtime.InteropServices.Marshal";
    private const int AccessViolation = unchecked((int)0xC0000005);
    private const int DivideByZero = unchecked((int)0xC0000094);
    private const int Managed = unchecked((int)0xE0434352);

    /// <summary><c>EXCEPTION_POINTERS</c> with no context, and then its <c>EXCEPTION_RECORD</c>.</summary>
    private struct Pointers
    {
        public long* Record;
        public nint Context;
        public fixed long Words[19];
    }

    [ThreadStatic]
    private static Pointers pointers;

    [Replace(MarshalClass)]
    private static nint GetExceptionPointers()
    {
        // Thread statics do not move.
        fixed (Pointers* own = &pointers)
        {
            own->Record = own->Words;
            own->Record[0] = (uint)GetExceptionCode();
            return own->Record[0] == 0 ? 0 : (nint)own;
        }
    }

    [Replace(MarshalClass)]
    private static int GetExceptionCode() => cilc_exception_in_flight() switch
    {
        null => 0,
        NullReferenceException => AccessViolation,
        DivideByZeroException => DivideByZero,
        _ => Managed,
    };

    [RuntimeImport("cilc_exception_in_flight")]
    private static extern Exception? cilc_exception_in_flight();
}
