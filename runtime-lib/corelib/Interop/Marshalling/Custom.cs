using System;
using System.Runtime.InteropServices;

namespace Cilc.Marshalling;

/// <summary>Hands the work to a program's <see cref="ICustomMarshaler"/>, which the stub puts in the transfer.</summary>
internal static unsafe class Custom<T> where T : class
{
    public static void ToNative(ref T? value, ref Transfer transfer) =>
        transfer.Handle = value == null ? 0 : Marshaler(transfer).MarshalManagedToNative(value);

    public static void ToManaged(ref T? value, ref Transfer transfer) =>
        value = transfer.Handle == 0 ? null : (T)Marshaler(transfer).MarshalNativeToManaged(transfer.Handle);

    /// <summary>Only a marshaler that remembers the object can fill it in.</summary>
    public static void ReadBack(ref T? value, ref Transfer transfer)
    {
        if (transfer.Handle != 0)
            Marshaler(transfer).MarshalNativeToManaged(transfer.Handle);
    }

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Handle != 0)
            Marshaler(transfer).CleanUpNativeData(transfer.Handle);
    }

    public static void Discard(ref T? value, ref Transfer transfer)
    {
        if (value != null)
            Marshaler(transfer).CleanUpManagedData(value);
    }

    private static ICustomMarshaler Marshaler(in Transfer transfer) => (ICustomMarshaler)transfer.Prepared!;
}

/// <summary>The instances of one class of custom marshaler: it is asked once for each cookie.</summary>
internal sealed unsafe class CustomInstance<TMarshaler>(string cookie, object marshaler, CustomInstance<TMarshaler>? next)
{
    private static CustomInstance<TMarshaler>? first;

    private readonly string cookie = cookie;
    private readonly object marshaler = marshaler;
    private readonly CustomInstance<TMarshaler>? next = next;

    public static object For(string cookie, delegate*<string, object?> getInstance)
    {
        for (CustomInstance<TMarshaler>? known = first; known != null; known = known.next)
        {
            if (known.cookie == cookie)
                return known.marshaler;
        }
        object marshaler = getInstance(cookie)
            ?? throw new ApplicationException("A call to GetInstance() for custom marshaler '" + typeof(TMarshaler) + "' returned null, which is not allowed.");
        first = new CustomInstance<TMarshaler>(cookie, marshaler, first);
        return marshaler;
    }
}
