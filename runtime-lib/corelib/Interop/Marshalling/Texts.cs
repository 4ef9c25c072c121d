using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.StubHelpers;
using System.Text;

namespace Cilc.Marshalling;

internal unsafe struct Utf8String : IMarshaller<string?>
{
    /// <summary>The most bytes that one UTF-16 unit becomes.</summary>
    public const int MaxExpansion = 3;

    public static void ToNative(ref string? value, ref Transfer transfer)
    {
        if (value is not { } text)
        {
            transfer.Pointer = null;
            return;
        }
        bool isShort = transfer.Scratch != null && text.Length < Transfer.ScratchSize / MaxExpansion;
        int size = isShort ? Transfer.ScratchSize : checked(Encoding.UTF8.GetByteCount(text) + 1);
        byte* bytes = transfer.Pointer = isShort ? transfer.Scratch : Heap.Allocate(size, 1);
        bytes[Encoding.UTF8.GetBytes(text, new Span<byte>(bytes, size))] = 0;
    }

    public static void ToManaged(ref string? value, ref Transfer transfer) => value = Marshal.PtrToStringUTF8(transfer.Handle);

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Pointer != transfer.Scratch)
            Heap.Free(transfer.Pointer);
    }
}

internal unsafe struct Utf16String : IMarshaller<string?>
{
    public static void ToNative(ref string? value, ref Transfer transfer) => transfer.Handle = Marshal.StringToCoTaskMemUni(value);

    public static void ToManaged(ref string? value, ref Transfer transfer) => value = Marshal.PtrToStringUni(transfer.Handle);

    public static void Free(ref Transfer transfer) => Heap.Free(transfer.Pointer);
}

internal static unsafe class PinnedString
{
    public static void ToNative(ref string? value, ref Transfer transfer) =>
        transfer.Pointer = value == null ? null : (byte*)Unsafe.AsPointer(ref value.GetRawStringData());
}

/// <summary>A <c>BSTR</c>: UTF-16 that follows its length.</summary>
internal struct PrefixedString : IMarshaller<string?>
{
    public static void ToNative(ref string? value, ref Transfer transfer) => transfer.Handle = Marshal.StringToBSTR(value);

    public static void ToManaged(ref string? value, ref Transfer transfer) =>
        value = transfer.Handle == 0 ? null : Marshal.PtrToStringBSTR(transfer.Handle);

    public static void Free(ref Transfer transfer) => Marshal.FreeBSTR(transfer.Handle);
}

internal struct PrefixedUtf8String : IMarshaller<string?>
{
    public static void ToNative(ref string? value, ref Transfer transfer) => transfer.Handle = AnsiBSTRMarshaler.ConvertToNative(0, value!);

    public static void ToManaged(ref string? value, ref Transfer transfer) => value = Marshal.PtrToStringUTF8(transfer.Handle);

    public static void Free(ref Transfer transfer) => Marshal.FreeBSTR(transfer.Handle);
}

/// <summary><c>ByValTStr</c>.</summary>
internal static unsafe class InlineUtf8String
{
    public static void ToNative(ref string? value, ref Transfer transfer) =>
        CSTRMarshaler.ConvertFixedToNative(0, value!, (nint)transfer.Address, transfer.Count);

    public static void ToManaged(ref string? value, ref Transfer transfer) =>
        value = CSTRMarshaler.ConvertFixedToManaged((nint)transfer.Address, transfer.Count);
}

internal static unsafe class InlineUtf16String
{
    public static void ToNative(ref string? value, ref Transfer transfer) =>
        FixedWSTRMarshaler.ConvertToNative(value!, (nint)transfer.Address, transfer.Count);

    public static void ToManaged(ref string? value, ref Transfer transfer) =>
        value = FixedWSTRMarshaler.ConvertToManaged((nint)transfer.Address, transfer.Count);
}

/// <summary>A buffer with room for a builder's capacity and a terminator, in UTF-8 bytes or UTF-16 characters.</summary>
internal static unsafe class TextBuffer<TUnit> where TUnit : unmanaged
{
    private static bool IsUtf8 => typeof(TUnit) == typeof(byte);

    public static void Reserve(ref StringBuilder? value, ref Transfer transfer)
    {
        if (value != null)
            transfer.Count = checked((value.Capacity + 1) * (IsUtf8 ? Utf8String.MaxExpansion : 1));
        // One more unit, in case the callee fills the buffer and does not terminate it.
        transfer.Pointer = value == null ? null : Heap.Allocate(checked(transfer.Count + 1), sizeof(TUnit));
    }

    public static void ToNative(ref StringBuilder? value, ref Transfer transfer)
    {
        Reserve(ref value, ref transfer);
        WriteBack(ref value, ref transfer);
    }

    public static void Create(ref StringBuilder? value, ref Transfer transfer) =>
        value = transfer.Pointer == null ? null : new StringBuilder();

    public static void ToManaged(ref StringBuilder? value, ref Transfer transfer)
    {
        Create(ref value, ref transfer);
        ReadBack(ref value, ref transfer);
    }

    public static void ReadBack(ref StringBuilder? value, ref Transfer transfer)
    {
        if (IsUtf8)
            value?.ReplaceBufferUtf8Internal(MemoryMarshal.CreateReadOnlySpanFromNullTerminated(transfer.Pointer));
        else
            value?.ReplaceBufferInternal((char*)transfer.Pointer, string.wcslen((char*)transfer.Pointer));
    }

    /// <summary>A native caller's buffer has no known size: it is trusted to hold the text.</summary>
    public static void WriteBack(ref StringBuilder? value, ref Transfer transfer)
    {
        if (value == null)
            return;
        int length = value.Length;
        if (IsUtf8)
            length = Encoding.UTF8.GetBytes(value.ToString(), new Span<byte>(transfer.Pointer, checked(length * Utf8String.MaxExpansion)));
        else
            value.CopyTo(0, new Span<char>(transfer.Pointer, length), length);
        ((TUnit*)transfer.Pointer)[length] = default;
    }

    public static void Free(ref Transfer transfer) => Heap.Free(transfer.Pointer);
}
