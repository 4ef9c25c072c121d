using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using static System.Reflection.CorElementType;

namespace Cilc;

/// <summary>What a <see cref="Type"/> can tell from the type records alone: names, shape, generics and ancestry.</summary>
internal static unsafe class RuntimeTypes
{
    private const string RuntimeTypeType = "System.RuntimeType";
    private const string HandleType = "System.RuntimeTypeHandle";

    private const TypeAttributes ArrayAttributes = TypeAttributes.Public | TypeAttributes.Sealed | (TypeAttributes)0x2000;
    private const int NoTypeDefToken = 0x0200_0000;

    /// <summary>Makes the one object for a type that has no <c>typeof</c>. Like those that have, it is not in the heap.</summary>
    [Replace(HandleType), MethodImpl(MethodImplOptions.NoInlining)]
    private static RuntimeType GetRuntimeTypeFromHandleSlow(nint handle)
    {
        MethodTable* runtimeTypeTable = RuntimeHelpers.GetMethodTable(typeof(object));
        var address = (nint)Arena.AllocateBeside(handle, runtimeTypeTable->BaseSize);
        *(MethodTable**)address = runtimeTypeTable;
        Unsafe.As<nint, RuntimeType>(ref address).m_handle = handle;

        NativeType type = new((void*)handle);
        nint* slot = type.IsTypeDesc ? &type.Desc->RuntimeType : &type.FullTable->Auxiliary->RuntimeType;
        nint winner = Interlocked.CompareExchange(ref *slot, address, 0);
        if (winner != 0)
            address = winner;
        return Unsafe.As<nint, RuntimeType>(ref address);
    }

    [Replace(RuntimeTypeType, "get_Name")]
    private static string Name(RuntimeType type) => TypeCache.Of(type).Name ??= TypeNames.Simple(NativeType.Of(type));

    [Replace(RuntimeTypeType, "ToString")]
    private static string Display(RuntimeType type) => TypeCache.Of(type).Display ??= TypeNames.Display(NativeType.Of(type));

    [Replace(RuntimeTypeType, "get_FullName")]
    private static string? FullName(RuntimeType type) =>
        TypeCache.Of(type).FullName ??= HasFullName(NativeType.Of(type)) ? TypeNames.Full(NativeType.Of(type)) : null;

    [Replace(RuntimeTypeType, "get_AssemblyQualifiedName")]
    private static string? AssemblyQualifiedName(RuntimeType type) =>
        HasFullName(NativeType.Of(type)) ? TypeNames.AssemblyQualified(NativeType.Of(type)) : null;

    private static bool HasFullName(NativeType type)
    {
        NativeType root = type.Root;
        return !root.IsTypeDesc && (root.Table->IsGenericTypeDefinition || !root.ContainsGenericParameters);
    }

    [Replace(RuntimeTypeType, "get_Namespace")]
    private static string? Namespace(RuntimeType type)
    {
        TypeRecord* outermost = NativeType.Of(type).Root.Record;
        while (outermost->DeclaringType != null)
            outermost = new NativeType(outermost->DeclaringType).Record;
        string space = Text.Decode(outermost->Namespace);
        return space.Length == 0 ? null : space;
    }

    [Replace(RuntimeTypeType, "get_DeclaringType")]
    private static Type? DeclaringType(RuntimeType exposed)
    {
        NativeType type = NativeType.Of(exposed);
        return type.HasElement || type.Record->DeclaringType == null ? null : new NativeType(type.Record->DeclaringType).Exposed;
    }

    [Replace(HandleType)]
    private static TypeAttributes GetAttributes(RuntimeType exposed)
    {
        NativeType type = NativeType.Of(exposed);
        return type.IsTypeDesc ? TypeAttributes.Public : type.IsArray ? ArrayAttributes : type.Record->Attributes;
    }

    [Replace(HandleType)]
    private static int GetToken(RuntimeType exposed)
    {
        NativeType type = NativeType.Of(exposed);
        return type.HasElement || type.Kind == ELEMENT_TYPE_FNPTR ? NoTypeDefToken : type.Record->MetadataToken;
    }

    [Replace(HandleType)]
    private static bool IsVisible(RuntimeType exposed)
    {
        NativeType type = NativeType.Of(exposed).Root;
        if (type.IsTypeDesc)
            return true;
        for (int i = 0; i < type.Record->ArgumentCount; i++)
        {
            if (!IsVisible(type.Argument(i).Exposed))
                return false;
        }
        return (type.Record->Attributes & TypeAttributes.VisibilityMask) switch
        {
            TypeAttributes.Public => true,
            TypeAttributes.NestedPublic => IsVisible(new NativeType(type.Record->DeclaringType).Exposed),
            _ => false,
        };
    }

    [Replace(RuntimeTypeType, "get_IsCollectible")]
    private static bool IsCollectible(RuntimeType type) => Arena.At(type.m_handle) != null;

    [QCall]
    private static int TypeHandle_GetCorElementType(void* handle) => (int)new NativeType(handle).Kind;

    [Replace(RuntimeTypeType)]
    private static TypeCode GetTypeCodeImpl(RuntimeType type) => Type.GetRuntimeTypeCode(type);

    [Replace(HandleType)]
    private static nint GetElementTypeHandle(nint handle)
    {
        NativeType type = new((void*)handle);
        return type.HasElement ? (nint)type.Element.Handle : 0;
    }

    [Replace(HandleType)]
    private static int GetArrayRank(RuntimeType type) => NativeType.Of(type).Rank;

    [Replace(HandleType)]
    private static bool IsGenericVariable(RuntimeType type) => NativeType.Of(type).IsGenericParameter;

    [ClosedOnly, Replace(RuntimeTypeType, "get_ContainsGenericParameters")]
    private static bool ContainsGenericParameters(RuntimeType type) => NativeType.Of(type).ContainsGenericParameters;

    [Replace(RuntimeTypeType)]
    private static Type GetGenericTypeDefinition(RuntimeType type)
    {
        if (!type.IsGenericType)
            throw new InvalidOperationException(SR.InvalidOperation_NotGenericType);
        return type.IsGenericTypeDefinition ? type : new NativeType(NativeType.Of(type).Record->Definition).Exposed;
    }

    [Replace(RuntimeTypeType)]
    private static Type[] GetGenericArguments(RuntimeType type)
    {
        NativeType root = NativeType.Of(type).Root;
        return root.IsTypeDesc ? [] : Expose(root.Record->Arguments, root.Record->ArgumentCount);
    }

    [ClosedOnly, Replace(RuntimeTypeType, "get_GenericParameterPosition")]
    private static int GenericParameterPosition(RuntimeType exposed)
    {
        NativeType type = NativeType.Of(exposed);
        if (!type.IsGenericParameter)
            throw new InvalidOperationException(SR.Arg_NotGenericParameter);
        // The parameters of methods are only met through member reflection.
        NativeType owner = new(type.Record->DeclaringType);
        int position = 0;
        while (owner.Argument(position).Handle != type.Handle)
            position++;
        return position;
    }

    [Replace(RuntimeTypeType)]
    private static bool IsAssignableFrom(RuntimeType type, Type? other) =>
        other?.UnderlyingSystemType is RuntimeType source && RuntimeTypeHandle.CanCastTo(source, type);

    [ClosedOnly, Replace(RuntimeTypeType)]
    private static Type[] GetInterfaces(RuntimeType exposed)
    {
        Demands.AllInterfaces();
        NativeType type = NativeType.Of(exposed);
        if (type.IsGenericParameter)
            throw Unsupported.Constraints(exposed);
        return type.IsTypeDesc ? [] : Expose((void**)type.Table->InterfaceMap, type.Table->InterfaceCount);
    }

    [ClosedOnly, Replace(RuntimeTypeType)]
    private static Type? GetInterface(RuntimeType type, string fullname, bool ignoreCase)
    {
        ArgumentNullException.ThrowIfNull(fullname);
        RuntimeType.SplitName(fullname, out string? name, out string? space);
        Type? match = null;
        foreach (Type candidate in GetInterfaces(type))
        {
            bool isNamed = candidate.Name.Equals(name, ignoreCase ? StringComparison.OrdinalIgnoreCase : StringComparison.Ordinal);
            if (isNamed && (space == null || space == candidate.Namespace))
                match = match == null ? candidate : throw ThrowHelper.GetAmbiguousMatchException(match);
        }
        return match;
    }

    private static Type[] Expose(void** handles, int count)
    {
        Type[] types = count == 0 ? [] : new Type[count];
        for (int i = 0; i < count; i++)
            types[i] = new NativeType(handles[i]).Exposed;
        return types;
    }
}
