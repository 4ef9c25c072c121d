using System;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;
using System.Text;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilc.Shortcuts;

/// <summary>
/// Checks and converts short ASCII text, which is how the UTF-8 and ASCII encodings start. From 4 to 16 characters move
/// as four pieces of four that may overlap, so that no branch depends on just how many there are.
/// </summary>
internal static unsafe class AsciiText
{
    private const string Target = "System.Text.Ascii";
    private const nuint Piece = 4, Longest = 4 * Piece;

    [Shortcut(Target)]
    private static nuint GetIndexOfFirstNonAsciiByte(byte* text, nuint length) =>
        Window.Covers(ref *text, length) ? Math.Min(AsciiPrefix(text), length) : Ascii.GetIndexOfFirstNonAsciiByte(text, length);

    [Shortcut(Target)]
    private static nuint GetIndexOfFirstNonAsciiChar(char* text, nuint length) =>
        Window.Covers(ref *text, length) ? Math.Min(AsciiPrefix(text), length) : Ascii.GetIndexOfFirstNonAsciiChar(text, length);

    [Shortcut(Target)]
    private static nuint WidenAsciiToUtf16(byte* from, char* to, nuint length)
    {
        if (length - Piece > Longest - Piece)
            return Ascii.WidenAsciiToUtf16(from, to, length);
        (nuint second, nuint third, nuint last) = PiecesOf(length);
        Vector128<byte> bytes = Vector128.Create(*(uint*)from, *(uint*)(from + second), *(uint*)(from + third), *(uint*)(from + last)).AsByte();
        if (bytes.ExtractMostSignificantBits() != 0)
            return Ascii.WidenAsciiToUtf16(from, to, length);
        Vector256<ulong> characters = Avx2.ConvertToVector256Int16(bytes).AsUInt64();
        *(ulong*)to = characters[0];
        *(ulong*)(to + second) = characters[1];
        *(ulong*)(to + third) = characters[2];
        *(ulong*)(to + last) = characters[3];
        return length;
    }

    [Shortcut(Target)]
    private static nuint NarrowUtf16ToAscii(char* from, byte* to, nuint length)
    {
        if (length - Piece > Longest - Piece)
            return Ascii.NarrowUtf16ToAscii(from, to, length);
        (nuint second, nuint third, nuint last) = PiecesOf(length);
        Vector128<short> low = Vector128.Create(*(ulong*)from, *(ulong*)(from + second)).AsInt16();
        Vector128<short> high = Vector128.Create(*(ulong*)(from + third), *(ulong*)(from + last)).AsInt16();
        if (!Sse41.TestZ(low | high, Vector128.Create((short)~0x7F)))
            return Ascii.NarrowUtf16ToAscii(from, to, length);
        Vector128<uint> bytes = Sse2.PackUnsignedSaturate(low, high).AsUInt32();
        *(uint*)to = bytes[0];
        *(uint*)(to + second) = bytes[1];
        *(uint*)(to + third) = bytes[2];
        *(uint*)(to + last) = bytes[3];
        return length;
    }

    /// <summary>Where the pieces after the first start.</summary>
    [MethodImpl(AggressiveInlining)]
    private static (nuint, nuint, nuint) PiecesOf(nuint length)
    {
        nuint last = length - Piece, inward = length / (2 * Piece) * Piece;
        return (inward, last - inward, last);
    }

    [MethodImpl(AggressiveInlining)]
    private static nuint AsciiPrefix(byte* text) => (nuint)Window.FirstSet(Window.Load(ref *text));

    [MethodImpl(AggressiveInlining)]
    private static nuint AsciiPrefix(char* text) =>
        (nuint)Window.FirstSet(Vector256.GreaterThan(Window.Load(ref *(ushort*)text), Vector256.Create((ushort)0x7F)));
}
