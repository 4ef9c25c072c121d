using System;
using System.Reflection;
using System.Runtime.InteropServices;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>
/// <c>MetadataImport</c>, the framework's view of a module's tables. Its scope is the <see cref="AssemblyRecord"/>, and
/// its calls return an <c>HRESULT</c>.
/// </summary>
[OpenOnly]
internal static unsafe class MetadataRows
{
    private const string ImportType = "System.Reflection.MetadataImport";
    private const int Success = 0;
    private const int ModuleToken = 1;

    /// <summary>The tables that the framework has no name for, as the top byte of a token.</summary>
    private enum Attachment
    {
        Constant = 0x0B00_0000,
        FieldMarshal = 0x0D00_0000,
        ClassLayout = 0x0F00_0000,
        FieldLayout = 0x1000_0000,
        MethodSemantics = 0x1800_0000,
        ImplMap = 0x1C00_0000,
    }

    /// <summary>See <c>runtime-lib/dynamic/src/reflection/rows.rs</c>.</summary>
    private struct RowFacts
    {
        public byte* Name;
        public byte* Namespace;
        public Blob Blob;
        public int Flags;
        public int Number;
        public int Parent;
        public int Target;
        public bool Exists;

        public readonly ConstArray Bytes => new() { m_constArray = (nint)Blob.Start, m_length = (int)Blob.Length };
    }

    private static RowFacts Row(nint scope, int token)
    {
        Failure.Check(Describe(scope, token, out RowFacts row));
        return row.Exists ? row : throw new BadImageFormatException();
    }

    private static nint[] Children(nint scope, int table, int parent)
    {
        Failure.Check(ListChildren(scope, table, parent, out Words tokens));
        return tokens.Take();
    }

    /// <summary>All zero if the parent has no row in the table.</summary>
    private static RowFacts Attached(nint scope, Attachment table, int parent) =>
        Children(scope, (int)table, parent) is [nint token, ..] ? Row(scope, (int)token) : default;

    private static int Give<T>(out T result, T value)
    {
        result = value;
        return Success;
    }

    [Replace(ImportType)]
    private static nint GetMetadataImport(RuntimeModule module) => module.m_pData;

    [Replace(ImportType)]
    private static bool IsValidToken(nint scope, int token)
    {
        Failure.Check(Describe(scope, token, out RowFacts row));
        return row.Exists;
    }

    /// <summary>The methods of a property or event are listed as pairs of a token and a role.</summary>
    [Replace(ImportType)]
    private static void Enum(ref MetadataImport import, MetadataTokenType table, int parent, out MetadataEnumResult result)
    {
        nint scope = import.m_metadataImport2;
        bool areAccessors = table == MetadataTokenType.MethodDef;
        nint[] tokens = Children(scope, areAccessors ? (int)Attachment.MethodSemantics : (int)table, parent);
        int[] numbers = new int[areAccessors ? 2 * tokens.Length : tokens.Length];
        for (int i = 0; i < tokens.Length; i++)
        {
            if (areAccessors)
            {
                RowFacts accessor = Row(scope, (int)tokens[i]);
                (numbers[2 * i], numbers[2 * i + 1]) = (accessor.Target, accessor.Flags);
            }
            else
            {
                numbers[i] = (int)tokens[i];
            }
        }
        result = new() { _length = numbers.Length, _largeResult = numbers };
    }

    [Replace(ImportType)]
    private static MdUtf8String GetName(ref MetadataImport import, int token) => new(Row(import.m_metadataImport2, token).Name);

    [Replace(ImportType)]
    private static MdUtf8String GetNamespace(ref MetadataImport import, int token) =>
        new(Row(import.m_metadataImport2, token).Namespace);

    [Replace(ImportType)]
    private static int GetParentToken(nint scope, int token, out int parent) => Give(out parent, Row(scope, token).Parent);

    [Replace(ImportType, "GetFieldDefProps")]
    [Replace(ImportType, "GetGenericParamProps")]
    private static int Flags(nint scope, int token, out int flags) => Give(out flags, Row(scope, token).Flags);

    [Replace(ImportType, "GetSigOfMethodDef")]
    [Replace(ImportType, "GetSigOfFieldDef")]
    [Replace(ImportType, "GetSignatureFromToken")]
    [Replace(ImportType, "GetMemberRefProps")]
    private static int Signature(nint scope, int token, out ConstArray signature) => Give(out signature, Row(scope, token).Bytes);

    [Replace(ImportType)]
    private static int GetEventProps(nint scope, int token, out void* name, out int flags) =>
        GetPropertyProps(scope, token, out name, out flags, out _);

    [Replace(ImportType)]
    private static int GetPropertyProps(nint scope, int token, out void* name, out int flags, out ConstArray signature)
    {
        RowFacts row = Row(scope, token);
        name = row.Name;
        (flags, signature) = (row.Flags, row.Bytes);
        return Success;
    }

    [Replace(ImportType)]
    private static int GetParamDefProps(nint scope, int token, out int sequence, out int flags)
    {
        RowFacts row = Row(scope, token);
        (sequence, flags) = (row.Number, row.Flags);
        return Success;
    }

    [Replace(ImportType)]
    private static int GetCustomAttributeProps(nint scope, int token, out int constructor, out ConstArray arguments)
    {
        RowFacts row = Row(scope, token);
        (constructor, arguments) = (row.Target, row.Bytes);
        return Success;
    }

    [Replace(ImportType)]
    private static int GetScopeProps(nint scope, out Guid version) =>
        Give(out version, Row(scope, ModuleToken).Blob is { IsEmpty: false } bytes ? bytes.Read<Guid>() : default);

    [Replace(ImportType)]
    private static int GetClassLayout(nint scope, int token, out int packing, out int size)
    {
        RowFacts layout = Attached(scope, Attachment.ClassLayout, token);
        (packing, size) = (layout.Flags, layout.Number);
        return Success;
    }

    [Replace(ImportType)]
    private static int GetFieldOffset(nint scope, int owner, int field, out int offset, out bool found)
    {
        RowFacts layout = Attached(scope, Attachment.FieldLayout, field);
        (offset, found) = (layout.Number, layout.Exists);
        return Success;
    }

    [Replace(ImportType)]
    private static int GetFieldMarshal(nint scope, int token, out ConstArray nativeType) =>
        Give(out nativeType, Attached(scope, Attachment.FieldMarshal, token).Bytes);

    [Replace(ImportType)]
    private static void GetPInvokeMap(ref MetadataImport import, int token, out PInvokeAttributes flags, out string name,
        out string library)
    {
        RowFacts map = Attached(import.m_metadataImport2, Attachment.ImplMap, token);
        (flags, name) = ((PInvokeAttributes)map.Flags, Text.Decode(map.Name));
        library = Text.Decode(Row(import.m_metadataImport2, map.Target).Name);
    }

    /// <summary>Gives a string as the result, and any other constant in <paramref name="value"/>.</summary>
    [Replace(ImportType)]
    private static string? GetDefaultValue(ref MetadataImport import, int token, out long value, out int length,
        out CorElementType type)
    {
        RowFacts constant = Attached(import.m_metadataImport2, Attachment.Constant, token);
        (value, length, type) = (0, (int)constant.Blob.Length, constant.Exists ? (CorElementType)constant.Flags : ELEMENT_TYPE_VOID);
        if (type == ELEMENT_TYPE_STRING)
            return new string(MemoryMarshal.Cast<byte, char>(constant.Blob.Bytes));
        constant.Blob.Bytes.TryCopyTo(MemoryMarshal.AsBytes(new Span<long>(ref value)));
        return null;
    }

    [Replace(ImportType)]
    private static string GetUserString(ref MetadataImport import, int token)
    {
        Failure.Check(UserString(import.m_metadataImport2, token, out Words units));
        return new string(Array.ConvertAll(units.Take(), unit => (char)unit));
    }

    /// <summary>Decodes a native type (ECMA-335 II.23.4). What follows its first byte may stop short.</summary>
    [Replace(ImportType)]
    private static MarshalAsAttribute GetMarshalAs(ConstArray nativeType, RuntimeModule scope)
    {
        var rest = new Blob((byte*)nativeType.m_constArray, nativeType.m_length);
        int Number() => rest.IsEmpty ? 0 : rest.ReadCompressed();
        string? Name() => rest.IsEmpty ? null : rest.ReadString();

        var attribute = new MarshalAsAttribute((UnmanagedType)rest.Read<byte>());
        switch (attribute.Value)
        {
            case UnmanagedType.ByValTStr:
                attribute.SizeConst = Number();
                break;
            case UnmanagedType.ByValArray:
                (attribute.SizeConst, attribute.ArraySubType) = (Number(), (UnmanagedType)Number());
                break;
            case UnmanagedType.LPArray:
                attribute.ArraySubType = (UnmanagedType)Number();
                (attribute.SizeParamIndex, attribute.SizeConst) = ((short)Number(), Number());
                break;
            case UnmanagedType.SafeArray:
                (attribute.SafeArraySubType, attribute.SafeArrayUserDefinedSubType) = ((VarEnum)Number(), TypeOrNull(Name(), scope));
                break;
            case UnmanagedType.CustomMarshaler:
                (_, _, attribute.MarshalType, attribute.MarshalCookie) = (Name(), Name(), Name(), Name());
                attribute.MarshalTypeRef = TypeOrNull(attribute.MarshalType, scope);
                break;
        }
        return attribute;
    }

    private static RuntimeType? TypeOrNull(string? name, RuntimeModule scope)
    {
        try
        {
            return string.IsNullOrEmpty(name) ? null : TypeNameResolver.GetTypeReferencedByCustomAttribute(name, scope);
        }
        catch (TypeLoadException)
        {
            return null;
        }
    }

    [RuntimeImport("cilc_row_describe")]
    private static extern Failure* Describe(nint assembly, int token, out RowFacts row);

    [RuntimeImport("cilc_row_children")]
    private static extern Failure* ListChildren(nint assembly, int table, int parent, out Words tokens);

    [RuntimeImport("cilc_user_string")]
    private static extern Failure* UserString(nint assembly, int token, out Words units);
}
