using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>Turns what a <see cref="TypeBuilder"/> is told into rows, and loads the type once it is complete.</summary>
[OpenOnly]
internal static unsafe class TypeBuilders
{
    private const int BaseTypeColumn = 3, BodyColumn = 0, ImplFlagsColumn = 1;

    /// <summary>What CoreCLR's metadata writer takes for a value that was left out.</summary>
    private const int Unspecified = -1;

    private const int GlobalType = (int)MetadataTable.TypeDef | 1;

    /// <summary>The framework names the global type by the row before it.</summary>
    private static int Owner(int type) => type == (int)MetadataTable.TypeDef ? GlobalType : type;

    [QCall]
    private static int TypeBuilder_DefineType(QCallModule module, char* fullName, int parent, TypeAttributes attributes, int enclosing,
        int* interfaces)
    {
        (string space, string name) = Rows.Split(new string(fullName));
        int type = Rows.Add(module, MetadataTable.TypeDef, (int)attributes, name, space, parent);
        if (enclosing != 0)
            Rows.Add(module, MetadataTable.NestedClass, type, enclosing);
        for (; interfaces != null && *interfaces != 0; interfaces++)
            TypeBuilder_AddInterfaceImpl(module, type, *interfaces);
        Failure.Check(cilc_emit_start_type(module._module, type));
        return type;
    }

    [QCall]
    private static void TypeBuilder_SetParentType(QCallModule module, int type, int parent) => Rows.Set(module, type, BaseTypeColumn, parent);

    [QCall]
    private static void TypeBuilder_AddInterfaceImpl(QCallModule module, int type, int implemented) =>
        Rows.Add(module, MetadataTable.InterfaceImpl, type, implemented);

    [QCall]
    private static void TypeBuilder_SetClassLayout(QCallModule module, int type, PackingSize packing, int size) =>
        Rows.Add(module, MetadataTable.ClassLayout, (int)packing, size, type);

    [QCall]
    private static int TypeBuilder_DefineGenericParam(QCallModule module, char* name, int owner, GenericParameterAttributes attributes,
        int position, int* constraints)
    {
        int parameter = Rows.Add(module, MetadataTable.GenericParam, position, (int)attributes, owner, Cell.Name(name));
        for (; constraints != null && *constraints != 0; constraints++)
            Rows.Add(module, MetadataTable.GenericParamConstraint, parameter, *constraints);
        return parameter;
    }

    /// <summary>If it needs a type that has not been created, a handler of <c>TypeResolve</c> may yet do that.</summary>
    [QCall]
    private static void TypeBuilder_TermCreateClass(QCallModule module, int token, ObjectHandleOnStack result)
    {
        void* type;
        for (string? asked = null; cilc_emit_finish_type(module._module, Owner(token), out type) is var failure && failure != null;)
        {
            Exception problem = Failure.Take(failure);
            RuntimeAssembly assembly = Assemblies.AssemblyOf((AssemblyRecord*)module._module);
            if (problem is not TypeLoadException { TypeName: var name } || name == asked || AssemblyLoadContext.OnTypeResolve(assembly, name) == null)
                throw problem;
            asked = name;
        }
        *(RuntimeType*)result._ptr = new NativeType(type).Exposed;
    }

    [QCall]
    private static int TypeBuilder_DefineField(QCallModule module, int type, char* name, byte* signature, int length, FieldAttributes attributes)
    {
        if (new string(name) == "value__")
            attributes |= FieldAttributes.SpecialName | FieldAttributes.RTSpecialName;
        return Rows.AddTo(module, Owner(type), MetadataTable.Field, (int)attributes, Cell.Name(name), Cell.Blob(signature, length));
    }

    [QCall]
    private static void TypeBuilder_SetFieldLayoutOffset(QCallModule module, int field, int offset) =>
        Rows.Add(module, MetadataTable.FieldLayout, offset != Unspecified ? offset : throw new ArgumentException(), field);

    [QCall]
    private static void ModuleBuilder_SetFieldRVAContent(QCallModule module, int field, byte* data, int length)
    {
        Rows.Add(module, MetadataTable.FieldRva, data == null ? new byte[length] : Cell.Blob(data, length), field);
        Rows.AddFlags(module, field, (int)FieldAttributes.HasFieldRVA);
    }

    [QCall]
    private static void TypeBuilder_SetConstantValue(QCallModule module, int parent, int type, void* value)
    {
        Cell bytes = (CorElementType)type switch
        {
            ELEMENT_TYPE_CLASS => new byte[4],
            ELEMENT_TYPE_STRING => Cell.Blob((byte*)value, 2 * string.wcslen((char*)value)),
            ELEMENT_TYPE_BOOLEAN or ELEMENT_TYPE_I1 or ELEMENT_TYPE_U1 => Cell.Blob((byte*)value, 1),
            ELEMENT_TYPE_CHAR or ELEMENT_TYPE_I2 or ELEMENT_TYPE_U2 => Cell.Blob((byte*)value, 2),
            ELEMENT_TYPE_I4 or ELEMENT_TYPE_U4 or ELEMENT_TYPE_R4 => Cell.Blob((byte*)value, 4),
            _ => Cell.Blob((byte*)value, 8),
        };
        Rows.Add(module, MetadataTable.Constant, type, parent, bytes);
        bool isField = (parent & ~0xFF_FFFF) == (int)MetadataTable.Field;
        // A property has the same flag as a parameter.
        Rows.AddFlags(module, parent, isField ? (int)FieldAttributes.HasDefault : (int)ParameterAttributes.HasDefault);
    }

    [QCall]
    private static int TypeBuilder_DefineMethod(QCallModule module, int type, char* name, byte* signature, int length, MethodAttributes attributes)
    {
        attributes &= ~MethodAttributes.ReservedMask;
        if (new string(name) is ".ctor" or ".cctor")
            attributes |= MethodAttributes.SpecialName | MethodAttributes.RTSpecialName;
        return Rows.AddTo(module, Owner(type), MetadataTable.MethodDef, 0, 0, (int)attributes, Cell.Name(name), Cell.Blob(signature, length));
    }

    [QCall]
    private static int TypeBuilder_SetParamInfo(QCallModule module, int method, int position, ParameterAttributes attributes, char* name) =>
        Rows.AddTo(module, method, MetadataTable.Param, (int)attributes, position, Cell.Name(name));

    [QCall]
    private static void TypeBuilder_SetMethodImpl(QCallModule module, int method, MethodImplAttributes attributes) =>
        Rows.Set(module, method, ImplFlagsColumn, (int)attributes);

    [QCall]
    private static void TypeBuilder_SetMethodIL(QCallModule module, int method, int initLocals, byte* code, int codeLength, byte* locals,
        int localsLength, int maxStack, ExceptionHandler* handlers, int handlerCount, int* fixups, int fixupCount)
    {
        var clauses = new Resolver.CORINFO_EH_CLAUSE[handlerCount];
        for (int i = 0; i < handlerCount; i++)
            clauses[i] = ClauseOf(handlers[i]);
        // The kind of signature, and a count of zero.
        int localsToken = localsLength <= 2 ? 0 : ModuleBuilders.TypeBuilder_GetTokenFromSig(module, locals, localsLength);
        Rows.Set(module, method, BodyColumn, EncodedBody.Of(new(code, codeLength), maxStack, initLocals != 0, localsToken, EncodedBody.Section(clauses)));
    }

    private static Resolver.CORINFO_EH_CLAUSE ClauseOf(in ExceptionHandler handler) => new()
    {
        Flags = (int)handler.m_kind,
        TryOffset = handler.m_tryStartOffset,
        TryLength = handler.m_tryEndOffset - handler.m_tryStartOffset,
        HandlerOffset = handler.m_handlerStartOffset,
        HandlerLength = handler.m_handlerEndOffset - handler.m_handlerStartOffset,
        ClassTokenOrFilterOffset = handler.m_kind == ExceptionHandlingClauseOptions.Filter ? handler.m_filterOffset : handler.m_exceptionClass,
    };

    [QCall]
    private static void TypeBuilder_SetPInvokeData(QCallModule module, char* library, char* entryPoint, int method, int flags)
    {
        Rows.Add(module, MetadataTable.ImplMap, flags, method, Cell.Name(entryPoint), Rows.Add(module, MetadataTable.ModuleRef, Cell.Name(library)));
        Rows.AddFlags(module, method, (int)MethodAttributes.PinvokeImpl);
    }

    [QCall]
    private static void TypeBuilder_DefineMethodImpl(QCallModule module, int type, int body, int declaration) =>
        Rows.Add(module, MetadataTable.MethodImpl, type, body, declaration);

    [QCall]
    private static int TypeBuilder_DefineProperty(QCallModule module, int type, char* name, PropertyAttributes attributes, byte* signature,
        int length) =>
        Rows.AddTo(module, Rows.Map(module, type, isForEvents: false), MetadataTable.Property,
            (int)(attributes & ~PropertyAttributes.ReservedMask), Cell.Name(name), Cell.Blob(signature, length));

    [QCall]
    private static int TypeBuilder_DefineEvent(QCallModule module, int type, char* name, EventAttributes attributes, int handlerType) =>
        Rows.AddTo(module, Rows.Map(module, type, isForEvents: true), MetadataTable.Event,
            (int)attributes == Unspecified ? 0 : (int)(attributes & ~EventAttributes.ReservedMask), Cell.Name(name), handlerType);

    [QCall]
    private static void TypeBuilder_DefineMethodSemantics(QCallModule module, int member, MethodSemanticsAttributes role, int method) =>
        Rows.Add(module, MetadataTable.MethodSemantics, (int)role, method, member);

    [QCall]
    private static void TypeBuilder_DefineCustomAttribute(QCallModule module, int parent, int constructor, byte* value, int length) =>
        Failure.Check(cilc_emit_attribute(module._module, Owner(parent), constructor, new ReadOnlySpan<byte>(value, length)));

    [RuntimeImport("cilc_emit_start_type")]
    private static extern Failure* cilc_emit_start_type(nint module, int token);

    [RuntimeImport("cilc_emit_finish_type")]
    private static extern Failure* cilc_emit_finish_type(nint module, int token, out void* type);

    [RuntimeImport("cilc_emit_attribute")]
    private static extern Failure* cilc_emit_attribute(nint module, int parent, int constructor, in ReadOnlySpan<byte> value);
}
