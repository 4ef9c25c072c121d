using System;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>Bytes of an assembly, which last as long as the process. Reading consumes them from the front.</summary>
internal unsafe struct Blob(byte* start, nint length)
{
    public byte* Start = start;
    public nint Length = length;

    public readonly bool IsEmpty => Length == 0;

    public readonly ReadOnlySpan<byte> Bytes => new(Start, (int)Length);

    /// <summary>The next byte, or -1 at the end.</summary>
    public readonly int Next => IsEmpty ? -1 : *Start;

    public Blob Take(nint count)
    {
        if ((nuint)count > (nuint)Length)
            throw new BadImageFormatException();
        var taken = new Blob(Start, count);
        Start += count;
        Length -= count;
        return taken;
    }

    public T Read<T>() where T : unmanaged => Unsafe.ReadUnaligned<T>(Take(sizeof(T)).Start);

    /// <summary>An unsigned integer of one, two or four bytes (ECMA-335 II.23.2).</summary>
    public int ReadCompressed()
    {
        int first = Read<byte>();
        if (first < 0x80)
            return first;
        int firstTwo = (first & 0x3F) << 8 | Read<byte>();
        return first < 0xC0 ? firstTwo : firstTwo << 16 | Read<byte>() << 8 | Read<byte>();
    }

    /// <summary>UTF-8 after its length, or null for the byte 0xFF.</summary>
    public string? ReadString()
    {
        if (Next != 0xFF)
            return System.Text.Encoding.UTF8.GetString(Take(ReadCompressed()).Bytes);
        Take(1);
        return null;
    }
}
