using System;
using System.Buffers.Binary;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>Writes a method's body as a file has it, with the fat header (ECMA-335 II.25.4).</summary>
internal static class EncodedBody
{
    private const int HeaderSize = 12;
    private const int FatHeader = 0x3003, HasSections = 0x8, InitLocals = 0x10;
    private const int FatExceptionSection = 0x41;

    public static byte[] Of(ReadOnlySpan<byte> code, int maxStack, bool initLocals, int localsToken, ReadOnlySpan<byte> section)
    {
        int sectionStart = HeaderSize + (code.Length + 3 & ~3);
        var body = new byte[sectionStart + section.Length];
        int flags = FatHeader | (initLocals ? InitLocals : 0) | (section.IsEmpty ? 0 : HasSections);
        MemoryMarshal.AsBytes<int>([flags | Math.Min(maxStack, ushort.MaxValue) << 16, code.Length, localsToken]).CopyTo(body);
        code.CopyTo(body.AsSpan(HeaderSize));
        section.CopyTo(body.AsSpan(sectionStart));
        return body;
    }

    /// <summary>The JIT's record of a clause is laid out as a fat clause is.</summary>
    public static byte[] Section(ReadOnlySpan<Resolver.CORINFO_EH_CLAUSE> clauses)
    {
        if (clauses.IsEmpty)
            return [];
        byte[] section = [0, 0, 0, 0, .. MemoryMarshal.AsBytes(clauses)];
        BinaryPrimitives.WriteInt32LittleEndian(section, FatExceptionSection | section.Length << 8);
        return section;
    }
}
