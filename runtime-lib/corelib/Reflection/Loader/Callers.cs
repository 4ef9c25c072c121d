using System;
using System.Reflection;
using System.Threading;

namespace Cilc;

/// <summary>
/// Who is on the stack. The compiler answers most calls that ask about their own caller: see
/// <c>intrinsics/callers.rs</c>.
/// </summary>
[OpenOnly]
internal static unsafe class Callers
{
    public static MethodBase? MethodAt(nint handle) =>
        handle == 0 ? null : RuntimeType.GetMethodBase(null, new RuntimeMethodHandleInternal(handle));

    public static MethodBase? MethodOf(TraceLine? line) => line == null ? null : MethodAt(HandleOf(line));

    /// <summary>Zero if the method is unknown.</summary>
    public static nint HandleOf(TraceLine line) =>
        line.IsNumbered ? cilc_numbered_method(line.Row) : cilc_frame_method(in Libc.Encode(line.Assembly), line.Row);

    [Replace("System.Reflection.MethodBase")]
    private static MethodBase? GetCurrentMethod() => MethodOf(OutsideCoreLibrary(TraceLine.OfCurrentThread()));

    [Replace("System.Reflection.Assembly")]
    public static RuntimeAssembly GetExecutingAssembly(ref StackCrawlMark mark)
    {
        TraceLine? line = OutsideCoreLibrary(TraceLine.OfCurrentThread());
        if (mark == StackCrawlMark.LookForMyCallersCaller)
            line = BeyondReflection(line?.Next) ?? line;
        Assembly? assembly = line == null ? null : line.IsNumbered ? MethodOf(line)?.Module.Assembly : Binding.Embedded(line.Assembly, "");
        return (RuntimeAssembly)(assembly ?? typeof(object).Assembly);
    }

    private static TraceLine? OutsideCoreLibrary(TraceLine? line)
    {
        while (line is { IsInCoreLibrary: true })
            line = line.Next;
        return line;
    }

    /// <summary>A method that is invoked through reflection counts as called by whoever asked for that.</summary>
    private static TraceLine? BeyondReflection(TraceLine? line)
    {
        while (line is { IsInCoreLibrary: true } && IsReflection(line.Method))
            line = line.Next;
        return line;
    }

    private static bool IsReflection(ReadOnlySpan<char> method) =>
        method.StartsWith("System.Reflection.") || method.StartsWith("System.RuntimeType.") || method.StartsWith("System.Activator.")
        || method.StartsWith("System.RuntimeMethodHandle.") || method.StartsWith("System.Delegate.") || method.StartsWith("InvokeStub_");

    [RuntimeImport("cilc_numbered_method")]
    private static extern nint cilc_numbered_method(int number);

    [RuntimeImport("cilc_frame_method")]
    private static extern nint cilc_frame_method(in byte assembly, int row);
}
