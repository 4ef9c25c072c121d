using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.StubHelpers;
using System.Text;

namespace Cilc.Marshalling;

/// <summary><c>AsAny</c>: the framework chooses the native form by the object's type. Text is in units of <typeparamref name="TUnit"/>.</summary>
internal static unsafe class AnyArgument<TUnit>
{
    /// <summary>The flags of <see cref="AsAnyMarshaler"/>.</summary>
    private const int In = 0x1000_0000, Out = 0x2000_0000, IsAnsi = 0xFF_0000;

    public static void Reserve(ref object? value, ref Transfer transfer) => Convert(value, ref transfer, Out);

    public static void ToNative(ref object? value, ref Transfer transfer) => Convert(value, ref transfer, In | Out);

    public static void ReadBack(ref object? value, ref Transfer transfer) => Marshaler(transfer).ConvertToManaged(value!, transfer.Handle);

    public static void Free(ref Transfer transfer)
    {
        if (transfer.Prepared != null)
            Marshaler(transfer).ClearNative(transfer.Handle);
    }

    private static void Convert(object? value, ref Transfer transfer, int flags)
    {
        transfer.Prepared = new AsAnyMarshaler((nint)transfer.Scratch);
        transfer.Handle = Marshaler(transfer).ConvertToNative(value!, typeof(TUnit) == typeof(byte) ? flags | IsAnsi : flags);
    }

    private static ref AsAnyMarshaler Marshaler(in Transfer transfer) => ref Unsafe.Unbox<AsAnyMarshaler>(transfer.Prepared!);
}

/// <summary>
/// The native copies that <see cref="AsAnyMarshaler"/> asks for. It also serves <c>Marshal.ReadByte</c>, <c>WriteByte</c> and
/// the like when they are given an object. It lets through only structures and arrays of primitives.
/// </summary>
internal static unsafe class AnyObject
{
    private const string StubHelpers = "System.StubHelpers.StubHelpers";
    private const int MaxBytesPerChar = 3;

    [Replace(StubHelpers)]
    private static void FmtClassUpdateNativeInternal(object structure, byte* copy, ref CleanupWorkListElement? cleanup) =>
        Structure.Of(structure).Write(ref RuntimeHelpers.GetRawData(structure), new Transfer { Address = copy, Cleanup = ref cleanup });

    [Replace(StubHelpers)]
    private static void FmtClassUpdateCLRInternal(object structure, byte* copy) =>
        Structure.Of(structure).Read(ref RuntimeHelpers.GetRawData(structure), new Transfer { Address = copy });

    [Replace(StubHelpers)]
    private static void LayoutDestroyNativeInternal(object structure, byte* copy) => Structure.Of(structure).Free(new Transfer { Address = copy });

    [QCall]
    private static void MngdNativeArrayMarshaler_ConvertSpaceToNative(nint state, ObjectHandleOnStack managed, nint native)
    {
        Array array = *(Array*)managed._ptr;
        *(void**)native = NativeMemory.AllocZeroed(array.NativeLength, array switch
        {
            bool[] => sizeof(int),
            char[] when IsUtf8(state) => MaxBytesPerChar,
            _ => ElementSize(array),
        });
    }

    [QCall]
    private static void MngdNativeArrayMarshaler_ConvertContentsToNative(nint state, ObjectHandleOnStack managed, nint native)
    {
        Array array = *(Array*)managed._ptr;
        byte* copy = *(byte**)native;
        if (array is bool[] flags)
        {
            for (int i = 0; i < flags.Length; i++)
                ((int*)copy)[i] = flags[i] ? 1 : 0;
        }
        else if (array is char[] text && IsUtf8(state))
            Encoding.UTF8.GetBytes(text, new Span<byte>(copy, checked(MaxBytesPerChar * text.Length)));
        else
            SpanHelpers.Memmove(ref *copy, ref MemoryMarshal.GetArrayDataReference(array), array.NativeLength * ElementSize(array));
    }

    [QCall]
    private static void MngdNativeArrayMarshaler_ConvertContentsToManaged(nint state, ObjectHandleOnStack managed, nint native)
    {
        Array array = *(Array*)managed._ptr;
        byte* copy = *(byte**)native;
        if (array is bool[] flags)
        {
            for (int i = 0; i < flags.Length; i++)
                flags[i] = ((int*)copy)[i] != 0;
        }
        else if (array is char[] text && IsUtf8(state))
            Encoding.UTF8.GetChars(new ReadOnlySpan<byte>(copy, text.Length), text);
        else
            SpanHelpers.Memmove(ref MemoryMarshal.GetArrayDataReference(array), ref *copy, array.NativeLength * ElementSize(array));
    }

    private static bool IsUtf8(nint state) => ((MngdNativeArrayMarshaler.MarshalerState*)state)->m_vt != (short)VarEnum.VT_UI2;

    private static nuint ElementSize(Array array) => (nuint)NativeType.OfInstance(array).Element.SlotSize;
}
