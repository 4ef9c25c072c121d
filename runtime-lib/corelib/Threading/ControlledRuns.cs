using System;
using System.Threading;

namespace Cilc;

/// <summary>
/// Runs an action that a token may abort. Compiled code cannot be stopped at any instruction, so whoever cancels the token
/// while the action runs gets an exception instead.
/// </summary>
internal static class ControlledRuns
{
    [ThreadStatic]
    private static bool isRunning;

    [Replace("System.Runtime.ControlledExecution")]
    private static void Run(Action action, CancellationToken token)
    {
        ArgumentNullException.ThrowIfNull(action);
        if (isRunning)
            throw new InvalidOperationException(SR.InvalidOperation_NestedControlledExecutionRun);
        token.ThrowIfCancellationRequested();
        isRunning = true;
        try
        {
            using (token.UnsafeRegister(_ => throw new PlatformNotSupportedException(SR.PlatformNotSupported_ThreadAbort), null))
                action();
        }
        finally
        {
            isRunning = false;
        }
    }
}
