using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Unicode;

namespace Cilc.Marshalling;

/// <summary>Converts a run of elements, whose native forms lie side by side.</summary>
internal interface IElements<T>
{
    static abstract void Write(Span<T> elements, Transfer transfer);

    static abstract void Read(Span<T> elements, Transfer transfer);

    static virtual void Free(Transfer transfer) { }
}

internal unsafe struct CopiedElements<T> : IElements<T>
{
    public static void Write(Span<T> elements, Transfer transfer) => elements.CopyTo(new Span<T>(transfer.Address, elements.Length));

    public static void Read(Span<T> elements, Transfer transfer) => new Span<T>(transfer.Address, elements.Length).CopyTo(elements);
}

internal unsafe struct ConvertedElements<T, TMarshaller> : IElements<T> where TMarshaller : IMarshaller<T>
{
    public static void Write(Span<T> elements, Transfer transfer)
    {
        for (int i = 0; i < elements.Length; i++, transfer.Address += transfer.Stride)
            TMarshaller.ToNative(ref elements[i], ref transfer);
    }

    public static void Read(Span<T> elements, Transfer transfer)
    {
        for (int i = 0; i < elements.Length; i++, transfer.Address += transfer.Stride)
            TMarshaller.ToManaged(ref elements[i], ref transfer);
    }

    public static void Free(Transfer transfer)
    {
        for (int i = 0; i < transfer.Count; i++, transfer.Address += transfer.Stride)
            TMarshaller.Free(ref transfer);
    }
}

/// <summary>Characters are converted as one text, so the stride is only the room that each may take.</summary>
internal unsafe struct Utf8Elements : IElements<char>
{
    public static void Write(Span<char> elements, Transfer transfer) =>
        Utf8.FromUtf16(elements, new Span<byte>(transfer.Address, checked(elements.Length * transfer.Stride)), out _, out _);

    public static void Read(Span<char> elements, Transfer transfer) =>
        Utf8.ToUtf16(new Span<byte>(transfer.Address, elements.Length), elements, out _, out _);
}

internal static unsafe class PinnedArray
{
    public static void ToNative(ref Array? value, ref Transfer transfer) =>
        transfer.Pointer = value == null ? null : (byte*)Unsafe.AsPointer(ref MemoryMarshal.GetArrayDataReference(value));
}

internal static unsafe class PinnedArrayWithOffset
{
    public static void ToNative(ref ArrayWithOffset value, ref Transfer transfer)
    {
        var array = (Array?)(transfer.Held = value.GetArray());
        PinnedArray.ToNative(ref array, ref transfer);
        transfer.Pointer += value.GetOffset();
    }

    public static void Free(ref Transfer transfer) => GC.KeepAlive(transfer.Held);
}

/// <summary><c>LPArray</c>: a pointer to a copy of the elements, of any rank.</summary>
internal static unsafe class ArrayPointer<T, TElements> where TElements : IElements<T>
{
    public static void Reserve(ref Array? value, ref Transfer transfer)
    {
        transfer.Count = value?.Length ?? 0;
        transfer.Pointer = value == null ? null : Heap.Allocate(transfer.Count, transfer.Stride);
    }

    public static void ToNative(ref Array? value, ref Transfer transfer)
    {
        Reserve(ref value, ref transfer);
        WriteBack(ref value, ref transfer);
    }

    public static void Create(ref Array? value, ref Transfer transfer) => value = transfer.Pointer == null ? null : new T[transfer.Count];

    public static void ToManaged(ref Array? value, ref Transfer transfer)
    {
        Create(ref value, ref transfer);
        ReadBack(ref value, ref transfer);
    }

    public static void ReadBack(ref Array? value, ref Transfer transfer) => TElements.Read(Elements(value), transfer.At(transfer.Pointer));

    public static void WriteBack(ref Array? value, ref Transfer transfer) => TElements.Write(Elements(value), transfer.At(transfer.Pointer));

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Pointer != null)
            TElements.Free(transfer.At(transfer.Pointer));
        Heap.Free(transfer.Pointer);
    }

    private static Span<T> Elements(Array? array) =>
        array == null ? default : new Span<T>(ref Unsafe.As<byte, T>(ref MemoryMarshal.GetArrayDataReference(array)), array.Length);
}

/// <summary><c>ByValArray</c>.</summary>
internal static class InlineElements<T, TElements> where TElements : IElements<T>
{
    public static void ToNative(ref T[]? value, ref Transfer transfer)
    {
        if (value == null)
            return;
        if (value.Length < transfer.Count)
            throw new ArgumentException(
                "Type could not be marshaled because the length of an embedded array instance does not match the declared length in the layout.");
        TElements.Write(value.AsSpan(0, transfer.Count), transfer);
    }

    public static void ToManaged(ref T[]? value, ref Transfer transfer) => TElements.Read(value = new T[transfer.Count], transfer);

    public static void Free(ref Transfer transfer) => TElements.Free(transfer);
}
