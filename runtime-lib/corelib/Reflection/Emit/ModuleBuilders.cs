using System;
using System.Configuration.Assemblies;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Text;

namespace Cilc;

/// <summary>Makes dynamic assemblies, and the tokens by which their code refers to anything else.</summary>
[OpenOnly]
internal static unsafe class ModuleBuilders
{
    [QCall]
    private static void AppDomain_CreateDynamicAssembly(ObjectHandleOnStack context, NativeAssemblyNameParts* name,
        AssemblyHashAlgorithm algorithm, AssemblyBuilderAccess access, ObjectHandleOnStack result)
    {
        if (name->_pName == null || *name->_pName == 0)
            throw new ArgumentException("AssemblyName.Name cannot be null or an empty string.");
        ReadOnlySpan<Cell> manifest =
        [
            (int)(algorithm == AssemblyHashAlgorithm.None ? AssemblyHashAlgorithm.SHA1 : algorithm),
            name->_major, name->_minor, name->_build, name->_revision, (int)name->_flags,
            Cell.Blob(name->_pPublicKeyOrToken, name->_cbPublicKeyOrToken), Cell.Name(name->_pName), Cell.Name(name->_pCultureName),
        ];
        LoadContext home = LoadContext.Of(*(AssemblyLoadContext*)context._ptr);
        var provenance = new Provenance(home, access == AssemblyBuilderAccess.RunAndCollect ? new Arena() : home.Arena);
        Failure.Check(cilc_emit_assembly(in manifest, provenance.Arena?.Id ?? 0, out AssemblyRecord* record));
        AssemblyLoadContext.OnAssemblyLoad(*(RuntimeAssembly*)result._ptr = provenance.Register(record));
    }

    [QCall]
    private static int ModuleBuilder_GetTypeRef(QCallModule module, char* escapedName, QCallModule source, int enclosing)
    {
        var fullName = new StringBuilder();
        for (char* next = escapedName; *next != 0; next++)
            fullName.Append(*next == '\\' && next[1] != 0 ? *++next : *next);
        int scope = enclosing;
        if (scope == 0)
            Failure.Check(cilc_emit_scope(module._module, source._module, out scope));
        (string space, string name) = Rows.Split(fullName.ToString());
        return Rows.Add(module, MetadataTable.TypeRef, scope, name, space);
    }

    [QCall]
    private static int ModuleBuilder_GetMemberRef(QCallModule module, QCallModule source, int parent, int member) =>
        Import(module, parent, (AssemblyRecord*)source._module, member);

    [QCall]
    private static int ModuleBuilder_GetMemberRefOfMethodInfo(QCallModule module, int parent, RuntimeMethodHandleInternal handle)
    {
        MethodRecord* method = MethodRecord.Of(handle);
        return Import(module, parent, Assemblies.Defining(new(method->Owner)), method->Token);
    }

    [QCall]
    private static int ModuleBuilder_GetMemberRefOfFieldInfo(QCallModule module, int parent, QCallTypeHandle owner, int field) =>
        Import(module, parent, Assemblies.Defining(new((void*)owner._handle)), field);

    private static int Import(QCallModule module, int parent, AssemblyRecord* source, int member)
    {
        Failure.Check(cilc_emit_member_reference(module._module, parent, source, member, out int token));
        return token;
    }

    [QCall("ModuleBuilder_GetMemberRefFromSignature")]
    [QCall("ModuleBuilder_GetArrayMethodToken")]
    private static int ReferToMember(QCallModule module, int parent, char* name, byte* signature, int length) =>
        Rows.Add(module, MetadataTable.MemberRef, parent, Cell.Name(name), Cell.Blob(signature, length));

    [QCall]
    private static int ModuleBuilder_GetTokenFromTypeSpec(QCallModule module, byte* signature, int length) =>
        Rows.Add(module, MetadataTable.TypeSpec, Cell.Blob(signature, length));

    [QCall]
    private static int TypeBuilder_DefineMethodSpec(QCallModule module, int method, byte* arguments, int length) =>
        Rows.Add(module, MetadataTable.MethodSpec, method, Cell.Blob(arguments, length));

    [QCall]
    public static int TypeBuilder_GetTokenFromSig(QCallModule module, byte* signature, int length) =>
        Rows.Add(module, MetadataTable.StandAloneSig, Cell.Blob(signature, length));

    [QCall]
    private static int ModuleBuilder_GetStringConstant(QCallModule module, char* text, int length)
    {
        Failure.Check(cilc_emit_string(module._module, new ReadOnlySpan<char>(text, length), out int token));
        return token;
    }

    [RuntimeImport("cilc_emit_assembly")]
    private static extern Failure* cilc_emit_assembly(in ReadOnlySpan<Cell> manifest, nint arena, out AssemblyRecord* record);

    [RuntimeImport("cilc_emit_scope")]
    private static extern Failure* cilc_emit_scope(nint module, nint target, out int token);

    [RuntimeImport("cilc_emit_member_reference")]
    private static extern Failure* cilc_emit_member_reference(nint module, int parent, AssemblyRecord* source, int member, out int token);

    [RuntimeImport("cilc_emit_string")]
    private static extern Failure* cilc_emit_string(nint module, in ReadOnlySpan<char> text, out int token);
}
