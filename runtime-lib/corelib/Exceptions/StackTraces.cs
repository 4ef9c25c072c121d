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

    /// <summary>Made with no constructor, since all of the base class's capture the stack.</summary>
    private sealed class CompiledFrame : StackFrame
    {
        public TraceLine? Line;
    }

    [Replace(ExceptionClass)]
    private static string GetStackTrace(Exception self) => TraceLine.Format(TraceLine.Of(self));

    [Replace(ExceptionClass, "get_Source")]
    private static string? GetSource(Exception self) =>
        self._source ??= self.HasBeenThrown ? TraceLine.Of(self)?.Assembly ?? "<unknown>" : null;

    [Replace(ExceptionClass)]
    private static MethodBase? GetExceptionMethodFromStackTrace(Exception self) =>
        Intrinsics.IsOpen() ? Callers.MethodOf(TraceLine.Of(self)) : self.HasBeenThrown ? throw Unsupported.Metadata() : null;

    [Replace(TraceClass)]
    private static void CaptureStackTrace(StackTrace self, int skip, bool withFiles, Exception? exception)
    {
        TraceLine? first = Skip(exception == null ? CapturingLine() : TraceLine.Of(exception), skip);
        for (TraceLine? line = first; line != null; line = line.Next)
            self._numOfFrames++;
        self._stackFrames = new StackFrame[self._numOfFrames];
        for (int i = 0; first != null; i++, first = first.Next)
        {
            var frame = Unsafe.As<CompiledFrame>(Intrinsics.Allocate<CompiledFrame>());
            frame.InitMembers();
            frame.Line = first;
            Describe(frame, first, withFiles);
            self._stackFrames[i] = frame;
        }
    }

    [Replace(TraceClass)]
    private static void ToString(StackTrace self, StackTrace.TraceFormat format, StringBuilder text)
    {
        string separator = "";
        for (int i = 0; i < self._numOfFrames; i++)
        {
            if (self.GetFrame(i) is CompiledFrame frame)
            {
                frame.Line!.AppendTo(text.Append(separator), withFile: frame._fileName != null);
                separator = "\n";
            }
        }
        if (format == StackTrace.TraceFormat.TrailingNewLine)
            text.Append('\n');
    }

    [Replace(FrameClass)]
    private static void BuildStackFrame(StackFrame self, int skip, bool withFile)
    {
        if (Skip(CapturingLine(), skip) is { } line)
            Describe(self, line, withFile);
    }

    [ClosedOnly, Replace(FrameClass)]
    private static MethodBase GetMethod(StackFrame self) => throw Unsupported.Metadata();

    private static void Describe(StackFrame frame, TraceLine line, bool withFile)
    {
        if (Intrinsics.IsOpen())
            frame._method = Callers.MethodOf(line);
        if (withFile)
            (frame._fileName, frame._lineNumber) = (line.File, line.Line);
    }

    /// <summary>The current stack, from the first method that is not part of capturing it.</summary>
    private static TraceLine? CapturingLine()
    {
        TraceLine? line = TraceLine.OfCurrentThread();
        while (line != null && line.Method.AsSpan().StartsWith("System.Diagnostics."))
            line = line.Next;
        return line;
    }

    private static TraceLine? Skip(TraceLine? line, int count)
    {
        for (; count > 0 && line != null; count--)
            line = line.Next;
        return line;
    }
}
