using System;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text;

namespace Cilc;

/// <summary>
/// The framework's ways of showing a stack, answered from <see cref="TraceLine"/>s. Frames have a
/// <see cref="MethodBase"/> only in an open program.
/// </summary>
internal static class StackTraces
{
    private const string ExceptionClass = "System.Exception";
    private const string TraceClass = "System.Diagnostics.StackTrace";
    private const string FrameClass = "System.Diagnostics.StackFrame";

    [Replace(ExceptionClass)]
    private static string GetStackTrace(Exception self) => TraceLine.Format(TraceLine.Of(self));

    // These two want only text, so they do without the details that a StackTrace needs.
    [Replace(ExceptionClass)]
    private static void SetCurrentStackTrace(Exception self) => self.SetRemoteStackTrace(TraceLine.Format(TraceLine.OfCurrentThread()));

    [Replace("System.Environment", "get_StackTrace"), MethodImpl(MethodImplOptions.NoInlining)]
    private static string GetCurrentStackTrace() => TraceLine.Format(TraceLine.OfCurrentThread());

    [Replace(ExceptionClass, "get_Source")]
    private static string? GetSource(Exception self)
    {
        Demands.FrameDetails();
        return self._source ??= self.HasBeenThrown ? TraceLine.Of(self)?.Assembly ?? "<unknown>" : null;
    }

    [Replace(ExceptionClass)]
    private static MethodBase? GetExceptionMethodFromStackTrace(Exception self) =>
        Intrinsics.IsOpen() ? Callers.MethodOf(TraceLine.Of(self)) : self.HasBeenThrown ? throw Unsupported.Metadata() : null;

    [Replace(TraceClass)]
    private static void CaptureStackTrace(StackTrace self, int skip, bool withFiles, Exception? exception)
    {
        TraceLine? first = exception == null ? CapturingLine(skip) : Skip(TraceLine.Of(exception), skip);
        for (TraceLine? line = first; line != null; line = line.Next)
            self._numOfFrames++;
        self._stackFrames = new StackFrame[self._numOfFrames];
        for (int i = 0; first != null; i++, first = first.Next)
        {
            // Every constructor would capture the stack again.
            var frame = self._stackFrames[i] = (StackFrame)Intrinsics.Allocate<StackFrame>();
            Describe(frame, first, withFiles);
            frame._isLastFrameFromForeignExceptionStackTrace = first.EndsThrow;
        }
    }

    [ClosedOnly, Replace(TraceClass)]
    private static void ToString(StackTrace self, StackTrace.TraceFormat format, StringBuilder text)
    {
        string separator = "";
        for (int i = 0; i < self._numOfFrames; i++)
        {
            if (self.GetFrame(i) is { } frame && LineOf(frame) is { } line && (line.IsShown || i == self._numOfFrames - 1))
            {
                line.AppendTo(text.Append(separator), frame.GetFileName(), frame.GetFileLineNumber());
                separator = "\n";
            }
        }
        if (format == StackTrace.TraceFormat.TrailingNewLine)
            text.Append('\n');
    }

    [Replace(FrameClass)]
    private static void BuildStackFrame(StackFrame self, int skip, bool withFile)
    {
        if (CapturingLine(skip) is { } line)
            Describe(self, line, withFile);
    }

    [Replace(FrameClass)]
    private static int GetILOffset(StackFrame self)
    {
        Demands.ILOffsets();
        return self._ilOffset;
    }

    [ClosedOnly, Replace(FrameClass)]
    private static MethodBase GetMethod(StackFrame self) => throw Unsupported.Metadata();

    [ClosedOnly, Replace(FrameClass)]
    private static string ToString(StackFrame self)
    {
        if (LineOf(self) is not { } line)
            return "<null>\n";
        // A trace has the type parameters in square brackets after the name.
        string name = line.BareName, method = line.Method;
        int end = method.IndexOf('(') - 1, start = method.LastIndexOf('[', end) + 1;
        if (method[end] == ']' && method.AsSpan(0, start - 1).EndsWith(name))
            name += "<" + method[start..end] + ">";
        return name + " at offset " + self._nativeOffset.ToString() + " in file:line:column " + (self._fileName ?? "<filename unknown>")
            + ":" + self._lineNumber.ToString() + ":" + self._columnNumber.ToString() + "\n";
    }

    private static void Describe(StackFrame frame, TraceLine line, bool withFile)
    {
        Demands.FrameDetails();
        if (Intrinsics.IsOpen())
            frame._method = Callers.MethodOf(line);
        else
            LineOf(frame) = line;
        (frame._ilOffset, frame._nativeOffset) = (line.ILOffset, line.NativeOffset);
        if (withFile)
            (frame._fileName, frame._lineNumber, frame._columnNumber) = (line.File, line.Line, line.Column);
    }

    /// <summary>A closed program keeps the line in the place of the method, whose other readers are all replaced.</summary>
    private static ref TraceLine? LineOf(StackFrame frame) => ref Unsafe.As<MethodBase?, TraceLine?>(ref frame._method);

    /// <summary>
    /// The current stack, from <paramref name="skip"/> frames past the first method that is not part of capturing it.
    /// A negative number goes back into those that are.
    /// </summary>
    private static TraceLine? CapturingLine(int skip)
    {
        TraceLine? first = TraceLine.OfCurrentThread();
        for (TraceLine? line = first; line is { IsInDiagnostics: true }; line = line.Next)
            skip++;
        // A sum that has overflowed is negative too, and there are never that many frames.
        return skip < 0 ? null : Skip(first, skip);
    }

    private static TraceLine? Skip(TraceLine? line, int count)
    {
        for (; count > 0 && line != null; count--)
            line = line.Next;
        return line;
    }
}
