using System.Reflection;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>Spells types as CoreCLR does. The examples are for <c>N.Outer.Inner&lt;int&gt;[]</c>.</summary>
internal static unsafe class TypeNames
{
    private enum Style
    {
        Simple,
        Unnested,
        Display,
        Full,
    }

    /// <summary><c>Inner`1[]</c></summary>
    public static string Simple(NativeType type) => Spell(type, Style.Simple);

    /// <summary><c>Inner`1[System.Int32][]</c>, with a namespace if the type is not nested. Cast errors use this.</summary>
    public static string Unnested(NativeType type) => Spell(type, Style.Unnested);

    /// <summary><c>N.Outer+Inner`1[System.Int32][]</c></summary>
    public static string Display(NativeType type) => Spell(type, Style.Display);

    /// <summary><c>N.Outer+Inner`1[[System.Int32, System.Private.CoreLib, Version=...]][]</c></summary>
    public static string Full(NativeType type) => Spell(type, Style.Full);

    public static string AssemblyQualified(NativeType type) => Full(type) + ", " + AssemblyName(type);

    public static string AssemblyName(NativeType type) => Text.Decode(Assemblies.Defining(type)->FullName);

    public static string ArraySuffix(CorElementType kind, int rank) =>
        kind == ELEMENT_TYPE_SZARRAY ? "[]" : rank == 1 ? "[*]" : "[" + new string(',', rank - 1) + "]";

    private static string Spell(NativeType type, Style style)
    {
        CorElementType kind = type.Kind;
        if (type.HasElement)
        {
            string suffix = type.IsArray ? ArraySuffix(kind, type.Rank) : kind == ELEMENT_TYPE_PTR ? "*" : "&";
            return Spell(type.Element, style) + suffix;
        }

        TypeRecord* record = type.Record;
        if (kind == ELEMENT_TYPE_FNPTR)
            return style == Style.Simple ? "" : Text.Decode(record->Name);
        if (style == Style.Simple || type.IsTypeDesc)
            return Escape(Text.Decode(record->Name));

        string name = style == Style.Unnested ? WithNamespace(record) : WithEnclosingTypes(record);
        if (record->ArgumentCount == 0 || (style == Style.Full && type.Table->IsGenericTypeDefinition))
            return name;
        for (int i = 0; i < record->ArgumentCount; i++)
        {
            NativeType argument = type.Argument(i);
            name += (i == 0 ? "[" : ",") + (style == Style.Full ? "[" + AssemblyQualified(argument) + "]" : Display(argument));
        }
        return name + "]";
    }

    private static string WithEnclosingTypes(TypeRecord* record)
    {
        string name = Escape(WithNamespace(record));
        return record->DeclaringType == null ? name : WithEnclosingTypes(new NativeType(record->DeclaringType).Record) + "+" + name;
    }

    private static string WithNamespace(TypeRecord* record)
    {
        string space = Text.Decode(record->Namespace), name = Text.Decode(record->Name);
        return space.Length == 0 ? name : space + "." + name;
    }

    /// <summary>Puts a backslash before the characters that have a meaning in a type name.</summary>
    private static string Escape(string name)
    {
        for (int i = name.Length - 1; i >= 0; i--)
        {
            if (name[i] is ',' or '+' or '&' or '*' or '[' or ']' or '\\')
                name = name.Insert(i, "\\");
        }
        return name;
    }
}
