using System;
using System.Runtime.CompilerServices;
using System.Text;
using System.Threading;

namespace Cilc;

internal static partial class Helpers
{
    /// <summary>For the filter round a call from native code, if the exception cannot be unwound into that code.</summary>
    public static void UnhandledFilter(object exception)
    {
        Crashes.ReportUnhandled(Unsafe.As<Exception>(exception));
        Crashes.Abort();
    }
}

/// <summary>The ends of a process that are reported on standard error, in the words of <c>dotnet</c>.</summary>
internal static unsafe class Crashes
{
    /// <summary>
    /// The filter at the bottom of each thread, whose handler calls <see cref="Abort"/>. It accepts everything, so the
    /// report comes first and <c>finally</c> blocks run after it.
    /// </summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool ReportUnhandled(Exception exception)
    {
        try
        {
            AppContext.OnUnhandledException(exception);
            if (RuntimeHelpers.GetMethodTable(exception) == Intrinsics.MethodTableOf<OutOfMemoryException>())
                Write("Out of memory.\n"u8);
            else
                Write("Unhandled exception. " + exception.ToString() + "\n");
        }
        catch (OutOfMemoryException)
        {
            Write("Out of memory.\n"u8);
        }
        catch (Exception)
        {
            Write("Unhandled exception. \n   Cannot print exception string because Exception.ToString() failed.\n"u8);
        }
        return true;
    }

    [Replace("System.Environment")]
    private static void FailFast(ref StackCrawlMark mark, string? message, Exception? exception, string? source)
    {
        try
        {
            Write("Process terminated.\n"u8);
            WriteLine(source);
            WriteLine(message);
            WriteLine(TraceLine.Format(TraceLine.OfCurrentThread()));
            WriteLine(exception?.ToString());
        }
        catch (Exception)
        {
            // The process must end, however little of the report could be made.
        }
        Abort();
    }

    private static void WriteLine(string? text)
    {
        if (text != null)
            Write(text + "\n");
    }

    public static void Write(string text) => Write(Encoding.UTF8.GetBytes(text));

    public static void Write(ReadOnlySpan<byte> text)
    {
        const int StandardError = 2;
        while (!text.IsEmpty && Libc.write(StandardError, in text[0], text.Length) is > 0 and nint written)
            text = text.Slice((int)written);
    }

    /// <summary>Does not return.</summary>
    [RuntimeImport("cilc_abort")]
    public static extern void Abort();
}
