using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Throws <see cref="OutOfMemoryException"/> even when there is no room for one.</summary>
internal static class OutOfMemory
{
    private const int HResult = unchecked((int)0x8007_000E);

    /// <summary>Shared by all threads, so it never gets a stack trace.</summary>
    private static Exception? lastResort;

    /// <summary>
    /// Set while throwing itself allocates. If that fails, trying to allocate an exception for it could go on for ever.
    /// </summary>
    [ThreadStatic]
    public static bool UseLastResort;

    public static void Prepare() => lastResort = Create();

    [Replace("System.Exception", "IsImmutableAgileException")]
    public static bool IsLastResort(Exception exception) => exception == lastResort;

    [RuntimeExport("cilc_throw_out_of_memory")]
    private static void Throw()
    {
        if (UseLastResort)
            throw lastResort!;
        Exception exception;
        UseLastResort = true;
        try
        {
            exception = Create();
        }
        catch (OutOfMemoryException shared)
        {
            exception = shared;
        }
        UseLastResort = false;
        throw exception;
    }

    /// <summary>Like the one that <c>dotnet</c> throws, it has no message of its own.</summary>
    private static Exception Create()
    {
        var exception = Unsafe.As<Exception>(Intrinsics.Allocate<OutOfMemoryException>());
        exception._HResult = HResult;
        return exception;
    }
}
