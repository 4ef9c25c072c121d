using System;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

namespace Cilc;

internal static partial class Helpers
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Throw(object? thrown)
    {
        Exception exception = thrown as Exception
            ?? (thrown == null ? new NullReferenceException() : new RuntimeWrappedException(thrown));
        if (Throwing.IsDispatching)
        {
            Throwing.IsDispatching = false;
            Throwing.Raise(exception, ThrowReason.Dispatched);
        }
        exception._stackTrace = exception._stackTraceString = null;
        Throwing.Raise(exception, ThrowReason.None);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Rethrow(object exception) =>
        Throwing.Raise(Unsafe.As<Exception>(exception), ThrowReason.Rethrown);

    /// <summary>The object that was thrown, for assemblies whose handlers do not ask for the wrapper.</summary>
    public static object Unwrap(object exception) =>
        exception is RuntimeWrappedException wrapper ? wrapper.WrappedException : exception;
}

/// <summary>How some frames follow the earlier ones in a trace.</summary>
internal enum ThrowReason
{
    /// <summary>They simply go on.</summary>
    None,
    /// <summary>After <c>throw;</c>, so they start in the method where the earlier ones end.</summary>
    Rethrown,
    /// <summary>After <see cref="ExceptionDispatchInfo.Throw()"/>, perhaps on another thread.</summary>
    Dispatched,
}

/// <summary>
/// What <c>Exception._stackTrace</c> holds: the return addresses that the exception has passed, innermost first. It never
/// changes, so capturing it takes no copy, and threads that throw one exception at once cannot damage it.
/// </summary>
internal sealed class ThrownFrames(ThrownFrames? earlier, ThrowReason reason, nint[] addresses)
{
    public readonly ThrownFrames? Earlier = earlier;
    public readonly ThrowReason Reason = reason;
    public readonly nint[] Addresses = addresses;

    /// <summary>For each address, where its frame's records lie if they could be freed. Null if none could.</summary>
    public readonly Arena?[]? Arenas = Intrinsics.IsOpen() ? ArenasOf(addresses) : null;

    public static Arena? ArenaOf(nint address) => Arena.At(address & nint.MaxValue);

    private static Arena?[]? ArenasOf(nint[] addresses)
    {
        Arena?[]? arenas = null;
        for (int i = 0; i < addresses.Length; i++)
        {
            if (ArenaOf(addresses[i]) is { } arena)
                (arenas ??= new Arena?[addresses.Length])[i] = arena;
        }
        return arenas;
    }

    public static ThrownFrames? Of(Exception exception) => Unsafe.As<ThrownFrames>(exception._stackTrace);
}

/// <summary>The managed side of the runtime's unwinder.</summary>
internal static unsafe class Throwing
{
    private const string ExceptionClass = "System.Exception";

    /// <summary>The next throw on this thread continues a trace that has just been restored.</summary>
    [ThreadStatic]
    public static bool IsDispatching;

    [ThreadStatic]
    private static bool isInFirstChanceHandler;

    private static EventHandler<FirstChanceExceptionEventArgs>? firstChanceHandlers;
    private static StaticLock handlersLock;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Raise(Exception exception, ThrowReason reason)
    {
        if (System.Diagnostics.Tracing.EventSource.IsSupported)
            EventSources.CountException();
        if (firstChanceHandlers is { } handlers)
            RaiseFirstChance(handlers, exception);
        cilc_throw(exception, reason);
    }

    [RuntimeExport("cilc_record_frames")]
    private static void RecordFrames(Exception exception, ThrowReason reason, nint* addresses, nint count)
    {
        if (OutOfMemory.IsLastResort(exception))
            return;
        OutOfMemory.UseLastResort = true;
        try
        {
            var copy = new nint[count];
            for (int i = 0; i < copy.Length; i++)
                copy[i] = addresses[i];
            exception._stackTrace = new ThrownFrames(ThrownFrames.Of(exception), reason, copy);
        }
        catch (OutOfMemoryException)
        {
            // The exception matters more than its trace.
        }
        OutOfMemory.UseLastResort = false;
    }

    [Replace(ExceptionClass)]
    private static void PrepareForForeignExceptionRaise() => IsDispatching = true;

    [QCall]
    private static void ExceptionNative_GetFrozenStackTrace(ObjectHandleOnStack exception, ObjectHandleOnStack trace) =>
        *(object?*)trace._ptr = (*(Exception*)exception._ptr)._stackTrace;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void RaiseFirstChance(EventHandler<FirstChanceExceptionEventArgs> handlers, Exception exception)
    {
        if (isInFirstChanceHandler || OutOfMemory.IsLastResort(exception))
            return;
        isInFirstChanceHandler = true;
        try
        {
            handlers(null, new FirstChanceExceptionEventArgs(exception));
        }
        catch (Exception)
        {
            // A handler cannot replace the exception that it was told of.
        }
        isInFirstChanceHandler = false;
    }

    [Replace("System.AppContext", "add_FirstChanceException")]
    private static void AddFirstChanceHandler(EventHandler<FirstChanceExceptionEventArgs>? handler)
    {
        using (handlersLock.Enter())
            firstChanceHandlers += handler;
    }

    [Replace("System.AppContext", "remove_FirstChanceException")]
    private static void RemoveFirstChanceHandler(EventHandler<FirstChanceExceptionEventArgs>? handler)
    {
        using (handlersLock.Enter())
            firstChanceHandlers -= handler;
    }

    /// <summary>Does not return.</summary>
    [RuntimeImport("cilc_throw")]
    private static extern void cilc_throw(Exception exception, ThrowReason reason);
}
