using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.StubHelpers;
using System.Text;

namespace Cilc.Marshalling;

/// <summary>
/// The native copies that <c>Marshal.ReadByte</c>, <c>WriteByte</c> and the like work on when they are given an object.
/// The framework lets through only structures and arrays of primitives.
/// </summary>
internal static unsafe class AnyObject
{
    private const string StubHelpers = "System.StubHelpers.StubHelpers";
    private const int MaxBytesPerChar = 3;

    [Replace(StubHelpers)]
    private static void FmtClassUpdateNativeInternal(object structure, byte* copy, ref CleanupWorkListElement? cleanup) =>
        Structure.Of(structure).Write(ref RuntimeHelpers.GetRawData(structure), new Transfer { Address = copy });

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
            char[] => MaxBytesPerChar,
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
        else if (array is char[] text)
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
        else if (array is char[] text)
            Encoding.UTF8.GetChars(new ReadOnlySpan<byte>(copy, text.Length), text);
        else
            SpanHelpers.Memmove(ref MemoryMarshal.GetArrayDataReference(array), ref *copy, array.NativeLength * ElementSize(array));
    }

    private static nuint ElementSize(Array array) => (nuint)NativeType.OfInstance(array).Element.SlotSize;
}
