namespace Cilc;

/// <summary>
/// No managed debugger can attach to a compiled program, so these act as they do on <c>dotnet</c> without one.
/// </summary>
internal static class Debugging
{
    private const string DebuggerType = "System.Diagnostics.Debugger";

    [Replace(DebuggerType, "get_IsAttached")]
    [Replace(DebuggerType, "IsLogging")]
    [Replace(DebuggerType, "Launch")]
    private static bool No() => false;

    [Replace(DebuggerType, "Break")]
    [Replace(DebuggerType, "NotifyOfCrossThreadDependency")]
    private static void Ignore() { }

    [Replace(DebuggerType)]
    private static void Log(int level, string? category, string? message) { }
}
