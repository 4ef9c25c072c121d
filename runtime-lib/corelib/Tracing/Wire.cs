using System;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>Builds the little-endian, unaligned records of the diagnostics protocol and of nettrace.</summary>
internal sealed unsafe class WireWriter
{
    private byte[] bytes = [];

    public int Length { get; private set; }
    public Span<byte> Written => bytes.AsSpan(0, Length);

    public WireWriter Bytes(ReadOnlySpan<byte> more)
    {
        if (more.Length > bytes.Length - Length)
            Array.Resize(ref bytes, Math.Max(2 * bytes.Length, Length + more.Length + 64));
        more.CopyTo(bytes.AsSpan(Length));
        Length += more.Length;
        return this;
    }

    public WireWriter Byte(int value) => Bytes(new ReadOnlySpan<byte>(&value, 1));
    public WireWriter Int16(int value) => Bytes(new ReadOnlySpan<byte>(&value, 2));
    public WireWriter Int32(int value) => Bytes(new ReadOnlySpan<byte>(&value, 4));
    public WireWriter Int64(long value) => Bytes(new ReadOnlySpan<byte>(&value, 8));
    public WireWriter Guid(Guid value) => Bytes(new ReadOnlySpan<byte>(&value, 16));

    /// <summary>Seven bits to a byte, the lowest first.</summary>
    public WireWriter Varint(ulong value)
    {
        for (; value >= 0x80; value >>= 7)
            Byte((int)value | 0x80);
        return Byte((int)value);
    }

    /// <summary>UTF-16, and then a zero.</summary>
    public WireWriter Terminated(string text) => Bytes(MemoryMarshal.AsBytes(text.AsSpan())).Int16(0);

    /// <summary>The same after its length, which counts the zero.</summary>
    public WireWriter Counted(string text) => Int32(text.Length + 1).Terminated(text);
}

/// <summary>Reads a request. Past its end everything is zero or empty, and <see cref="IsDamaged"/> is set.</summary>
internal sealed class WireReader(byte[] bytes)
{
    private int position;

    public bool IsDamaged { get; private set; }

    public bool Boolean() => Number(1) != 0;
    public uint UInt32() => (uint)Number(4);
    public long Int64() => Number(8);

    /// <summary>The length of an array, which the rest of the request must have room for.</summary>
    public int Count(int elementSize)
    {
        uint count = UInt32();
        IsDamaged |= count > (bytes.Length - position) / elementSize;
        return IsDamaged ? 0 : (int)count;
    }

    /// <summary>See <see cref="WireWriter.Counted"/>. A length of zero is the empty text too.</summary>
    public string Counted()
    {
        ReadOnlySpan<char> text = MemoryMarshal.Cast<byte, char>(Take(2 * Count(2)));
        IsDamaged |= text is [.., not '\0'];
        return text.IsEmpty ? "" : new string(text[..^1]);
    }

    private long Number(int size)
    {
        long value = 0;
        ReadOnlySpan<byte> digits = Take(size);
        for (int i = 0; i < digits.Length; i++)
            value |= (long)digits[i] << (8 * i);
        return value;
    }

    private ReadOnlySpan<byte> Take(int size)
    {
        IsDamaged |= size > bytes.Length - position;
        if (IsDamaged)
            return [];
        position += size;
        return bytes.AsSpan(position - size, size);
    }
}
