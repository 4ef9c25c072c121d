using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>The messages that the framework fetches from CoreCLR's native resources.</summary>
internal static unsafe class Messages
{
    private const int FileNotFound = unchecked((int)0x80070002);
    private const int BadFormat = unchecked((int)0x8007000B);
    private const int FileLoad = unchecked((int)0x80131621);

    [Replace("System.Exception")]
    private static string GetMessageFromNativeResources(Exception.ExceptionMessageKind kind) => kind switch
    {
        Exception.ExceptionMessageKind.ThreadAbort => "Thread was being aborted.",
        Exception.ExceptionMessageKind.ThreadInterrupted => "Thread was interrupted from a waiting state.",
        _ => "Insufficient memory to continue the execution of the program.",
    };

    /// <summary>Only asked for by an exception that was deserialised without its message.</summary>
    [QCall]
    private static void GetTypeLoadExceptionMessage(int resourceId, StringHandleOnStack format) =>
        *(string*)format._ptr = "Could not load type '{0}' from assembly '{1}'.";

    [Replace("System.IO.FileLoadException")]
    private static string FormatFileLoadExceptionMessage(string? fileName, int hResult)
    {
        string reason = hResult switch
        {
            FileNotFound => "The system cannot find the file specified.\n",
            BadFormat => "An attempt was made to load a program with an incorrect format.\n",
            FileLoad => "Could not find or load a specific file. (0x80131621)",
            _ => "(0x" + hResult.ToString("X8") + ")",
        };
        return "Could not load file or assembly '" + fileName + "'. " + reason;
    }
}
