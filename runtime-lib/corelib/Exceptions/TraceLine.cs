using System;
using System.Runtime.CompilerServices;
using System.Text;

namespace Cilc;

/// <summary>
/// A frame of a stack trace, and through <see cref="Next"/> the rest. They come from the compiler's table, with no
/// reflection. Code that needs more than the text of a trace must call <see cref="Demands.FrameDetails"/>.
/// </summary>
internal sealed unsafe class TraceLine
{
    /// <summary>The runtime's <c>TraceFrame</c>.</summary>
    private struct Frame
    {
        public nint Function;
        public byte* Assembly;
        public byte* BareName;
        public byte* File;
        public int Line;
        public int Column;
        public int Row;
        public int ILOffset;
        public int NativeOffset;
        public uint Flags;
        public void* Record;
    }

    private Frame frame;

    /// <summary>It keeps the frame's records alive.</summary>
    public Arena? Arena;

    /// <summary>The exception was caught here, and dispatched again from the next line.</summary>
    public bool EndsThrow;

    public TraceLine? Next;

    public bool IsInCoreLibrary => frame.Assembly == null;
    public bool IsInDiagnostics => Has(FrameFlags.Diagnostics);
    public bool IsShown => !Has(FrameFlags.Hidden) || Next == null;
    public string Assembly => IsInCoreLibrary ? "System.Private.CoreLib" : Text.Decode(frame.Assembly);
    public string? File => frame.File == null ? null : Text.Decode(frame.File);
    public int Line => frame.Line;
    public int Column => frame.Column;
    public int ILOffset => frame.ILOffset;
    public int NativeOffset => frame.NativeOffset;
    public bool DefersAborts => Has(FrameFlags.DefersAborts);

    /// <summary>The method was loaded or generated at run time.</summary>
    public bool IsNumbered => Has(FrameFlags.Numbered);

    /// <summary>In the MethodDef table of its assembly; or the runtime's number for it, if it <see cref="IsNumbered"/>.</summary>
    public int Row => frame.Row;

    /// <summary>Only in a closed program.</summary>
    public string BareName => Text.Decode(frame.BareName);

    private bool Has(uint flag) => (frame.Flags & flag) != 0;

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
                    (first, isDispatchedFromHere) = (repeated.Next, repeated.EndsThrow);
                }
                (outermost!.Next, outermost.EndsThrow) = (first, isDispatchedFromHere);
                (first, isDispatchedFromHere, rethrower) = (innermost, false, 0);
            }
            isDispatchedFromHere |= frames.Reason == ThrowReason.Dispatched;
            if (frames.Reason == ThrowReason.Rethrown && first != null)
                rethrower = first.frame.Function;
        }
        return WithoutInlinedFramework(first);
    }

    public static TraceLine? OfCurrentThread() => WithoutInlinedFramework(AllOfCurrentThread());

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static TraceLine? AllOfCurrentThread()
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

    /// <summary>Drops the frames that <c>dotnet</c> never has, since its copy of the framework is optimised.</summary>
    private static TraceLine? WithoutInlinedFramework(TraceLine? first)
    {
        ref TraceLine? link = ref first;
        while (link is { Next: { } caller })
        {
            if (link.Has(FrameFlags.InlinedInFramework) && caller.Has(FrameFlags.Framework) && !link.EndsThrow)
                link = caller;
            else
                link = ref link.Next;
        }
        return first;
    }

    /// <summary>The lines for one return address: a method, then those that it is inlined into.</summary>
    private static TraceLine? At(nint address, out TraceLine? outermost)
    {
        Frame frame = default;
        if (!cilc_trace_find(address, ref frame))
            return outermost = null;
        TraceLine innermost = outermost = new TraceLine { frame = frame, Arena = ThrownFrames.ArenaOf(address) };
        while (cilc_trace_outer(ref frame))
            outermost = outermost.Next = new TraceLine { frame = frame, Arena = ThrownFrames.ArenaOf(address) };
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

    /// <summary>Gives the lines that are shown from <paramref name="first"/> on, with no line break at the end.</summary>
    public static string Format(TraceLine? first)
    {
        var text = new StringBuilder();
        for (TraceLine? line = first; line != null; line = line.Next)
        {
            if (!line.IsShown)
                continue;
            if (text.Length != 0)
                text.Append('\n');
            line.AppendTo(text, line.File, line.Line);
        }
        return text.ToString();
    }

    public void AppendTo(StringBuilder text, string? file, int line)
    {
        text.Append("   at ").Append(Method);
        if (file != null)
            text.Append(" in ").Append(file).Append(":line ").Append(((uint)line).ToString());
        if (EndsThrow && !Has(FrameFlags.Async))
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
