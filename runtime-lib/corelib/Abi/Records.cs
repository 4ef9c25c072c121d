// The records of compiler/abi, which documents their fields. The bundle's tests compare every offset with the original.

using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Cilc;

/// <summary>The whole of a <see cref="MethodTable"/>, of which the framework declares only a part.</summary>
[StructLayout(LayoutKind.Explicit, Size = 64)]
internal unsafe struct MethodTableRecord
{
    [FieldOffset(0)] public uint Flags;
    [FieldOffset(4)] public uint BaseSize;
    [FieldOffset(8)] public uint DispatchLength;
    [FieldOffset(12)] public ushort Origin;
    [FieldOffset(14)] public ushort InterfaceCount;
    [FieldOffset(16)] public MethodTable* Parent;
    [FieldOffset(24)] public nuint References;
    [FieldOffset(32)] public AuxiliaryData* Auxiliary;
    [FieldOffset(40)] public TypeRecord* Record;
    [FieldOffset(48)] public void* Element;
    [FieldOffset(56)] public MethodTable** Interfaces;
}

[StructLayout(LayoutKind.Explicit, Size = 24)]
internal struct AuxiliaryData
{
    [FieldOffset(0)] public uint Flags;
    [FieldOffset(16)] public nint RuntimeType;
}

[StructLayout(LayoutKind.Explicit, Size = 32)]
internal unsafe struct TypeDescRecord
{
    [FieldOffset(0)] public uint ElementType;
    [FieldOffset(8)] public nint RuntimeType;
    [FieldOffset(16)] public void* Pointee;
    [FieldOffset(24)] public TypeRecord* Record;
}

[StructLayout(LayoutKind.Explicit, Size = 104)]
internal unsafe struct TypeRecord
{
    [FieldOffset(0)] public TypeAttributes Attributes;
    [FieldOffset(4)] public CorElementType ElementType;
    [FieldOffset(5)] public byte Flags;
    [FieldOffset(6)] public ushort ArgumentCount;
    [FieldOffset(8)] public int MetadataToken;
    [FieldOffset(12)] public int MemberCount;
    [FieldOffset(16)] public byte* Name;
    [FieldOffset(24)] public byte* Namespace;
    [FieldOffset(32)] public AssemblyRecord* Assembly;
    [FieldOffset(40)] public void* DeclaringType;
    [FieldOffset(48)] public void* Definition;
    [FieldOffset(56)] public void** Arguments;
    [FieldOffset(64)] public Variance* Variances;
    [FieldOffset(72)] public void* Members;
    [FieldOffset(80)] public delegate*<void> Initializer;
    [FieldOffset(88)] public void* DefaultConstructor;
    [FieldOffset(96)] public uint ValueSize;
}

internal enum Variance : byte
{
    Invariant,
    Covariant,
    Contravariant,
}

[StructLayout(LayoutKind.Explicit, Size = 16)]
internal unsafe struct EnumMember
{
    [FieldOffset(0)] public ulong Value;
    [FieldOffset(8)] public byte* Name;
}

[StructLayout(LayoutKind.Explicit, Size = 16)]
internal unsafe struct FieldRecord
{
    [FieldOffset(0)] public nuint Offset;
    [FieldOffset(8)] public MethodTable* FieldType;
}

[StructLayout(LayoutKind.Explicit, Size = 40)]
internal unsafe struct AssemblyRecord
{
    [FieldOffset(0)] public RuntimeAssembly? ExposedAssembly;
    [FieldOffset(8)] public RuntimeModule? ExposedModule;
    [FieldOffset(16)] public byte* SimpleName;
    [FieldOffset(24)] public byte* FullName;
    [FieldOffset(32)] public bool IsFramework;
    [FieldOffset(36)] public int SearchPath;
}

[StructLayout(LayoutKind.Explicit, Size = 104)]
internal unsafe struct ProgramRecord
{
    [FieldOffset(0)] public byte* CpuName;
    [FieldOffset(8)] public byte* CpuFeatures;
    [FieldOffset(16)] public AssemblyRecord* EntryAssembly;
    [FieldOffset(24)] public Table Properties;
    [FieldOffset(40)] public Table Libraries;
    [FieldOffset(56)] public Table ArrayTypes;
    [FieldOffset(72)] public Table Literals;
    [FieldOffset(88)] public MethodTable* VectorTemplate;
    [FieldOffset(96)] public MethodTable* ArrayTemplate;

    public static ProgramRecord* Current => (ProgramRecord*)Intrinsics.Program();
}

[StructLayout(LayoutKind.Explicit, Size = 16)]
internal unsafe struct Table
{
    [FieldOffset(0)] public void* Entries;
    [FieldOffset(8)] public nint Count;
}

[StructLayout(LayoutKind.Explicit, Size = 16)]
internal unsafe struct Property
{
    [FieldOffset(0)] public byte* Key;
    [FieldOffset(8)] public byte* Value;
}

[StructLayout(LayoutKind.Explicit, Size = 32)]
internal unsafe struct EmbeddedLibrary
{
    [FieldOffset(0)] public byte* Name;
    [FieldOffset(8)] public byte* Bytes;
    [FieldOffset(16)] public nint Size;
    [FieldOffset(24)] public uint FileSize;
    [FieldOffset(28)] public uint IsDeflated;
}
