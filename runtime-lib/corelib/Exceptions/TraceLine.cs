using System;
using System.Runtime.CompilerServices;
using System.Text;

namespace Cilc;

/// <summary>
/// A line of a stack trace, and through <see cref="Next"/> the rest. They come from the compiler's table, with no
/// reflection.
/// </summary>
internal sealed unsafe class TraceLine
{
    /// <summary>The runtime's <c>TraceFrame</c>.</summary>
    private struct Frame
    {
        public nint Function;
        public byte* Assembly;
        public byte* File;
        public int Line;
        public uint Flags;
        public fixed long Cursor[2];
    }

    private const uint AsyncFlag = 0x1;

    private Frame frame;

    /// <summary>The exception was caught here, and dispatched again from the next line.</summary>
    private bool endsThrow;

    public TraceLine? Next;

    public bool IsInCoreLibrary => frame.Assembly == null;
    public string Assembly => IsInCoreLibrary ? "System.Private.CoreLib" : Text.Decode(frame.Assembly);
    public string? File => frame.File == null ? null : Text.Decode(frame.File);
    public int Line => frame.Line;

    public string Method
    {
        get
        {
            string name = "";
            for (nuint index = 0; cilc_trace_name_part(ref frame, index) is var part && part != 0; index++)
                name += Text.Decode((byte*)part);
            return name;
        }
    }

    public static TraceLine? Of(Exception exception)
    {
        // The frames are linked from the last, so the lines are put together backwards.
        TraceLine? first = null;
        bool isDispatchedFromHere = false;
        nint rethrower = 0;
        for (ThrownFrames? frames = ThrownFrames.Of(exception); frames != null; frames = frames.Earlier)
        {
            for (int i = frames.Addresses.Length - 1; i >= 0; i--)
            {
                if (At(frames.Addresses[i], out TraceLine? outermost) is not { } innermost)
                    continue;
                // A method that rethrows is shown once, where it caught.
                if (innermost.frame.Function == rethrower)
                {
                    TraceLine repeated = first!.Outermost();
                    (first, isDispatchedFromHere) = (repeated.Next, repeated.endsThrow);
                }
                (outermost!.Next, outermost.endsThrow) = (first, isDispatchedFromHere);
                (first, isDispatchedFromHere, rethrower) = (innermost, false, 0);
            }
            isDispatchedFromHere |= frames.Reason == ThrowReason.Dispatched;
            if (frames.Reason == ThrowReason.Rethrown && first != null)
                rethrower = first.frame.Function;
        }
        return first;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static TraceLine? OfCurrentThread()
    {
        var addresses = new nint[cilc_backtrace(null, 0)];
        fixed (nint* start = addresses)
            cilc_backtrace(start, addresses.Length);
        TraceLine? first = null;
        for (int i = addresses.Length - 1; i >= 0; i--)
        {
            if (At(addresses[i], out TraceLine? outermost) is { } innermost)
                (outermost!.Next, first) = (first, innermost);
        }
        return first;
    }

    /// <summary>The lines for one return address: a method, then those that it is inlined into.</summary>
    private static TraceLine? At(nint address, out TraceLine? outermost)
    {
        Frame frame = default;
        if (!cilc_trace_find(address, ref frame))
            return outermost = null;
        TraceLine innermost = outermost = new TraceLine { frame = frame };
        while (cilc_trace_outer(ref frame))
            outermost = outermost.Next = new TraceLine { frame = frame };
        return innermost;
    }

    /// <summary>The last line of the same return address.</summary>
    private TraceLine Outermost()
    {
        TraceLine line = this;
        for (Frame outer = frame; cilc_trace_outer(ref outer);)
            line = line.Next!;
        return line;
    }

    /// <summary>Gives all lines from <paramref name="first"/> on, with no line break at the end.</summary>
    public static string Format(TraceLine? first)
    {
        var text = new StringBuilder();
        for (TraceLine? line = first; line != null; line = line.Next)
        {
            if (line != first)
                text.Append('\n');
            line.AppendTo(text, withFile: true);
        }
        return text.ToString();
    }

    public void AppendTo(StringBuilder text, bool withFile)
    {
        text.Append("   at ").Append(Method);
        if (withFile && File is { } file)
            text.Append(" in ").Append(file).Append(":line ").Append(((uint)Line).ToString());
        if (endsThrow && (frame.Flags & AsyncFlag) == 0)
            text.Append('\n').Append(SR.Exception_EndStackTraceFromPreviousThrow);
    }

    [RuntimeImport("cilc_backtrace")]
    private static extern nint cilc_backtrace(nint* addresses, nint capacity);

    [RuntimeImport("cilc_trace_find")]
    private static extern bool cilc_trace_find(nint returnAddress, ref Frame frame);

    [RuntimeImport("cilc_trace_outer")]
    private static extern bool cilc_trace_outer(ref Frame frame);

    [RuntimeImport("cilc_trace_name_part")]
    private static extern nint cilc_trace_name_part(ref Frame frame, nuint index);
}
