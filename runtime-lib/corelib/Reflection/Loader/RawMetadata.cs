using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Cilc;

/// <summary>An assembly's metadata as one block. The executable has it in pieces, so it is copied when first asked for.</summary>
internal static unsafe class RawMetadata
{
    private const string Extensions = "System.Reflection.Metadata.AssemblyExtensions";

    /// <summary>A copy never moves, and lasts as long as its assembly.</summary>
    private static readonly ConditionalWeakTable<RuntimeAssembly, byte[]> Copies = new();

    [OpenOnly, Replace(Extensions)]
    private static bool TryGetRawMetadata(Assembly assembly, out byte* blob, out int length)
    {
        ArgumentNullException.ThrowIfNull(assembly);
        byte[] bytes = assembly is RuntimeAssembly loaded ? Copies.GetValue(loaded, Copy) : [];
        length = bytes.Length;
        blob = length == 0 ? null : (byte*)Unsafe.AsPointer(ref bytes[0]);
        return length != 0;
    }

    [ClosedOnly, Replace(Extensions, nameof(TryGetRawMetadata))]
    private static bool NeedMetadata(Assembly assembly, byte** blob, int* length)
    {
        Helpers.ThrowMemberReflection();
        return false;
    }

    private static byte[] Copy(RuntimeAssembly assembly)
    {
        byte none;
        var bytes = new byte[cilc_assembly_metadata(Assemblies.RecordOf(assembly), &none, 0)];
        if (bytes.Length != 0)
        {
            fixed (byte* target = bytes)
                cilc_assembly_metadata(Assemblies.RecordOf(assembly), target, bytes.Length);
        }
        return bytes;
    }

    [RuntimeImport("cilc_assembly_metadata")]
    private static extern int cilc_assembly_metadata(AssemblyRecord* assembly, byte* target, int room);
}
