using System;
using System.StubHelpers;

namespace Cilc.Marshalling;

internal unsafe struct IntBool : IMarshaller<bool>
{
    public static void ToNative(ref bool value, ref Transfer transfer) => *(int*)transfer.Address = value ? 1 : 0;

    public static void ToManaged(ref bool value, ref Transfer transfer) => value = *(int*)transfer.Address != 0;
}

internal unsafe struct ByteBool : IMarshaller<bool>
{
    public static void ToNative(ref bool value, ref Transfer transfer) => *transfer.Address = value ? (byte)1 : (byte)0;

    public static void ToManaged(ref bool value, ref Transfer transfer) => value = *transfer.Address != 0;
}

/// <summary>The first byte of a character's UTF-8.</summary>
internal unsafe struct ByteChar : IMarshaller<char>
{
    public static void ToNative(ref char value, ref Transfer transfer) =>
        *transfer.Address = AnsiCharMarshaler.ConvertToNative(value, false, false);

    public static void ToManaged(ref char value, ref Transfer transfer) =>
        value = char.IsAscii((char)*transfer.Address) ? (char)*transfer.Address : '\uFFFD';
}

/// <summary>An OLE Automation date.</summary>
internal unsafe struct Date : IMarshaller<DateTime>
{
    public static void ToNative(ref DateTime value, ref Transfer transfer) => *(double*)transfer.Address = DateMarshaler.ConvertToNative(value);

    public static void ToManaged(ref DateTime value, ref Transfer transfer) =>
        value = new DateTime(DateMarshaler.ConvertToManaged(*(double*)transfer.Address));
}

internal unsafe struct Currency : IMarshaller<decimal>
{
    public static void ToNative(ref decimal value, ref Transfer transfer) => *(long*)transfer.Address = decimal.ToOACurrency(value);

    public static void ToManaged(ref decimal value, ref Transfer transfer) => value = decimal.FromOACurrency(*(long*)transfer.Address);
}

/// <summary><c>LPStruct</c>: a pointer to a copy.</summary>
internal unsafe struct PointerToCopy<T> : IMarshaller<T> where T : unmanaged
{
    public static void ToNative(ref T value, ref Transfer transfer) => *(T*)(transfer.Pointer = Heap.Allocate(1, sizeof(T))) = value;

    public static void ToManaged(ref T value, ref Transfer transfer) => value = *(T*)transfer.Pointer;

    public static void Free(ref Transfer transfer) => Heap.Free(transfer.Pointer);
}

/// <summary>The C heap, in which either side of a call may free what the other allocated.</summary>
internal static unsafe class Heap
{
    /// <summary>Zeroed, and not null even if empty.</summary>
    public static byte* Allocate(int count, int size)
    {
        byte* memory = calloc((nuint)Math.Max(count, 1), (nuint)size);
        return memory != null ? memory : throw new OutOfMemoryException();
    }

    [RuntimeImport("free")]
    public static extern void Free(byte* memory);

    [RuntimeImport("calloc")]
    private static extern byte* calloc(nuint count, nuint size);
}
