// Usage: Publicize INPUT OUTPUT. Copies an assembly, patching the flags in its tables so that C# can name every type and
// member, and write every field.

using System;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.IO;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

// A MethodDef row has its flags after the RVA and the implementation flags. The other rows start with theirs.
const int MethodFlagsOffset = 6;

byte[] bytes = File.ReadAllBytes(args[0]);
using var image = new PEReader(ImmutableArray.Create(bytes));
MetadataReader metadata = image.GetMetadataReader();

foreach (TypeDefinitionHandle handle in metadata.TypeDefinitions)
{
    TypeDefinition type = metadata.GetTypeDefinition(handle);
    TypeAttributes visibility = type.IsNested ? TypeAttributes.NestedPublic : TypeAttributes.Public;
    BitConverter.TryWriteBytes(Row(TableIndex.TypeDef, handle), (uint)(type.Attributes & ~TypeAttributes.VisibilityMask | visibility));
    PublicizeFields(type);
    PublicizeMethods(type);
}
File.WriteAllBytes(args[1], bytes);

void PublicizeFields(TypeDefinition type)
{
    // An event's backing field has the event's name, which would become ambiguous.
    var events = new HashSet<string>();
    foreach (EventDefinitionHandle handle in type.GetEvents())
        events.Add(metadata.GetString(metadata.GetEventDefinition(handle).Name));

    foreach (FieldDefinitionHandle handle in type.GetFields())
    {
        FieldDefinition field = metadata.GetFieldDefinition(handle);
        if (events.Contains(metadata.GetString(field.Name)))
            continue;
        FieldAttributes kept = field.Attributes & ~(FieldAttributes.FieldAccessMask | FieldAttributes.InitOnly);
        BitConverter.TryWriteBytes(Row(TableIndex.Field, handle), (ushort)(kept | FieldAttributes.Public));
    }
}

void PublicizeMethods(TypeDefinition type)
{
    foreach (MethodDefinitionHandle handle in type.GetMethods())
    {
        MethodAttributes flags = metadata.GetMethodDefinition(handle).Attributes;
        // An override must repeat the access of a protected method, and private virtuals implement interfaces explicitly.
        MethodAttributes access = flags & MethodAttributes.MemberAccessMask;
        if (flags.HasFlag(MethodAttributes.Virtual)
            && access is MethodAttributes.Private or MethodAttributes.Family or MethodAttributes.FamORAssem)
            continue;
        MethodAttributes kept = flags & ~MethodAttributes.MemberAccessMask;
        BitConverter.TryWriteBytes(Row(TableIndex.MethodDef, handle)[MethodFlagsOffset..], (ushort)(kept | MethodAttributes.Public));
    }
}

Span<byte> Row(TableIndex table, EntityHandle handle)
{
    int start = image.PEHeaders.MetadataStartOffset + metadata.GetTableMetadataOffset(table);
    int size = metadata.GetTableRowSize(table);
    return bytes.AsSpan(start + (MetadataTokens.GetRowNumber(handle) - 1) * size, size);
}
