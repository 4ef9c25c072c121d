using System;
using System.Text;

namespace Cilc;

/// <summary>A part of an assembly, which lasts as long as the program: <c>dynamic/src/assemblies/mod.rs</c>.</summary>
internal readonly unsafe struct Bytes
{
    public readonly byte* Start;
    public readonly nint Length;

    public byte[] ToArray() => new ReadOnlySpan<byte>(Start, (int)Length).ToArray();

    public string Decode() => Encoding.UTF8.GetString(Start, (int)Length);
}
