using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.StubHelpers;

namespace Cilc.Marshalling;

/// <summary>
/// A handle cannot be released during the call. The object for a handle that the call produces is made beforehand, so
/// that running out of memory cannot leak it.
/// </summary>
internal static class SafeHandleArgument<T> where T : SafeHandle
{
    public static void ToNative(ref T value, ref Transfer transfer)
    {
        T handle = value ?? throw new ArgumentNullException("pHandle", SR.ArgumentNull_SafeHandle);
        bool added = false;
        handle.DangerousAddRef(ref added);
        transfer.Held = handle;
        transfer.Handle = handle.handle;
    }

    public static void Prepare(ref T value, ref Transfer transfer)
    {
        T handle = Generated.Construct<T>();
        transfer.Prepared = handle;
        transfer.Handle = handle.handle;
    }

    public static void ToManaged(ref T value, ref Transfer transfer)
    {
        if (transfer.Held != null && Unsafe.As<T>(transfer.Held).handle == transfer.Handle)
            return;
        value = Unsafe.As<T>(transfer.Prepared)!;
        value.handle = transfer.Handle;
    }

    public static void Free(ref Transfer transfer) => Unsafe.As<T>(transfer.Held)?.DangerousRelease();
}

internal static class CriticalHandleArgument<T> where T : CriticalHandle
{
    public static void ToNative(ref T value, ref Transfer transfer)
    {
        transfer.Held = value;
        transfer.Handle = value.handle;
    }

    public static void Prepare(ref T value, ref Transfer transfer)
    {
        T handle = Generated.Construct<T>();
        transfer.Prepared = handle;
        transfer.Handle = handle.handle;
    }

    public static void ToManaged(ref T value, ref Transfer transfer)
    {
        if (transfer.Held != null && Unsafe.As<T>(transfer.Held).handle == transfer.Handle)
            return;
        value = Unsafe.As<T>(transfer.Prepared)!;
        value.handle = transfer.Handle;
    }

    public static void Free(ref Transfer transfer) => GC.KeepAlive(transfer.Held);
}

internal static class SafeHandleField
{
    public static void ToNative(ref SafeHandle value, ref Transfer transfer) =>
        transfer.Handle = HandleMarshaler.ConvertSafeHandleToNative(value, ref transfer.Cleanup);

    public static void ToManaged(ref SafeHandle? value, ref Transfer transfer)
    {
        if (value?.handle != transfer.Handle)
            HandleMarshaler.ThrowSafeHandleFieldChanged();
    }
}

internal static class CriticalHandleField
{
    public static void ToNative(ref CriticalHandle value, ref Transfer transfer)
    {
        transfer.Handle = value.handle;
        transfer.KeepAlive(value);
    }

    public static void ToManaged(ref CriticalHandle? value, ref Transfer transfer)
    {
        if (value?.handle != transfer.Handle)
            HandleMarshaler.ThrowCriticalHandleFieldChanged();
    }
}

internal static class HandleRefArgument
{
    public static void ToNative(ref HandleRef value, ref Transfer transfer)
    {
        transfer.Held = value.Wrapper;
        transfer.Handle = value.Handle;
    }

    public static void Free(ref Transfer transfer) => GC.KeepAlive(transfer.Held);
}

/// <summary>The handle of a type, method or field, which stays loaded during the call.</summary>
internal static class RuntimeHandleArgument<T> where T : struct
{
    public static void ToNative(ref T value, ref Transfer transfer)
    {
        transfer.Held = Unsafe.As<T, object?>(ref value);
        transfer.Handle = typeof(T) == typeof(RuntimeTypeHandle) ? Unsafe.As<T, RuntimeTypeHandle>(ref value).Value
            : typeof(T) == typeof(RuntimeMethodHandle) ? Unsafe.As<T, RuntimeMethodHandle>(ref value).Value
            : Unsafe.As<T, RuntimeFieldHandle>(ref value).Value;
    }

    public static void Free(ref Transfer transfer) => GC.KeepAlive(transfer.Held);
}
