using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Cilc;

/// <summary>The tables of metadata (ECMA-335 II.22), each as the top byte of its tokens.</summary>
internal enum MetadataTable
{
    TypeRef = 0x0100_0000,
    TypeDef = 0x0200_0000,
    Field = 0x0400_0000,
    MethodDef = 0x0600_0000,
    Param = 0x0800_0000,
    InterfaceImpl = 0x0900_0000,
    MemberRef = 0x0A00_0000,
    Constant = 0x0B00_0000,
    ClassLayout = 0x0F00_0000,
    FieldLayout = 0x1000_0000,
    StandAloneSig = 0x1100_0000,
    Event = 0x1400_0000,
    Property = 0x1700_0000,
    MethodSemantics = 0x1800_0000,
    MethodImpl = 0x1900_0000,
    ModuleRef = 0x1A00_0000,
    TypeSpec = 0x1B00_0000,
    ImplMap = 0x1C00_0000,
    FieldRva = 0x1D00_0000,
    NestedClass = 0x2900_0000,
    GenericParam = 0x2A00_0000,
    MethodSpec = 0x2B00_0000,
    GenericParamConstraint = 0x2C00_0000,
}

/// <summary>What goes into a column: bytes, or else a number or a token. It is only ever on the stack, which keeps the bytes alive.</summary>
internal readonly unsafe struct Cell(byte* start, int number)
{
    public readonly byte* Start = start;
    public readonly int Number = number;

    public static implicit operator Cell(int number) => new(null, number);

    public static implicit operator Cell(byte[] bytes) =>
        bytes.Length == 0 ? default : new((byte*)Unsafe.AsPointer(ref MemoryMarshal.GetArrayDataReference(bytes)), bytes.Length);

    public static implicit operator Cell(string text) => Encoding.UTF8.GetBytes(text);

    public static Cell Name(char* name) => new string(name);

    public static Cell Blob(byte* start, int length) => start == null ? default : new(start, length);
}

/// <summary>Adds to the tables of a dynamic module: <c>dynamic/src/emit/modules.rs</c>. Cells come in the order of the columns.</summary>
internal static unsafe class Rows
{
    public static int Add(QCallModule module, MetadataTable table, params ReadOnlySpan<Cell> cells) => AddTo(module, 0, table, cells);

    /// <summary>For a row that belongs to the list of another.</summary>
    public static int AddTo(QCallModule module, int owner, MetadataTable table, params ReadOnlySpan<Cell> cells)
    {
        Failure.Check(cilc_emit_row(module._module, table, owner, in cells, out int token));
        return token;
    }

    public static void Set(QCallModule module, int row, int column, Cell cell) => Failure.Check(cilc_emit_cell(module._module, row, column, in cell));

    public static void AddFlags(QCallModule module, int row, int flags) => Failure.Check(cilc_emit_flags(module._module, row, flags));

    /// <summary>The row that a type's events, or else its properties, belong to.</summary>
    public static int Map(QCallModule module, int type, bool isForEvents)
    {
        Failure.Check(cilc_emit_map(module._module, isForEvents, type, out int token));
        return token;
    }

    /// <summary>As CoreCLR does, it leaves a dot at the start of the name, and one that follows another.</summary>
    public static (string Namespace, string Name) Split(string fullName)
    {
        int dot = fullName.LastIndexOf('.');
        dot -= dot > 0 && fullName[dot - 1] == '.' ? 1 : 0;
        return dot <= 0 ? ("", fullName) : (fullName[..dot], fullName[(dot + 1)..]);
    }

    [RuntimeImport("cilc_emit_row")]
    private static extern Failure* cilc_emit_row(nint module, MetadataTable table, int owner, in ReadOnlySpan<Cell> cells, out int token);

    [RuntimeImport("cilc_emit_cell")]
    private static extern Failure* cilc_emit_cell(nint module, int row, int column, in Cell cell);

    [RuntimeImport("cilc_emit_flags")]
    private static extern Failure* cilc_emit_flags(nint module, int row, int flags);

    [RuntimeImport("cilc_emit_map")]
    private static extern Failure* cilc_emit_map(nint module, bool isForEvents, int owner, out int token);
}
